#include "client/duckdb/arguments.h"

#include "common/base/arithmetic.h"

static const struct parameter {
    const char *name;
    unsigned set;
    duckdb_type type;
    size_t offset;
} parameters[] = {
    {"table", DUCK_TABLE, DUCKDB_TYPE_VARCHAR, offsetof(duck_arguments, table)},
    {"version", DUCK_AT, DUCKDB_TYPE_BIGINT, offsetof(duck_arguments, at.version)},
    {"tag", DUCK_AT, DUCKDB_TYPE_VARCHAR, offsetof(duck_arguments, at.tag)},
    {"as_of", DUCK_AT, DUCKDB_TYPE_VARCHAR, offsetof(duck_arguments, at.as_of)},
    {"filter", DUCK_FILTER, DUCKDB_TYPE_VARCHAR, offsetof(duck_arguments, filter)},
    {"since", DUCK_RANGE, DUCKDB_TYPE_BIGINT, offsetof(duck_arguments, since)},
    {"until", DUCK_RANGE, DUCKDB_TYPE_BIGINT, offsetof(duck_arguments, at.version)},
    {"raw", DUCK_RANGE, DUCKDB_TYPE_BOOLEAN, offsetof(duck_arguments, raw)},
    {"namespace", DUCK_NAMESPACE, DUCKDB_TYPE_VARCHAR, offsetof(duck_arguments, namespace_name)},
};

void duck_arguments_declare(duckdb_table_function function, unsigned set)
{
    for (const struct parameter *p = parameters; p < parameters + TARN_COUNT(parameters); p++) {
        if (!(p->set & set))
            continue;
        duckdb_logical_type type = duckdb_create_logical_type(p->type);
        if (p->set == DUCK_TABLE)
            duckdb_table_function_add_parameter(function, type);
        else
            duckdb_table_function_add_named_parameter(function, p->name, type);
        duckdb_destroy_logical_type(&type);
    }
}

static tarn_status read_value(tarn_arena *arena, const struct parameter *parameter,
                              duckdb_value value, duck_arguments *arguments, tarn_error *err)
{
    const void *copy = NULL;

    /* A variable that was never set is NULL, and must not pass for "latest" or "every row". */
    if (duckdb_is_null_value(value))
        return tarn_fail(err, TARN_INVALID, "the %s argument is NULL", parameter->name);
    if (parameter->type == DUCKDB_TYPE_VARCHAR) {
        char *text = duckdb_get_varchar(value);
        copy = tarn_arena_string(arena, text);
        duckdb_free(text);
    } else {
        copy = tarn_arena_copy(arena, &(int64_t){duckdb_get_int64(value)}, sizeof(int64_t));
    }
    memcpy((char *)arguments + parameter->offset, &copy, sizeof copy);
    return copy ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_status duck_arguments_read(tarn_arena *arena, duckdb_bind_info info, duck_arguments *out,
                                tarn_error *err)
{
    duck_arguments arguments = {0};

    for (const struct parameter *p = parameters; p < parameters + TARN_COUNT(parameters); p++) {
        duckdb_value value = p->set == DUCK_TABLE ? duckdb_bind_get_parameter(info, 0)
                                                  : duckdb_bind_get_named_parameter(info, p->name);
        tarn_status status = value ? read_value(arena, p, value, &arguments, err) : TARN_OK;
        duckdb_destroy_value(&value);
        TARN_TRY(status);
    }
    *out = arguments;
    return TARN_OK;
}
