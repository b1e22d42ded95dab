#include "client/ingest/postgres/publication.h"

#include "client/cli/console.h"

/* Long enough for autovacuum to give way. This lock holds up no query while it waits. */
#define PUBLISH "SET LOCAL lock_timeout = '2s'; ALTER PUBLICATION"
/* Every query of the table queues behind this one. */
#define ALTER_TABLE "SET LOCAL lock_timeout = '200ms'; ALTER TABLE"

/* For the failure of a statement on one table. A lock or a change that got in its way is none. */
static tarn_status unless_passing(const mirror_source *source, tarn_status status,
                                  const char *table, tarn_error *err)
{
    if (status == TARN_NOT_FOUND || status == TARN_EXISTS ||
        (status == TARN_UNAVAILABLE && PQstatus(source->pg) == CONNECTION_OK))
        return TARN_OK;
    if (status == TARN_DENIED)
        tarn_error_prefix(err,
                          "only its owner can publish %s, so grant the mirror that role, or "
                          "--exclude the table",
                          table);
    return status;
}

static tarn_status set_identities(const mirror_source *source, mirror_catalog *catalog,
                                  tarn_error *err)
{
    for (size_t i = 0; i < catalog->tables.count; i++) {
        const mirror_table *table = &catalog->tables.items[i];
        if (!table->is_watched || table->is_partitioned)
            continue;
        tarn_status status = mirror_run(
            source->pg, NULL, err, ALTER_TABLE " ONLY %s REPLICA IDENTITY FULL", table->sql_name);
        if (status == TARN_OK)
            cli_say("Gave %s REPLICA IDENTITY FULL.", table->sql_name);
        else if (status != TARN_NOT_FOUND)
            return status;
    }
    return mirror_catalog_read(source, source->pg, catalog, err);
}

static tarn_status define(const mirror_source *source, const mirror_state *state, const char *name,
                          bool has_all, tarn_error *err)
{
    PGresult *result;

    TARN_TRY(mirror_run(source->pg, &result, err,
                        "SELECT pubinsert AND pubtruncate AND pubviaroot AND pubupdate::int = %d"
                        " AND pubdelete = pubupdate FROM pg_publication WHERE pubname = '%s'",
                        has_all, name));
    bool exists = PQntuples(result) > 0;
    bool is_right = exists && mirror_is_true(result, 0, 0);
    PQclear(result);
    if (is_right)
        return TARN_OK;
    if (!exists && state->position > 0)
        return tarn_fail(err, TARN_INVALID,
                         "the source no longer has the publication %s. " MIRROR_START_OVER, name);

    tarn_status status = mirror_run(
        source->pg, NULL, err,
        "%s PUBLICATION %s %s (publish = 'insert, truncate%s', publish_via_partition_root = true)",
        exists ? "ALTER" : "CREATE", name, exists ? "SET" : "WITH",
        has_all ? ", update, delete" : "");
    if (status == TARN_DENIED && !exists)
        tarn_error_prefix(err, "making the publication %s needs CREATE on the database", name);
    return status;
}

static tarn_status remove_unwanted(const mirror_source *source, const mirror_tables *wanted,
                                   tarn_error *err)
{
    enum {
        OID,
        TABLE,
        PUBLICATION
    };
    tarn_status status = TARN_OK;
    PGresult *members;

    TARN_TRY(
        mirror_run(source->pg, &members, err,
                   "SELECT prrelid, format('%%I.%%I', nspname, relname), pubname"
                   " FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid"
                   " JOIN pg_class c ON c.oid = prrelid JOIN pg_namespace n ON n.oid = relnamespace"
                   " WHERE pubname IN ('%s', '%s')",
                   source->slot, source->inserts_publication));
    for (int row = 0; status == TARN_OK && row < PQntuples(members); row++) {
        const mirror_table *table =
            mirror_tables_find(wanted, (uint32_t)mirror_integer(members, row, OID));
        const char *publication = PQgetvalue(members, row, PUBLICATION);
        bool has_all = strcmp(publication, source->slot) == 0;
        if (table && table->membership != 0 && table->is_watched != has_all)
            continue;
        status = mirror_run(source->pg, NULL, err, PUBLISH " %s DROP TABLE ONLY %s", publication,
                            PQgetvalue(members, row, TABLE));
        if (status == TARN_NOT_FOUND)
            status = TARN_OK;
    }
    PQclear(members);
    return status;
}

tarn_status mirror_publish(const mirror_source *source, const mirror_state *state,
                           mirror_catalog *catalog, tarn_error *err)
{
    TARN_TRY(define(source, state, source->slot, true, err));
    TARN_TRY(define(source, state, source->inserts_publication, false, err));
    if (source->sets_identity)
        TARN_TRY(set_identities(source, catalog, err));
    TARN_TRY(remove_unwanted(source, &catalog->tables, err));
    for (size_t i = 0; i < catalog->tables.count; i++) {
        const mirror_table *table = &catalog->tables.items[i];
        if (table->membership != 0)
            continue;
        tarn_status status = mirror_run(
            source->pg, NULL, err, PUBLISH " %s ADD TABLE ONLY %s",
            table->is_watched ? source->inserts_publication : source->slot, table->sql_name);
        TARN_TRY(unless_passing(source, status, table->sql_name, err));
    }
    return mirror_catalog_read(source, source->pg, catalog, err);
}

tarn_status mirror_unpublish(const mirror_source *source, tarn_error *err)
{
    return mirror_run(source->pg, NULL, err, "DROP PUBLICATION IF EXISTS %s, %s", source->slot,
                      source->inserts_publication);
}
