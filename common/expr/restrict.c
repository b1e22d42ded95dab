/* The part of expr.h that deals with the columns an expression reads. */
#include "common/expr/expr.h"

#include "common/expr/condition.h"

void tarn_expr_mark_columns(const tarn_expr *expr, bool *used)
{
    if (expr->kind == TARN_EXPR_COLUMN)
        used[expr->index] = true;
    for (size_t i = 0; i < expr->arg_count; i++)
        tarn_expr_mark_columns(expr->args[i], used);
}

static bool reads_only(tarn_node node, const bool *allowed)
{
    for (size_t i = 0; i < node->arg_count; i++)
        if (!reads_only(node->args[i], allowed))
            return false;
    return node->kind != TARN_EXPR_COLUMN || allowed[node->index];
}

/*
 * A condition that has the wanted truth wherever the node has; NULL for one that always does.
 * Whatever may fail is left out too, since what guarded it may be gone.
 */
static tarn_node weaken(tarn_binder *b, tarn_node node, bool wanted, const bool *allowed)
{
    if (node->kind == TARN_EXPR_NOT) {
        tarn_node inner = weaken(b, node->args[0], !wanted, allowed);
        return inner ? tarn_condition_not(b, inner) : NULL;
    }
    if (node->kind != TARN_EXPR_AND && node->kind != TARN_EXPR_OR)
        return !node->may_fail && reads_only(node, allowed) ? node : NULL;

    tarn_node *kept = tarn_bind_array(b, node->arg_count, sizeof(tarn_node));
    size_t count = 0;
    for (size_t i = 0; i < node->arg_count && kept; i++) {
        kept[count] = weaken(b, node->args[i], wanted, allowed);
        if (kept[count])
            count++;
        else if (!tarn_expr_needs_every(node, wanted))
            return NULL;
    }
    return count ? tarn_condition_join(b, node->kind, kept, count) : NULL;
}

tarn_status tarn_expr_restrict(tarn_arena *arena, const tarn_expr *filter, const bool *allowed,
                               const tarn_expr **out, tarn_error *err)
{
    tarn_binder b = {.arena = arena, .err = err};
    tarn_node result = reads_only(filter, allowed) ? filter : weaken(&b, filter, true, allowed);

    if (b.status == TARN_OK)
        *out = result;
    return b.status;
}
