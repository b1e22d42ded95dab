/* Columns and schemas in through the Arrow C data interface. */
#ifndef TARN_ARROW_IMPORT_H
#define TARN_ARROW_IMPORT_H

#include "client/arrow/source.h"

/* Borrows the Arrow schema. Dictionary and run-end encoded columns take their values' type. */
TARN_CHECKED tarn_status tarn_import_schema(tarn_arena *arena, const struct ArrowSchema *arrow,
                                            tarn_schema *out, tarn_error *err);

#define TARN_IMPORT_NO_ROW SIZE_MAX

typedef struct {
    tarn_buffer *owner; /* keeps the Arrow memory alive */
    size_t bad_row;     /* after a failure: its row among those asked for, or TARN_IMPORT_NO_ROW */
    tarn_error *err;
} tarn_import;

/* Rows of an array that has passed tarn_source_check(). */
typedef struct {
    tarn_source *source;
    const struct ArrowArray *array;
    size_t start;
    size_t count;
} tarn_import_rows;

/*
 * Checks every offset, index and value, and shares the memory of text and of fixed-width values.
 * One thread uses a source at a time.
 */
TARN_CHECKED tarn_status tarn_import_column(tarn_import *import, tarn_import_rows rows,
                                            bool nullable, tarn_column **out);

/* For the files of this module. */
#define tarn_import_refuse(import, row, ...) \
    ((import)->bad_row = (row), tarn_fail((import)->err, TARN_INVALID, __VA_ARGS__))

/* Where the rows begin in the array's buffers. */
static inline size_t tarn_import_first(tarn_import_rows rows)
{
    return (size_t)rows.array->offset + rows.start;
}

#endif
