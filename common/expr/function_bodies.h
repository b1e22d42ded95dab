/* The entries of function.c's table. Those that serve several functions ask the node which. */
#ifndef TARN_EXPR_FUNCTION_BODIES_H
#define TARN_EXPR_FUNCTION_BODIES_H

#include "common/expr/function.h"

tarn_status tarn_function_arithmetic(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_sign(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_round(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_time_part(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_date_trunc(const tarn_invocation *call, tarn_value *out);

tarn_status tarn_function_like(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_length(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_change_case(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_trim(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_substring(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_replace(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_concat(const tarn_invocation *call, tarn_value *out);
tarn_status tarn_function_search(const tarn_invocation *call, tarn_value *out);

static inline tarn_function_id tarn_invoked(const tarn_invocation *call)
{
    return call->node->function->id;
}

static inline const tarn_type *tarn_argument_type(const tarn_invocation *call, size_t index)
{
    return call->node->args[index]->type;
}

#endif
