/* What operators and functions mean, one row at a time. Vector loops must give the same answers. */
#ifndef TARN_EXPR_FUNCTION_H
#define TARN_EXPR_FUNCTION_H

#include "common/expr/node.h"

typedef enum {
    /* These have syntax and typing rules of their own. */
    TARN_FUNCTION_CAST,
    TARN_FUNCTION_EQUAL,
    TARN_FUNCTION_LESS,
    TARN_FUNCTION_ADD,
    TARN_FUNCTION_SUBTRACT,
    TARN_FUNCTION_MULTIPLY,
    TARN_FUNCTION_DIVIDE,
    TARN_FUNCTION_QUOTIENT,
    TARN_FUNCTION_REMAINDER,
    TARN_FUNCTION_NEGATE,
    TARN_FUNCTION_JOIN,
    TARN_FUNCTION_LIKE,
    /* From here on, they are called by name. */
    TARN_FUNCTION_ABS,
    TARN_FUNCTION_ROUND,
    TARN_FUNCTION_FLOOR,
    TARN_FUNCTION_CEIL,
    TARN_FUNCTION_LEAST,
    TARN_FUNCTION_GREATEST,
    TARN_FUNCTION_LENGTH,
    TARN_FUNCTION_LOWER,
    TARN_FUNCTION_UPPER,
    TARN_FUNCTION_TRIM,
    TARN_FUNCTION_LTRIM,
    TARN_FUNCTION_RTRIM,
    TARN_FUNCTION_SUBSTRING,
    TARN_FUNCTION_REPLACE,
    TARN_FUNCTION_CONCAT,
    TARN_FUNCTION_CONTAINS,
    TARN_FUNCTION_STARTS_WITH,
    TARN_FUNCTION_ENDS_WITH,
    TARN_FUNCTION_YEAR,
    TARN_FUNCTION_MONTH,
    TARN_FUNCTION_DAY,
    TARN_FUNCTION_HOUR,
    TARN_FUNCTION_MINUTE,
    TARN_FUNCTION_SECOND,
    TARN_FUNCTION_DATE_TRUNC,
    TARN_FUNCTION_COUNT,
} tarn_function_id;

typedef struct {
    const tarn_expr *node;
    const tarn_value *args;
    tarn_builder *room; /* empty; the result's bytes are here or in an argument */
    tarn_error *err;
} tarn_invocation;

typedef struct tarn_function {
    tarn_function_id id;
    const char *name;
    tarn_status (*apply)(const tarn_invocation *call, tarn_value *out);
    /*
     * A letter for each: text, integer, number, moment (a date or timestamp), clock (a moment or a
     * time), anything as text, or `=` for a type that all share. A final `*` repeats the last.
     */
    const char *parameters;
    size_t required;
    tarn_kind result; /* TARN_TYPE_NULL: it follows from the arguments */
    bool may_fail;
    bool skips_nulls; /* otherwise a null argument makes the result null */
} tarn_function;

const tarn_function *tarn_function_get(tarn_function_id id);
/* In any case; NULL if there is none. */
const tarn_function *tarn_function_find(tarn_bytes name);

/* For a TARN_EXPR_CALL node, with or without nulls among the arguments. */
TARN_CHECKED tarn_status tarn_function_apply(const tarn_invocation *call, tarn_value *out);

#endif
