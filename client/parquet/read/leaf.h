/* Reads one leaf of the schema forwards through a file, holding one page and one dictionary. */
#ifndef TARN_PARQUET_READ_LEAF_H
#define TARN_PARQUET_READ_LEAF_H

#include "client/parquet/read/leaf_output.h"
#include "client/parquet/read/pages.h"
#include "client/parquet/read/prefetch.h"

typedef struct {
    tarn_chunk_address at;
    tarn_prefetch *prefetch;
    /* Rows of the file. */
    uint64_t row;       /* the next */
    uint64_t group_end; /* 0 before the first row group */
    tarn_pages pages;
    /* The current page. */
    tarn_buffer *page;
    size_t entries_left;
    tarn_hybrid repetitions;
    tarn_hybrid definitions;
    tarn_values values;
} tarn_leaf;

/* The prefetch plan names the file and the leaf, and is borrowed. */
void tarn_leaf_open(tarn_leaf *leaf, tarn_prefetch *prefetch, bool check_text);
void tarn_leaf_close(tarn_leaf *leaf);

/* Adds rows of the file, at or after the last ones read, to a batch of `batch_rows` in all. */
TARN_CHECKED tarn_status tarn_leaf_read(tarn_leaf *leaf, tarn_row_range rows, size_t batch_rows,
                                        tarn_leaf_output *output, tarn_error *err);

#endif
