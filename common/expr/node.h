/* The inside of an expression, for the code that builds, prunes and evaluates it. */
#ifndef TARN_EXPR_NODE_H
#define TARN_EXPR_NODE_H

#include "common/expr/expr.h"
#include "common/expr/set.h"

/* In this order, AND is the least of its arguments and OR the greatest. */
typedef enum {
    TARN_FALSE,
    TARN_UNKNOWN,
    TARN_TRUE,
} tarn_truth;

typedef enum {
    TARN_EXPR_LITERAL,
    TARN_EXPR_COLUMN,
    TARN_EXPR_FIELD,   /* of a struct */
    TARN_EXPR_CALL,    /* operators and casts too */
    TARN_EXPR_CASE,    /* pairs of a condition and a value, then the value otherwise */
    TARN_EXPR_IS_NULL, /* from here on, all are conditions */
    TARN_EXPR_IN_SET,
    TARN_EXPR_IN_ROWS, /* a list of the arguments' order bytes, delimited and joined */
    TARN_EXPR_NOT,
    TARN_EXPR_AND,
    TARN_EXPR_OR,
} tarn_expr_kind;

/* A node may have several parents. */
struct tarn_expr {
    tarn_expr_kind kind;
    uint32_t terms; /* counting a shared node each time */
    uint16_t depth;
    bool may_fail; /* in some row */
    const tarn_type *type;
    size_t arg_count;
    const tarn_expr *const *args;
    union {
        struct {
            tarn_value value;
            tarn_bytes numeral; /* as it was written, if it was */
        };
        size_t index; /* of the column or field */
        const struct tarn_function *function;
        tarn_set set;
    };
};

static inline tarn_truth tarn_truth_of(const tarn_value *value)
{
    return value->is_null ? TARN_UNKNOWN : value->integer ? TARN_TRUE : TARN_FALSE;
}

/* Whether the node is a test of one whole column. */
static inline bool tarn_expr_tests_column(const tarn_expr *node)
{
    return (node->kind == TARN_EXPR_IN_SET || node->kind == TARN_EXPR_IS_NULL) &&
           node->args[0]->kind == TARN_EXPR_COLUMN;
}

/* Whether AND or OR, to have the truth that is wanted, needs every argument to have it. */
static inline bool tarn_expr_needs_every(const tarn_expr *node, bool wanted)
{
    return (node->kind == TARN_EXPR_AND) == wanted;
}

#endif
