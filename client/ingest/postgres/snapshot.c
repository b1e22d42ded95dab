#include "client/ingest/postgres/snapshot.h"

#include "client/cli/console.h"
#include "client/ingest/postgres/plan.h"
#include "common/base/clock.h"
#include "common/base/interrupt.h"

#include <stdlib.h>

#define SILENT_WAIT_MS 3000

static tarn_status create_slot(const mirror_source *source, PGconn *pg, PGresult **out,
                               tarn_error *err)
{
    int64_t notice_ms = tarn_clock_steady_ms() + SILENT_WAIT_MS;
    char command[MIRROR_NAME_BYTES + 80];

    snprintf(command, sizeof command,
             "CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')",
             source->copy_slot);
    if (!PQsendQuery(pg, command))
        return mirror_fail_lost(pg, err);
    while (PQisBusy(pg) && mirror_wait(pg, TARN_INTERRUPT_POLL_MS, NULL) == TARN_OK) {
        if (tarn_clock_steady_ms() > notice_ms) {
            cli_say("Waiting for the source's open transactions to end, to take a snapshot.");
            break;
        }
    }
    return mirror_result(pg, out, err);
}

static tarn_status export_and_import(const mirror_source *source, mirror_snapshot *snapshot,
                                     tarn_error *err)
{
    enum {
        CONSISTENT_POINT = 1,
        SNAPSHOT_NAME
    };
    PGresult *slot = NULL;

    TARN_TRY(mirror_connect(source->url, MIRROR_FOR_SQL, &snapshot->reader, err));
    TARN_TRY(mirror_catalog_prepare(snapshot->reader, err));
    TARN_TRY(mirror_connect(source->url, MIRROR_FOR_REPLICATION, &snapshot->exporter, err));
    TARN_TRY(create_slot(source, snapshot->exporter, &slot, err));
    snapshot->position = pgoutput_position_parse(PQgetvalue(slot, 0, CONSISTENT_POINT));
    tarn_status status = mirror_run(
        snapshot->reader, NULL, err,
        "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET TRANSACTION SNAPSHOT '%s'",
        PQgetvalue(slot, 0, SNAPSHOT_NAME));
    PQclear(slot);
    return status;
}

tarn_status mirror_snapshot_open(const mirror_source *source, mirror_catalog *catalog,
                                 mirror_snapshot *snapshot, tarn_error *err)
{
    mirror_catalog earlier = *catalog;
    tarn_status status;

    *catalog = (mirror_catalog){0};
    TARN_TRY_DONE(export_and_import(source, snapshot, err));
    TARN_TRY_DONE(mirror_catalog_read(source, snapshot->reader, catalog, err));
    /* Counters heed no snapshot. Only those from before it count nothing that it lacks. */
    for (size_t i = 0; i < catalog->tables.count; i++) {
        mirror_table *table = &catalog->tables.items[i];
        const mirror_table *was = mirror_tables_find(&earlier.tables, table->oid);
        table->activity = was && table->is_watched ? was->activity : 0;
    }
done:
    mirror_catalog_free(&earlier);
    return status;
}

void mirror_snapshot_close(mirror_snapshot *snapshot)
{
    PQfinish(snapshot->reader);
    PQfinish(snapshot->exporter);
    snapshot->reader = snapshot->exporter = NULL;
}

static bool is_intact(const mirror_table *table, const mirror_table *now)
{
    return mirror_plan_compare_table(table, now) != MIRROR_URGENT &&
           (table->is_partitioned || table->parts[0].file == now->parts[0].file);
}

/* To wait for one lock while holding another could make a deadlock, at the source's cost. */
static tarn_status lock_table(PGconn *pg, const mirror_table *table, tarn_error *err)
{
    for (size_t i = 0; i < table->part_count; i++) {
        tarn_status status = mirror_run(pg, NULL, err, "LOCK ONLY %s IN ACCESS SHARE MODE NOWAIT",
                                        table->parts[i].sql_name);
        if (status != TARN_OK)
            return status == TARN_NOT_FOUND ? TARN_UNAVAILABLE : status;
    }
    return TARN_OK;
}

tarn_status mirror_snapshot_lock(const mirror_source *source, const mirror_snapshot *snapshot,
                                 const mirror_router *router, tarn_error *err)
{
    mirror_catalog now = {0};

    for (size_t i = 0; i < router->tables->count; i++)
        if (router->routes[i].copy_reason)
            TARN_TRY(lock_table(snapshot->reader, router->routes[i].table, err));

    tarn_status status = mirror_catalog_read(source, source->pg, &now, err);
    for (size_t i = 0; status == TARN_OK && i < router->tables->count; i++) {
        const mirror_table *table = router->routes[i].table;
        if (router->routes[i].copy_reason &&
            !is_intact(table, mirror_tables_find(&now.tables, table->oid)))
            status = tarn_fail(err, TARN_UNAVAILABLE, "%s was altered as its copy began",
                               table->sql_name);
    }
    mirror_catalog_free(&now);
    return status;
}

static tarn_status copy_rows(PGconn *pg, pgoutput_decoder *decoder, mirror_router *router,
                             mirror_route *route, tarn_error *err)
{
    for (;;) {
        pgoutput_tuple row;
        char *line;
        int len = PQgetCopyData(pg, &line, true);
        if (len < 0)
            return len == -1 ? mirror_result(pg, NULL, err) : mirror_fail_lost(pg, err);
        if (len == 0) {
            TARN_TRY(mirror_wait(pg, TARN_INTERRUPT_POLL_MS, err));
            continue;
        }
        tarn_status status = pgoutput_decode_copy(decoder, (uint8_t *)line, (size_t)len, &row, err);
        if (status == TARN_OK)
            status = mirror_router_insert(router, route, row, err);
        PQfreemem(line);
        TARN_TRY(status);
    }
}

static tarn_status copy_table(PGconn *pg, pgoutput_decoder *decoder, mirror_router *router,
                              mirror_route *route, tarn_error *err)
{
    const mirror_table *table = route->table;
    tarn_builder columns = {0};
    tarn_status status;

    for (size_t i = 0; i < table->column_count; i++)
        tarn_builder_printf(&columns, "%s%s", i ? ", " : "", table->columns[i].sql_name);
    TARN_TRY_DONE(tarn_builder_check(&columns, err));
    TARN_TRY_DONE(ingest_table_truncate(route->lake, err));
    TARN_TRY_DONE(ingest_locate(router->pipeline, table->sql_name, -1, err));
    for (size_t i = 0; i < table->part_count; i++) {
        TARN_TRY_DONE(mirror_run(pg, NULL, err, "COPY %s (%s) TO STDOUT", table->parts[i].sql_name,
                                 tarn_builder_string(&columns)));
        TARN_TRY_DONE(copy_rows(pg, decoder, router, route, err));
    }
done:
    tarn_builder_free(&columns);
    return status;
}

tarn_status mirror_snapshot_copy(const mirror_snapshot *snapshot, mirror_router *router,
                                 tarn_error *err)
{
    pgoutput_decoder *decoder = malloc(sizeof *decoder);
    tarn_status status = decoder ? TARN_OK : tarn_fail_no_memory(err);

    for (size_t i = 0; status == TARN_OK && i < router->tables->count; i++) {
        mirror_route *route = &router->routes[i];
        if (!route->copy_reason)
            continue;
        cli_say("Copying %s: %s.", route->table->sql_name, route->copy_reason);
        status = copy_table(snapshot->reader, decoder, router, route, err);
    }
    free(decoder);
    return status;
}

tarn_status mirror_snapshot_keep_slot(const mirror_source *source, tarn_error *err)
{
    return mirror_run(source->pg, NULL, err,
                      "SELECT pg_copy_logical_replication_slot('%s', '%s', false)",
                      source->copy_slot, source->slot);
}
