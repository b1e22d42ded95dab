#include "client/table/scan/query.h"

#define LOOKUP_MAX_KEYS 256

static tarn_status find_column(const tarn_query *query, const char *name, size_t *out,
                               tarn_error *err)
{
    const tarn_stored *stored = &query->table->stored;
    const tarn_schema *schema = &query->table->definition.schema;
    const tarn_field *field = tarn_schema_index_find(&query->stored_columns, name);

    if (field && (size_t)(field - stored->schema.children) < stored->op) {
        *out = (size_t)(field - stored->schema.children);
        return TARN_OK;
    }
    TARN_TRY(tarn_schema_require(schema, name, &field, err));
    *out = (size_t)(field - schema->children);
    return TARN_OK;
}

static tarn_status bind_columns(tarn_arena *arena, const tarn_strings *names, tarn_query *query,
                                tarn_error *err)
{
    const tarn_schema *schema = &query->table->definition.schema;
    size_t count = names ? names->count : schema->child_count;
    tarn_field *fields = TARN_ARENA_NEW(arena, tarn_field, count);
    size_t *columns = TARN_ARENA_NEW(arena, size_t, count);
    bool *projected = TARN_ARENA_NEW(arena, bool, schema->child_count);

    if (!fields || !columns || !projected)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        columns[i] = i;
        if (names)
            TARN_TRY(find_column(query, names->items[i], &columns[i], err));
        fields[i] = schema->children[columns[i]];
        if (projected[columns[i]])
            return tarn_fail(err, TARN_INVALID, "column '%s' is asked for twice", fields[i].name);
        projected[columns[i]] = true;
    }
    query->schema =
        (tarn_schema){.kind = TARN_TYPE_STRUCT, .child_count = count, .children = fields};
    query->columns = columns;
    query->projected = query->needed = projected;
    return TARN_OK;
}

static tarn_status prepare_pushdown(tarn_arena *arena, size_t column_count, const tarn_expr *filter,
                                    bool prunes, tarn_pushdown *out, tarn_error *err)
{
    bool *reads = TARN_ARENA_NEW(arena, bool, column_count);
    tarn_points *points = TARN_ARENA_NEW(arena, tarn_points, column_count);

    if (!reads || !points)
        return tarn_fail_no_memory(err);
    tarn_expr_mark_columns(filter, reads);
    for (size_t column = 0; prunes && column < column_count; column++) {
        if (reads[column])
            TARN_TRY(tarn_prune_points(arena, filter, column, &points[column], err));
    }
    *out = (tarn_pushdown){filter, reads, prunes ? points : NULL};
    return TARN_OK;
}

static tarn_status restrict_to_keys(tarn_arena *arena, tarn_query *query, tarn_error *err)
{
    const tarn_definition *definition = &query->table->definition;
    size_t column_count = definition->schema.child_count;
    bool *is_key = TARN_ARENA_NEW(arena, bool, column_count);
    const tarn_expr *filter = NULL;

    if (!is_key)
        return tarn_fail_no_memory(err);
    query->is_lookup = true;
    for (size_t k = 0; k < definition->key_count; k++) {
        const tarn_points *points = &query->whole.points[definition->key[k]];
        query->is_lookup &= points->is_finite && points->count <= LOOKUP_MAX_KEYS;
        is_key[definition->key[k]] = true;
    }
    TARN_TRY(tarn_expr_restrict(arena, query->filter, is_key, &filter, err));
    if (filter == query->filter)
        query->on_keys = query->whole;
    else if (filter)
        TARN_TRY(prepare_pushdown(arena, column_count, filter, true, &query->on_keys, err));
    return TARN_OK;
}

tarn_status tarn_query_push_down(tarn_arena *arena, tarn_query *query, bool prunes, tarn_error *err)
{
    bool is_keyed = tarn_table_is_keyed(query->table);

    if (is_keyed && !prunes)
        return TARN_OK;
    TARN_TRY(prepare_pushdown(arena, query->table->stored.op, query->filter, prunes, &query->whole,
                              err));
    return is_keyed ? restrict_to_keys(arena, query, err) : TARN_OK;
}

static tarn_status bind_filter(tarn_arena *arena, const tarn_scan_options *options,
                               tarn_query *query, tarn_error *err)
{
    const tarn_schema *schema = &query->table->definition.schema;
    bool *needed = tarn_arena_copy(arena, query->projected, schema->child_count * sizeof(bool));

    if (!needed)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_expr_compile_filter(arena, schema, options->where, &query->filter, err));
    tarn_expr_mark_columns(query->filter, needed);
    query->needed = needed;
    return tarn_query_push_down(arena, query, !options->no_pruning, err);
}

tarn_status tarn_query_bind(tarn_arena *arena, const tarn_table_state *table,
                            const tarn_scan_options *options, tarn_query *out, tarn_error *err)
{
    *out = (tarn_query){.table = table};
    TARN_TRY(tarn_schema_index_build(arena, &table->stored.schema, &out->stored_columns, err));
    TARN_TRY(tarn_adoption_decode(arena, table->message, &out->adoption, err));
    TARN_TRY(bind_columns(arena, options->columns, out, err));
    return options->where ? bind_filter(arena, options, out, err) : TARN_OK;
}
