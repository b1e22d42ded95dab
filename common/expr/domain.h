/* The values that a filter leaves open to one column. */
#ifndef TARN_EXPR_DOMAIN_H
#define TARN_EXPR_DOMAIN_H

#include "common/expr/node.h"

typedef struct {
    tarn_set values;
    bool has_null;
} tarn_domain;

/* Holds the column's value in every row that passes, and perhaps others. */
TARN_CHECKED tarn_status tarn_domain_of(tarn_arena *arena, const tarn_expr *filter, size_t column,
                                        tarn_domain *out, tarn_error *err);

#endif
