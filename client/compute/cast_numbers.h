/* The common casts among numbers and times, as vector loops. */
#ifndef TARN_COMPUTE_CAST_NUMBERS_H
#define TARN_COMPUTE_CAST_NUMBERS_H

#include "client/arrow/column.h"

/*
 * For types that convert implicitly. *out is NULL if there is no loop for them or if some value
 * may not convert exactly; tarn_convert() then decides row by row.
 */
TARN_CHECKED tarn_status tarn_cast_numbers(const tarn_column *column, const tarn_type *to,
                                           tarn_column **out, tarn_error *err);

#endif
