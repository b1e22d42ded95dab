#include "common/expr/domain.h"

#include <stdlib.h>

static tarn_domain domain_of_leaf(const tarn_expr *node, bool wanted, size_t column)
{
    if (node->kind == TARN_EXPR_LITERAL) {
        bool passes = tarn_truth_of(&node->value) == (wanted ? TARN_TRUE : TARN_FALSE);
        return (tarn_domain){{.starts_inside = passes}, passes};
    }
    if (!tarn_expr_tests_column(node) || node->args[0]->index != column)
        return (tarn_domain){{.starts_inside = true}, true};
    if (node->kind == TARN_EXPR_IS_NULL)
        return (tarn_domain){{.starts_inside = !wanted}, wanted};
    return (tarn_domain){wanted ? node->set : tarn_set_complement(node->set), false};
}

static tarn_status domain_of(tarn_arena *arena, const tarn_expr *node, bool wanted, size_t column,
                             tarn_domain *out, tarn_error *err)
{
    if (node->kind == TARN_EXPR_NOT)
        return domain_of(arena, node->args[0], !wanted, column, out, err);
    if (node->kind != TARN_EXPR_AND && node->kind != TARN_EXPR_OR) {
        *out = domain_of_leaf(node, wanted, column);
        return TARN_OK;
    }

    bool every = tarn_expr_needs_every(node, wanted);
    bool has_null = every;
    tarn_status status = TARN_OK;
    tarn_set *sets = malloc(node->arg_count * sizeof *sets);
    if (!sets)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < node->arg_count; i++) {
        tarn_domain part;
        TARN_TRY_DONE(domain_of(arena, node->args[i], wanted, column, &part, err));
        sets[i] = part.values;
        has_null = every ? has_null && part.has_null : has_null || part.has_null;
    }
    TARN_TRY_DONE(tarn_set_combine(arena, sets, node->arg_count, every, &out->values, err));
    out->has_null = has_null;
done:
    free(sets);
    return status;
}

tarn_status tarn_domain_of(tarn_arena *arena, const tarn_expr *filter, size_t column,
                           tarn_domain *out, tarn_error *err)
{
    return domain_of(arena, filter, true, column, out, err);
}
