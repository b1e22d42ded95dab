#include "client/ingest/postgres/route.h"

#include "client/ingest/postgres/plan.h"
#include "common/base/arithmetic.h"

#include <jansson.h>
#include <stdlib.h>

tarn_status mirror_router_init(mirror_router *router, tarn_arena *arena,
                               const mirror_tables *before, const mirror_tables *after,
                               tarn_error *err)
{
    router->tables = after;
    if (!(router->routes = TARN_ARENA_NEW(arena, mirror_route, after->count)))
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < after->count; i++) {
        mirror_route *route = &router->routes[i];
        route->table = &after->items[i];
        route->before = mirror_tables_find(before, route->table->oid);
        route->copy_reason = mirror_plan_copy_reason(route->before, route->table);
        size_t count = route->table->column_count;
        route->columns = TARN_ARENA_NEW(
            arena, size_t, TARN_MAX(count, route->before ? route->before->column_count : 0));
        if (!route->columns)
            return tarn_fail_no_memory(err);
        for (; route->copy_reason && route->width < count; route->width++)
            route->columns[route->width] = route->width;
    }
    return TARN_OK;
}

void mirror_router_free(mirror_router *router)
{
    tarn_builder_free(&router->scratch);
}

/* NULL for a table whose changes are not wanted. A later copy will have those of a new one. */
static mirror_route *find_route(const mirror_router *router, uint32_t oid)
{
    const mirror_table *table = mirror_tables_find(router->tables, oid);
    mirror_route *route = table ? &router->routes[table - router->tables->items] : NULL;

    return route && !route->copy_reason ? route : NULL;
}

static bool is_named(const mirror_column *column, const char *name)
{
    return column && strcmp(column->name, name) == 0;
}

/* Columns have only been added or only dropped, so their number says which of them are here. */
static bool match_columns(mirror_route *route, const pgoutput_message *message)
{
    const mirror_table *before = route->before, *after = route->table;
    const mirror_table *shape = message->count == before->column_count ? before : after;
    bool shows_key = message->identity != 'f' && !after->is_watched;

    if (message->count > shape->column_count ||
        message->count < TARN_MIN(before->column_count, after->column_count))
        return false;
    for (size_t i = 0; i < message->count; i++) {
        const mirror_column *column = &shape->columns[i];
        const mirror_column *now = mirror_table_column(after, column->number);
        const pgoutput_column *sent = &message->columns[i];
        if (!is_named(now, sent->name) &&
            !is_named(mirror_table_column(before, column->number), sent->name))
            return false;
        if (shows_key && sent->in_identity != column->is_key)
            return false;
        route->columns[i] = now ? (size_t)(now - after->columns) : SIZE_MAX;
    }
    route->width = message->count;
    return after->is_watched || message->identity == before->identity ||
           message->identity == after->identity;
}

const mirror_table *mirror_router_describe(mirror_router *router, const pgoutput_message *message)
{
    mirror_route *root = router->root;
    mirror_route *route = find_route(router, message->relation);

    router->root = route && route->table->is_partitioned ? route : NULL;
    if (route)
        return match_columns(route, message) ? NULL : route->table;
    if (!root)
        return NULL;
    /* The leaf that a change is in is described just after its root. */
    bool has_identity =
        root->table->is_watched || message->identity == 'd' || message->identity == 'f';
    return has_identity && mirror_table_part(root->before, message->relation) ? NULL : root->table;
}

static tarn_status in_column(const mirror_table *table, const mirror_column *column,
                             tarn_status status, tarn_error *err)
{
    tarn_error cause = *err;

    if (status != TARN_INVALID)
        return status;
    return tarn_fail(err, status, "%s. To mirror that column as text, add --as-text '%s.%s.%s'",
                     cause.message, table->space, table->name, column->name);
}

/* An unchanged value is in `old_row` if it is in the identity. It is never NULL. */
static tarn_status write_row(mirror_router *router, const mirror_route *route, ingest_change change,
                             pgoutput_tuple row, pgoutput_tuple old_row, tarn_error *err)
{
    bool is_old = change == INGEST_BEFORE || change == INGEST_DELETE;
    tarn_rows *cells;

    if (row.count != route->width || (old_row.cells && old_row.count != route->width))
        return tarn_fail(err, TARN_CORRUPT, "the source sent a row of %zu columns for %s, not %zu",
                         row.count, route->table->sql_name, route->width);
    TARN_TRY(ingest_row_begin(route->lake, change, &cells, err));
    for (size_t i = 0; i < row.count; i++) {
        const pgoutput_cell *cell = &row.cells[i];
        size_t index = route->columns[i];
        if (cell->presence == PGOUTPUT_NULL || index == SIZE_MAX ||
            (is_old && !ingest_table_identifies(route->lake, index)))
            continue;
        if (cell->presence == PGOUTPUT_UNCHANGED && old_row.cells)
            cell = &old_row.cells[i];

        const mirror_column *column = &route->table->columns[index];
        tarn_status status =
            cell->presence == PGOUTPUT_TEXT
                ? mirror_type_set(&column->type, cell->text, &router->scratch, cells, index, err)
                : tarn_rows_set_absent(cells, index, err);
        if (status != TARN_OK)
            return in_column(route->table, column, status, err);
    }
    return ingest_row_end(route->lake, err);
}

/* The row as a JSON object of PostgreSQL's text. The caller frees it. */
static char *record_of(const mirror_route *route, pgoutput_tuple row)
{
    json_t *object = json_object();
    bool has_failed = !object;

    for (size_t i = 0; i < TARN_MIN(row.count, route->width) && !has_failed; i++) {
        const pgoutput_cell *cell = &row.cells[i];
        if (cell->presence == PGOUTPUT_UNCHANGED || route->columns[i] == SIZE_MAX)
            continue;
        has_failed =
            json_object_set_new(object, route->table->columns[route->columns[i]].lake_name,
                                cell->presence == PGOUTPUT_NULL
                                    ? json_null()
                                    : json_stringn((const char *)cell->text.data, cell->text.len));
    }
    char *text = has_failed ? NULL : json_dumps(object, JSON_COMPACT);
    json_decref(object);
    return text;
}

static tarn_status reject(mirror_router *router, const mirror_route *route, pgoutput_tuple row,
                          tarn_status status, tarn_error *err)
{
    char *record = record_of(route, row);

    if (record)
        status = ingest_reject(router->pipeline, route->lake, tarn_bytes_of(record), status, err);
    free(record);
    return status;
}

static tarn_status put_row(mirror_router *router, const mirror_route *route, ingest_change change,
                           pgoutput_tuple row, pgoutput_tuple old_row, tarn_error *err)
{
    tarn_status status = write_row(router, route, change, row, old_row, err);

    return status == TARN_OK ? TARN_OK : reject(router, route, row, status, err);
}

tarn_status mirror_router_insert(mirror_router *router, mirror_route *route, pgoutput_tuple row,
                                 tarn_error *err)
{
    return put_row(router, route, INGEST_INSERT, row, (pgoutput_tuple){0}, err);
}

static tarn_status update(mirror_router *router, const mirror_route *route,
                          const pgoutput_message *message, tarn_error *err)
{
    ingest_change change = INGEST_UPDATE;

    if (message->old_row.cells) {
        tarn_status status =
            write_row(router, route, INGEST_BEFORE, message->old_row, (pgoutput_tuple){0}, err);
        /* A row that the lake cannot hold was never in it. */
        if (status != TARN_OK) {
            TARN_TRY(reject(router, route, message->old_row, status, err));
            change = INGEST_INSERT;
        }
    }
    return put_row(router, route, change, message->new_row, message->old_row, err);
}

tarn_status mirror_router_apply(mirror_router *router, const pgoutput_message *message,
                                tarn_error *err)
{
    mirror_route *route;

    router->root = NULL;
    if (message->kind == PGOUTPUT_TRUNCATE) {
        for (size_t i = 0; i < message->count; i++)
            if ((route = find_route(router, pgoutput_truncated(message, i))))
                TARN_TRY(ingest_table_truncate(route->lake, err));
        return TARN_OK;
    }
    if (!(route = find_route(router, message->relation)))
        return TARN_OK;
    if (message->kind == PGOUTPUT_INSERT)
        return mirror_router_insert(router, route, message->new_row, err);
    if (message->kind == PGOUTPUT_UPDATE)
        return update(router, route, message, err);
    return put_row(router, route, INGEST_DELETE, message->old_row, (pgoutput_tuple){0}, err);
}
