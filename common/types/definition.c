#include "common/types/definition.h"

#include "common/base/ascii.h"

static const char *const operator_names[] = {
    [TARN_MERGE_LAST] = "last", [TARN_MERGE_LAST_NON_NULL] = "last_non_null",
    [TARN_MERGE_SUM] = "sum",   [TARN_MERGE_MIN] = "min",
    [TARN_MERGE_MAX] = "max",   [TARN_MERGE_CONCAT] = "concat",
};

bool tarn_definition_is_key(const tarn_definition *definition, size_t column)
{
    for (size_t i = 0; i < definition->key_count; i++)
        if (definition->key[i] == column)
            return true;
    return false;
}

const char *tarn_merge_operator_name(tarn_merge_operator merge)
{
    return operator_names[merge];
}

tarn_status tarn_merge_operator_parse(const char *name, tarn_merge_operator *out, tarn_error *err)
{
    for (size_t i = 0; i < TARN_COUNT(operator_names); i++) {
        if (tarn_ascii_compare_caseless(name, operator_names[i]) == 0) {
            *out = (tarn_merge_operator)i;
            return TARN_OK;
        }
    }
    return tarn_fail(
        err, TARN_INVALID,
        "'%.80s' is not a merge operator: use last, last_non_null, sum, min, max or concat", name);
}
