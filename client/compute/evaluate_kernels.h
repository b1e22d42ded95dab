/*
 * The loops of evaluate.c. A truth is a tarn_truth in a byte. `active` has a byte for each row, 0
 * where the result is of no interest and may be any truth.
 */
#ifndef TARN_COMPUTE_EVALUATE_KERNELS_H
#define TARN_COMPUTE_EVALUATE_KERNELS_H

#include "client/arrow/column.h"
#include "common/expr/function.h"

void tarn_kernel_in_set(const tarn_column *column, const tarn_set *set, const uint8_t *active,
                        uint8_t *truths);
void tarn_kernel_is_null(const tarn_column *column, uint8_t *truths);

/* Between truths and a bool column; the one to be filled has a validity. */
void tarn_kernel_load_truths(const tarn_column *column, uint8_t *truths);
void tarn_kernel_store_truths(const uint8_t *truths, tarn_column *column);

void tarn_kernel_not(uint8_t *truths, size_t length);
/*
 * Folds `next` into `truths` by AND or OR in the active rows, and leaves active those that are
 * still open: not yet `settled`, and not unknown either if `unknown_settles`. False if none is.
 */
bool tarn_kernel_join(tarn_truth settled, bool unknown_settles, const uint8_t *next,
                      uint8_t *truths, uint8_t *active, size_t length);
/* Lists the rows that are true. */
size_t tarn_kernel_select(const uint8_t *truths, size_t length, uint32_t *rows);

/* Whether tarn_kernel_binary() has a loop for the call. */
bool tarn_kernel_has_binary(const tarn_expr *call);
/* Fills the values, and the validity if there is one. False if some row, even a null one, fails. */
bool tarn_kernel_binary(tarn_function_id id, const tarn_column *left, const tarn_column *right,
                        tarn_column *result);

#endif
