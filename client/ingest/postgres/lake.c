#include "client/ingest/postgres/lake.h"

#include "client/cli/cells.h"
#include "client/cli/console.h"
#include "client/ingest/postgres/catalog.h"
#include "client/ingest/postgres/plan.h"
#include "common/base/ascii.h"

#include <inttypes.h>

typedef struct {
    char text[2 * 256]; /* a namespace and a table at their longest */
} lake_name;

static tarn_status name_of(const mirror *job, const mirror_table *table, lake_name *out,
                           tarn_error *err)
{
    tarn_builder name = {0};

    ingest_lake_name(job->pipeline, table->space, table->name, &name);
    tarn_status status = tarn_builder_check(&name, err);
    snprintf(out->text, sizeof out->text, "%s", tarn_builder_string(&name));
    tarn_builder_free(&name);
    return status;
}

/* No slot's name has a dash, so this is in no other mirror's. */
static lake_name interim_mark(const mirror *job)
{
    lake_name mark;

    snprintf(mark.text, sizeof mark.text, "._%s-", job->source.copy_slot);
    return mark;
}

/* In the table's own namespace, as the mirror's user may have no right to another. */
static tarn_status interim_name(const mirror *job, const mirror_table *table, lake_name *out,
                                tarn_error *err)
{
    TARN_TRY(name_of(job, table, out, err));
    size_t len = strcspn(out->text, ".");
    snprintf(out->text + len, sizeof out->text - len, "%s%" PRIu32, interim_mark(job).text,
             table->oid);
    return TARN_OK;
}

/* A table whose name is taken steps aside if `may_wait`, since its own may be wanted in turn. */
static tarn_status settle_table(mirror *job, mirror_table *table, bool may_wait, bool *waits,
                                tarn_error *err)
{
    tarn_client *client = job->call->client;
    lake_name name, interim;
    tarn_table *lake = NULL;
    tarn_status status = tarn_table_open_id(client, table->lake_id, &lake, err);

    if (status == TARN_NOT_FOUND) {
        table->lake_id = 0;
        return TARN_OK;
    }
    TARN_TRY(status);
    TARN_TRY_DONE(name_of(job, table, &name, err));
    TARN_TRY_DONE(interim_name(job, table, &interim, err));
    const char *now = tarn_table_name(lake);
    if (strcmp(now, name.text) != 0)
        status = tarn_table_rename(client, now, name.text, err);
    if (status == TARN_EXISTS && may_wait) {
        *waits = true;
        status = strcmp(now, interim.text) == 0 ? TARN_OK
                                                : tarn_table_rename(client, now, interim.text, err);
    }
done:
    tarn_table_close(lake);
    return status;
}

static tarn_status drop_interim(mirror *job, tarn_error *err)
{
    tarn_client *client = job->call->client;
    lake_name mark = interim_mark(job);
    struct ArrowArrayStream rows;
    cli_batch list = {0};
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_table_list(client, NULL, &rows, err));
    TARN_TRY_DONE(cli_batch_take(&rows, &list, err));
    for (int64_t row = 0; row < list.array.length; row++) {
        tarn_bytes text =
            cli_cells_text(cli_cells_field((cli_cells){&list.schema, &list.array}, "name"), row);
        lake_name name;
        snprintf(name.text, sizeof name.text, "%.*s", (int)text.len, (const char *)text.data);
        if (strstr(name.text, mark.text))
            TARN_TRY_DONE(tarn_table_drop(client, name.text, err));
    }
done:
    cli_batch_free(&list);
    return status;
}

/* The table of a checkpoint, which keeps its name until the source's new one is committed. */
static tarn_status find_settled(mirror *job, const mirror_table *table, ingest_table **out,
                                tarn_error *err)
{
    lake_name name;

    TARN_TRY(name_of(job, table, &name, err));
    return ingest_table_find_as(job->pipeline, table->space, table->name, name.text, out, err);
}

static bool has_column(const ingest_table *lake, const char *name)
{
    tarn_pairs columns = ingest_table_columns(lake);

    for (size_t i = 0; i < columns.count; i++)
        if (tarn_ascii_compare_caseless(columns.items[i].name, name) == 0)
            return true;
    return false;
}

static tarn_status check_columns(mirror *job, mirror_table *table, tarn_error *err)
{
    ingest_table *lake;

    TARN_TRY(find_settled(job, table, &lake, err));
    for (size_t i = 0; i < table->column_count; i++)
        if (!has_column(lake, table->columns[i].lake_name))
            table->stale_reason = "the lake's table has lost a column";
    return TARN_OK;
}

tarn_status mirror_lake_settle(mirror *job, mirror_tables *tables, tarn_error *err)
{
    bool some_wait = false;

    for (size_t i = 0; i < tables->count; i++)
        TARN_TRY(settle_table(job, &tables->items[i], true, &some_wait, err));
    for (size_t i = 0; i < tables->count; i++) {
        mirror_table *table = &tables->items[i];
        if (table->lake_id != 0 && some_wait)
            TARN_TRY(settle_table(job, table, false, NULL, err));
        if (table->lake_id != 0)
            TARN_TRY(check_columns(job, table, err));
    }
    return drop_interim(job, err);
}

/* Whether the mirror will drop this table of the checkpoint, or carry it on. */
static bool is_managed(const mirror *job, const mirror_table *table, const mirror_tables *after)
{
    return mirror_tables_find(after, table->oid) ||
           mirror_selects(&job->source, table->space, table->name);
}

static tarn_status check_free(mirror *job, const char *name, const mirror_tables *before,
                              const mirror_tables *after, tarn_error *err)
{
    tarn_table *holder;
    tarn_status status = tarn_table_open(job->call->client, name, &holder, err);

    if (status != TARN_OK)
        return status == TARN_NOT_FOUND ? TARN_OK : status;
    int64_t id = tarn_table_id(holder);
    tarn_table_close(holder);
    for (size_t i = 0; i < before->count; i++)
        if (before->items[i].lake_id == id && is_managed(job, &before->items[i], after))
            return TARN_OK;
    return tarn_fail(err, TARN_EXISTS,
                     "the lake has a table %s that is not this mirror's: rename or drop it, or use "
                     "--namespace or --exclude",
                     name);
}

tarn_status mirror_lake_check_names(mirror *job, const mirror_tables *before,
                                    const mirror_tables *after, tarn_error *err)
{
    tarn_arena arena = {0};
    lake_name *names = TARN_ARENA_NEW(&arena, lake_name, after->count);
    tarn_status status = names ? TARN_OK : tarn_fail_no_memory(err);

    for (size_t i = 0; status == TARN_OK && i < after->count; i++) {
        const mirror_table *table = &after->items[i];
        const mirror_table *was = mirror_tables_find(before, table->oid);
        TARN_TRY_DONE(name_of(job, table, &names[i], err));
        for (size_t j = 0; j < i; j++)
            if (strcmp(names[i].text, names[j].text) == 0)
                TARN_TRY_DONE(tarn_fail(err, TARN_EXISTS,
                                        "%s and %s would both be %s: --exclude one",
                                        after->items[j].sql_name, table->sql_name, names[i].text));
        if (!was || was->lake_id == 0 || strcmp(was->space, table->space) != 0 ||
            strcmp(was->name, table->name) != 0)
            status = check_free(job, names[i].text, before, after, err);
    }
done:
    tarn_arena_free(&arena);
    return status;
}

/* A column whose new name is still taken goes by way of another, so that names can swap. */
static tarn_status alter_columns(tarn_arena *arena, const mirror_route *route, tarn_error *err)
{
    const mirror_table *before = route->before;
    tarn_pair *waiting = TARN_ARENA_NEW(arena, tarn_pair, before->column_count);
    size_t count = 0;

    if (!waiting)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < before->column_count; i++) {
        const mirror_column *column = &before->columns[i];
        const mirror_column *next = mirror_plan_successor(column, route->table);
        if ((next && strcmp(next->lake_name, column->lake_name) == 0) ||
            !has_column(route->lake, column->lake_name))
            continue;
        if (!next) {
            TARN_TRY(ingest_table_drop_column(route->lake, column->lake_name, err));
            continue;
        }
        const char *name = next->lake_name;
        if (has_column(route->lake, name)) {
            if (!(name = tarn_arena_printf(arena, "%s (renaming column %u)", name, next->number)))
                return tarn_fail_no_memory(err);
            waiting[count++] = (tarn_pair){name, next->lake_name};
        }
        TARN_TRY(ingest_table_rename_column(route->lake, column->lake_name, name, err));
    }
    for (size_t i = 0; i < count; i++)
        TARN_TRY(ingest_table_rename_column(route->lake, waiting[i].name, waiting[i].value, err));
    return TARN_OK;
}

static tarn_status define(tarn_arena *arena, const mirror_route *route, tarn_error *err)
{
    const mirror_table *table = route->table;
    tarn_pair *columns = TARN_ARENA_NEW(arena, tarn_pair, table->column_count);
    mirror_type_name *types = TARN_ARENA_NEW(arena, mirror_type_name, table->column_count);
    const char **key = TARN_ARENA_NEW(arena, const char *, table->column_count);
    ingest_shape shape = {.columns = {columns, table->column_count}, .key = {key, 0}};

    if (!columns || !types || !key)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++) {
        types[i] = mirror_type_in_lake(&table->columns[i].type);
        columns[i] = (tarn_pair){table->columns[i].lake_name, types[i].text};
        if (table->columns[i].is_key)
            key[shape.key.count++] = columns[i].name;
    }
    return ingest_table_define(route->lake, &shape, err);
}

static tarn_status find_id(mirror *job, const char *name, int64_t *out, tarn_error *err)
{
    tarn_table *table;

    TARN_TRY(tarn_table_open(job->call->client, name, &table, err));
    *out = tarn_table_id(table);
    tarn_table_close(table);
    return TARN_OK;
}

static tarn_status prepare(mirror *job, tarn_arena *arena, mirror_route *route, tarn_error *err)
{
    mirror_table *table = route->table;
    lake_name name;

    if (mirror_plan_needs_new_table(route->before, table)) {
        TARN_TRY(interim_name(job, table, &name, err));
        TARN_TRY(ingest_table_find_as(job->pipeline, table->space, table->name, name.text,
                                      &route->lake, err));
        TARN_TRY(define(arena, route, err));
        return find_id(job, name.text, &table->lake_id, err);
    }
    table->lake_id = route->before->lake_id;
    TARN_TRY(find_settled(job, route->before, &route->lake, err));
    TARN_TRY(alter_columns(arena, route, err));
    return define(arena, route, err);
}

tarn_status mirror_lake_prepare(mirror *job, mirror_router *router, tarn_error *err)
{
    for (size_t i = 0; i < router->tables->count; i++) {
        tarn_arena arena = {0};
        tarn_status status = prepare(job, &arena, &router->routes[i], err);
        tarn_arena_free(&arena);
        if (status != TARN_OK) {
            tarn_error_prefix(err, "%s", router->routes[i].table->sql_name);
            return status;
        }
    }
    return TARN_OK;
}

tarn_status mirror_lake_retire(mirror *job, const mirror_tables *before, const mirror_tables *after,
                               tarn_error *err)
{
    for (size_t i = 0; i < before->count; i++) {
        const mirror_table *table = &before->items[i];
        const mirror_table *next = mirror_tables_find(after, table->oid);
        lake_name name;
        if (table->lake_id == 0 || (next && next->lake_id == table->lake_id))
            continue;
        TARN_TRY(name_of(job, table, &name, err));
        if (!is_managed(job, table, after)) {
            cli_say("%s is no longer mirrored, and stays as it is.", name.text);
            continue;
        }
        TARN_TRY(tarn_table_drop(job->call->client, name.text, err));
        cli_say("Dropped %s%s. `tarn undrop` can bring it back.", name.text,
                next ? ", for a new table of that name" : "");
    }
    return TARN_OK;
}
