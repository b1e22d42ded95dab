/* Less of a scan: what an engine asks for once it has planned its query. */
#include "client/table/scan/split.h"

static tarn_status choose_columns(tarn_arena *arena, const tarn_schema *schema,
                                  const tarn_strings *asked, tarn_strings *out, tarn_error *err)
{
    size_t count = asked ? asked->count : schema->child_count;
    const char **names = TARN_ARENA_NEW(arena, const char *, count);
    tarn_schema_index index;

    if (!names)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_schema_index_build(arena, schema, &index, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = asked ? asked->items[i] : schema->children[i].name;
        const tarn_field *field = tarn_schema_index_find(&index, name);
        if (!field)
            TARN_TRY(tarn_schema_require(schema, name, &field, err));
        names[i] = field->name;
    }
    *out = (tarn_strings){names, count};
    return TARN_OK;
}

/* It is compiled alone first, so that its parentheses cannot reach the older condition. */
static tarn_status join_conditions(tarn_scan *scan, const char *where, const char **out,
                                   tarn_error *err)
{
    const tarn_expr *unused = NULL;

    if (scan->limit < UINT64_MAX)
        return tarn_fail(err, TARN_UNSUPPORTED, "a scan that has a limit takes no more conditions");
    *out = where;
    if (!scan->where)
        return TARN_OK;
    TARN_TRY(tarn_expr_compile_filter(&scan->arena, &tarn_scan_source(scan)->definition.schema,
                                      where, &unused, err));
    *out = tarn_arena_printf(&scan->arena, "(%s) AND (%s)", scan->where, where);
    return *out ? TARN_OK : tarn_fail_no_memory(err);
}

static tarn_status narrow(tarn_scan *scan, const tarn_narrow_options *asked, tarn_error *err)
{
    const Tarn__V1__Table *table = scan->plan.table->message;
    uint64_t limit = TARN_MIN(scan->limit, asked->limit ? *asked->limit : UINT64_MAX);
    tarn_strings columns = {0};
    tarn_scan_options options = {.columns = &columns,
                                 .where = scan->where,
                                 .version = &table->version,
                                 .limit = &limit,
                                 .no_pruning = scan->no_pruning};

    TARN_TRY(choose_columns(&scan->arena, &scan->query.schema, asked->columns, &columns, err));
    if (!asked->where && limit == scan->limit)
        return tarn_query_bind(&scan->arena, tarn_scan_source(scan), &options, &scan->query, err);
    if (asked->where)
        TARN_TRY(join_conditions(scan, asked->where, &options.where, err));
    if (asked->where && !scan->is_split)
        TARN_TRY(
            tarn_plan_fetch(scan->client, &scan->arena, table->id, &options, &scan->plan, err));
    return tarn_scan_bind(scan, &options, err);
}

tarn_status tarn_scan_narrow(tarn_scan *scan, const tarn_narrow_options *options, tarn_scan **out,
                             tarn_error *err)
{
    tarn_scan *less = NULL;

    TARN_TRY(tarn_scan_derive(scan, &less, err));
    return tarn_scan_yield(less, options ? narrow(less, options, err) : TARN_OK, out);
}
