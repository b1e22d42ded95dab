/* Building conditions, under the rules of bind.h. Tests against constants become sets. */
#ifndef TARN_EXPR_CONDITION_H
#define TARN_EXPR_CONDITION_H

#include "common/expr/bind.h"

/* Checks that the node is true or false. */
tarn_node tarn_condition_of(tarn_binder *b, tarn_node node);

tarn_node tarn_condition_not(tarn_binder *b, tarn_node node);
/* TARN_EXPR_AND or TARN_EXPR_OR of any number. */
tarn_node tarn_condition_join(tarn_binder *b, tarn_expr_kind kind, const tarn_node *args,
                              size_t count);
tarn_node tarn_condition_is_null(tarn_binder *b, tarn_node node);

/* All types are totally ordered, so the other comparisons are these, negated or reversed. */
tarn_node tarn_condition_equal(tarn_binder *b, tarn_node left, tarn_node right);
tarn_node tarn_condition_less(tarn_binder *b, tarn_node left, tarn_node right);
/* IS NOT DISTINCT FROM. */
tarn_node tarn_condition_same(tarn_binder *b, tarn_node left, tarn_node right);

/* `items` holds `row_count` rows of `width`, which is 1 unless the operands are a row. */
tarn_node tarn_condition_in(tarn_binder *b, const tarn_node *operands, size_t width,
                            const tarn_node *items, size_t row_count);

/* The rows of an IN list that are all constants and can match. */
typedef struct {
    size_t count;
    tarn_bytes *columns; /* order bytes: `capacity` for the first operand, then the next's */
    size_t capacity;
} tarn_constant_rows;

/* The same for rows with no NULL, each of whose values is followed by a zero. Reorders them. */
tarn_node tarn_condition_in_constants(tarn_binder *b, const tarn_node *operands, size_t width,
                                      const tarn_constant_rows *rows);

/* `escape` may be NULL. */
tarn_node tarn_condition_like(tarn_binder *b, tarn_node text, tarn_node pattern, tarn_node escape);
tarn_node tarn_condition_starts_with(tarn_binder *b, tarn_node text, tarn_node prefix);

static inline tarn_node tarn_condition_and(tarn_binder *b, tarn_node left, tarn_node right)
{
    return tarn_condition_join(b, TARN_EXPR_AND, (tarn_node[]){left, right}, 2);
}

static inline tarn_node tarn_condition_or(tarn_binder *b, tarn_node left, tarn_node right)
{
    return tarn_condition_join(b, TARN_EXPR_OR, (tarn_node[]){left, right}, 2);
}

#endif
