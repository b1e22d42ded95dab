/*
 * Building nodes: checking types, adding casts and folding constants. The first failure is kept in
 * the binder. From then on every function returns NULL, and accepts it for a node, so calls nest.
 */
#ifndef TARN_EXPR_BIND_H
#define TARN_EXPR_BIND_H

#include "common/expr/function.h"

typedef const tarn_expr *tarn_node;

typedef struct {
    tarn_arena *arena;
    const char *text;
    const char *place; /* in the text: what is being bound, for errors */
    tarn_status status;
    tarn_error *err;
} tarn_binder;

/* Fails with TARN_INVALID and the place. */
tarn_node tarn_bind_fail(tarn_binder *b, const char *format, ...) TARN_PRINTF(2, 3);
/* Keeps the status of a call that was given b->err, adding the place. True if all is well. */
bool tarn_bind_check(tarn_binder *b, tarn_status status);
void *tarn_bind_array(tarn_binder *b, size_t count, size_t item_size);
/* With a zero after it. */
tarn_bytes tarn_bind_copy(tarn_binder *b, tarn_bytes bytes);
const tarn_type *tarn_bind_type(tarn_binder *b, tarn_type type);

/* A copy of the node and of its list of arguments, as it is, within the limits. */
tarn_node tarn_bind_node(tarn_binder *b, tarn_expr node);

tarn_node tarn_bind_literal(tarn_binder *b, const tarn_type *type, tarn_value value);
tarn_node tarn_bind_null(tarn_binder *b, const tarn_type *type);
tarn_node tarn_bind_bool(tarn_binder *b, bool value);
tarn_node tarn_bind_text(tarn_binder *b, tarn_bytes text);
tarn_node tarn_bind_numeral(tarn_binder *b, tarn_bytes text);
/* Quoted text as the sort of value that `peer` holds, in a unit that keeps it; else the node. */
tarn_node tarn_bind_like_peer(tarn_binder *b, tarn_node node, const tarn_type *peer);

tarn_node tarn_bind_cast(tarn_binder *b, tarn_node node, const tarn_type *type);
tarn_node tarn_bind_assignment(tarn_binder *b, tarn_node node, const tarn_type *type);
/* A call whose arguments have the right types already. */
tarn_node tarn_bind_typed_call(tarn_binder *b, tarn_function_id id, const tarn_type *type,
                               const tarn_node *args, size_t count);
tarn_node tarn_bind_call(tarn_binder *b, tarn_function_id id, const tarn_node *args, size_t count);
tarn_node tarn_bind_arithmetic(tarn_binder *b, tarn_function_id id, tarn_node left,
                               tarn_node right);
/* Changes the list, which is as in the node. */
tarn_node tarn_bind_case(tarn_binder *b, tarn_node *args, size_t count);
tarn_node tarn_bind_coalesce(tarn_binder *b, const tarn_node *args, size_t count);

static inline bool tarn_node_is_null(tarn_node node)
{
    return node->type->kind == TARN_TYPE_NULL ||
           (node->kind == TARN_EXPR_LITERAL && node->value.is_null);
}

static inline bool tarn_node_is_constant(tarn_node node)
{
    return node->kind == TARN_EXPR_LITERAL && !node->value.is_null;
}

#endif
