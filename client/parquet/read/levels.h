/* Loops over definition and repetition levels, a byte each, with a buffer's padding after them. */
#ifndef TARN_PARQUET_READ_LEVELS_H
#define TARN_PARQUET_READ_LEVELS_H

#include "client/arrow/buffer.h"
#include "client/parquet/read/schema.h"

/* The entries of one leaf for some rows. An array is NULL where the leaf has no such levels. */
typedef struct {
    size_t count;
    tarn_buffer *definitions;
    tarn_buffer *repetitions;
} tarn_levels;

static inline void tarn_levels_release(tarn_levels *levels)
{
    tarn_buffer_release(levels->definitions);
    tarn_buffer_release(levels->repetitions);
    *levels = (tarn_levels){0};
}

size_t tarn_levels_count_at_least(const uint8_t *levels, size_t count, uint8_t least);

/*
 * How many entries come before the row after the next *rows; `count` if that is not among them.
 * Takes the rows that start in those entries off *rows.
 */
size_t tarn_levels_cut_rows(const uint8_t *repetitions, size_t count, size_t *rows);

/* Writes the validity of each value of the leaf, and returns how many there are. */
size_t tarn_levels_leaf_validity(const tarn_parquet_node *leaf, const uint8_t *definitions,
                                 size_t count, uint8_t *valid);

/* The rows that a struct or a list above the leaf has in these entries. */
size_t tarn_levels_count_rows(const tarn_levels *levels, const tarn_parquet_node *node);
/* Writes their validity and, for a list, their offsets. Either may be NULL. */
void tarn_levels_describe_rows(const tarn_levels *levels, const tarn_parquet_node *node,
                               uint8_t *valid, uint32_t *offsets);

#endif
