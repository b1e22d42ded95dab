/* Cuts one leaf of a row group into pages of levels and values. A page holds whole rows. */
#ifndef TARN_PARQUET_WRITE_SHRED_H
#define TARN_PARQUET_WRITE_SHRED_H

#include "client/arrow/column.h"
#include "client/parquet/write/plan.h"
#include "client/parquet/write/values.h"

/* Page sizes are int32s, and compression may add a sixth. */
#define TARN_PAGE_MAX_BYTES (3 * TARN_GIB / 2)

typedef struct {
    tarn_batch *batch;
    size_t start;
    size_t count;
} tarn_batch_rows;

/* The rows that no page has taken yet. */
typedef struct {
    const tarn_batch_rows *next;
    const tarn_batch_rows *end;
    size_t taken; /* of `next` */
} tarn_shred_source;

typedef struct {
    tarn_builder definitions; /* a byte each */
    tarn_builder repetitions; /* a byte each; none outside lists */
    tarn_builder starts;      /* while shredding: each row's first level, as a uint32 */
} tarn_page_levels;

/* Start from {0}. It keeps its memory from one page to the next. */
typedef struct {
    size_t rows;
    tarn_page_levels levels;
    tarn_page_values values;
    /* Private. */
    tarn_page_levels inner[2];
    tarn_builder list_definitions;
} tarn_shredded_page;

/* Takes at least one row, and more while the page stays within page_bytes. */
TARN_CHECKED tarn_status tarn_shred_page(tarn_shredded_page *page, const tarn_plan_leaf *leaf,
                                         tarn_shred_source *source, size_t page_bytes,
                                         tarn_error *err);
void tarn_shredded_page_free(tarn_shredded_page *page);

#endif
