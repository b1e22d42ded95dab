/*
 * Whether rows hold the same values, of any type. NULL is the same as NULL. Floats go by their
 * bits, so a NaN is the same as itself and -0.0 is not 0.0.
 */
#ifndef TARN_COMPUTE_SAMENESS_H
#define TARN_COMPUTE_SAMENESS_H

#include "client/arrow/column.h"

typedef struct {
    uint32_t left;
    uint32_t right;
} tarn_row_match;

typedef struct {
    tarn_row_match *items;
    size_t count;
} tarn_row_matches;

/* Keeps, in order, the matches whose two rows are the same. The columns have equal types. */
void tarn_sameness_keep(const tarn_column *left, const tarn_column *right,
                        tarn_row_matches *matches);

/* Appends bytes that two rows of equal types share if, and only if, they are the same. */
void tarn_sameness_spell(const tarn_column *column, size_t row, tarn_builder *out);

#endif
