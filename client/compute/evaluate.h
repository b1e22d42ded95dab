/* Expressions over batches, a column at a time. Thread-safe. */
#ifndef TARN_COMPUTE_EVALUATE_H
#define TARN_COMPUTE_EVALUATE_H

#include "client/arrow/column.h"
#include "common/expr/expr.h"

/*
 * Lists, in order, the rows for which the filter is true; `rows` has room for `length`. `columns`
 * follows the filter's schema, and those that it does not read may be NULL.
 */
TARN_CHECKED tarn_status tarn_evaluate_filter(const tarn_expr *filter, tarn_column *const *columns,
                                              size_t length, uint32_t *rows, size_t *count,
                                              tarn_error *err);

/* The value in each row, in exactly the type that tarn_expr_compile_value() was given. */
TARN_CHECKED tarn_status tarn_evaluate(const tarn_expr *expr, tarn_column *const *columns,
                                       size_t length, tarn_column **out, tarn_error *err);

#endif
