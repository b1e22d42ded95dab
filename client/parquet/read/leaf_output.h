/* Collects one leaf's values and levels for a batch, from however many pages they lie in. */
#ifndef TARN_PARQUET_READ_LEAF_OUTPUT_H
#define TARN_PARQUET_READ_LEAF_OUTPUT_H

#include "client/parquet/read/levels.h"
#include "client/parquet/read/values.h"

/* What the values of one leaf may take in one batch, the text that they point at aside. */
#define TARN_PARQUET_MAX_BATCH_BYTES (4 * TARN_GIB)

/* Start from {.leaf = leaf}. A column of its own, outside any struct or list, keeps no levels. */
typedef struct {
    const tarn_parquet_node *leaf;
    tarn_column *column;
    tarn_levels levels;
    size_t capacity; /* in entries */
} tarn_leaf_output;

/* Makes room for more entries. If it must allocate, it does so for `expected` in all. */
TARN_CHECKED tarn_status tarn_leaf_output_reserve(tarn_leaf_output *output, size_t entries,
                                                  size_t expected, tarn_error *err);

/* Adds entries that there is room for. The caller has put their repetition levels in place. */
TARN_CHECKED tarn_status tarn_leaf_output_add(tarn_leaf_output *output, size_t entries,
                                              tarn_hybrid *definitions, tarn_values *values,
                                              tarn_error *err);

void tarn_leaf_output_release(tarn_leaf_output *output);

#endif
