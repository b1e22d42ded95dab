#include "common/expr/function.h"

#include "common/base/ascii.h"
#include "common/expr/function_bodies.h"
#include "common/types/convert.h"

static tarn_status cast(const tarn_invocation *call, tarn_value *out)
{
    return tarn_convert(tarn_argument_type(call, 0), &call->args[0], call->node->type,
                        TARN_CONVERT_ROUND, call->room, out, call->err);
}

/* Integer-like arguments may differ in scale or unit, and are still compared exactly. */
static tarn_status compare(const tarn_invocation *call, tarn_value *out)
{
    const tarn_type *left = tarn_argument_type(call, 0);
    const tarn_type *right = tarn_argument_type(call, 1);
    const tarn_value *args = call->args;
    int order = 0;

    if (tarn_type_holds_bytes(left) || tarn_type_is_float(left)) {
        order = tarn_value_compare(left, &args[0], &args[1]);
    } else {
        tarn_scaled scaled = tarn_convert_scale(left, &args[0], right);
        order = scaled.floor < args[1].integer ? -1
                                               : scaled.floor > args[1].integer || !scaled.is_exact;
    }
    out->integer = tarn_invoked(call) == TARN_FUNCTION_EQUAL ? order == 0 : order < 0;
    return TARN_OK;
}

static tarn_status extreme(const tarn_invocation *call, tarn_value *out)
{
    out->is_null = true;
    for (const tarn_value *arg = call->args; arg < call->args + call->node->arg_count; arg++) {
        if (arg->is_null)
            continue;
        if (out->is_null || (tarn_value_compare(call->node->type, arg, out) < 0) ==
                                (tarn_invoked(call) == TARN_FUNCTION_LEAST))
            *out = *arg;
    }
    return TARN_OK;
}

#define FUNCTION(id, name, apply, parameters, required, result, ...)                     \
    [TARN_FUNCTION_##id] = {TARN_FUNCTION_##id, name,       apply, parameters, required, \
                            TARN_TYPE_##result, __VA_ARGS__}
#define TOTAL .may_fail = false
#define PARTIAL .may_fail = true
#define SKIPS_NULLS .skips_nulls = true

static const tarn_function functions[TARN_FUNCTION_COUNT] = {
    FUNCTION(CAST, "CAST", cast, "", 1, NULL, PARTIAL),
    FUNCTION(EQUAL, "=", compare, "", 2, BOOL, TOTAL),
    FUNCTION(LESS, "<", compare, "", 2, BOOL, TOTAL),
    FUNCTION(ADD, "+", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(SUBTRACT, "-", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(MULTIPLY, "*", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(DIVIDE, "/", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(QUOTIENT, "//", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(REMAINDER, "%", tarn_function_arithmetic, "", 2, NULL, PARTIAL),
    FUNCTION(NEGATE, "-", tarn_function_sign, "n", 1, NULL, PARTIAL),
    FUNCTION(JOIN, "||", tarn_function_concat, "aa", 2, STRING, TOTAL),
    FUNCTION(LIKE, "LIKE", tarn_function_like, "ttt", 2, BOOL, TOTAL),
    FUNCTION(ABS, "abs", tarn_function_sign, "n", 1, NULL, PARTIAL),
    FUNCTION(ROUND, "round", tarn_function_round, "ni", 1, NULL, PARTIAL),
    FUNCTION(FLOOR, "floor", tarn_function_round, "n", 1, NULL, PARTIAL),
    FUNCTION(CEIL, "ceil", tarn_function_round, "n", 1, NULL, PARTIAL),
    FUNCTION(LEAST, "least", extreme, "=*", 1, NULL, SKIPS_NULLS),
    FUNCTION(GREATEST, "greatest", extreme, "=*", 1, NULL, SKIPS_NULLS),
    FUNCTION(LENGTH, "length", tarn_function_length, "t", 1, INT64, TOTAL),
    FUNCTION(LOWER, "lower", tarn_function_change_case, "t", 1, STRING, TOTAL),
    FUNCTION(UPPER, "upper", tarn_function_change_case, "t", 1, STRING, TOTAL),
    FUNCTION(TRIM, "trim", tarn_function_trim, "tt", 1, STRING, TOTAL),
    FUNCTION(LTRIM, "ltrim", tarn_function_trim, "tt", 1, STRING, TOTAL),
    FUNCTION(RTRIM, "rtrim", tarn_function_trim, "tt", 1, STRING, TOTAL),
    FUNCTION(SUBSTRING, "substring", tarn_function_substring, "tii", 2, STRING, PARTIAL),
    FUNCTION(REPLACE, "replace", tarn_function_replace, "ttt", 3, STRING, PARTIAL),
    FUNCTION(CONCAT, "concat", tarn_function_concat, "a*", 1, STRING, SKIPS_NULLS),
    FUNCTION(CONTAINS, "contains", tarn_function_search, "tt", 2, BOOL, TOTAL),
    FUNCTION(STARTS_WITH, "starts_with", tarn_function_search, "tt", 2, BOOL, TOTAL),
    FUNCTION(ENDS_WITH, "ends_with", tarn_function_search, "tt", 2, BOOL, TOTAL),
    FUNCTION(YEAR, "year", tarn_function_time_part, "m", 1, INT64, TOTAL),
    FUNCTION(MONTH, "month", tarn_function_time_part, "m", 1, INT64, TOTAL),
    FUNCTION(DAY, "day", tarn_function_time_part, "m", 1, INT64, TOTAL),
    FUNCTION(HOUR, "hour", tarn_function_time_part, "c", 1, INT64, TOTAL),
    FUNCTION(MINUTE, "minute", tarn_function_time_part, "c", 1, INT64, TOTAL),
    FUNCTION(SECOND, "second", tarn_function_time_part, "c", 1, INT64, TOTAL),
    FUNCTION(DATE_TRUNC, "date_trunc", tarn_function_date_trunc, "tm", 2, NULL, PARTIAL),
};

const tarn_function *tarn_function_get(tarn_function_id id)
{
    return &functions[id];
}

const tarn_function *tarn_function_find(tarn_bytes name)
{
    static const struct {
        const char *name;
        tarn_function_id id;
    } aliases[] = {
        {"ceiling", TARN_FUNCTION_CEIL},
        {"char_length", TARN_FUNCTION_LENGTH},
        {"substr", TARN_FUNCTION_SUBSTRING},
    };

    for (size_t id = TARN_FUNCTION_ABS; id < TARN_FUNCTION_COUNT; id++)
        if (tarn_ascii_spells(name, functions[id].name))
            return &functions[id];
    for (size_t i = 0; i < TARN_COUNT(aliases); i++)
        if (tarn_ascii_spells(name, aliases[i].name))
            return &functions[aliases[i].id];
    return NULL;
}

tarn_status tarn_function_apply(const tarn_invocation *call, tarn_value *out)
{
    const tarn_function *function = call->node->function;

    *out = (tarn_value){0};
    for (size_t i = 0; i < call->node->arg_count && !function->skips_nulls; i++)
        out->is_null |= call->args[i].is_null;
    return out->is_null ? TARN_OK : function->apply(call, out);
}
