#include "client/ingest/postgres/catalog.h"

#include "client/ingest/postgres/catalog_sql.h"
#include "common/base/ascii.h"

#define XXH_INLINE_ALL
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* The rows of one table in a result that is ordered by table. */
typedef struct {
    PGresult *result;
    int first;
    int end;
} row_range;

typedef struct {
    const mirror_source *source;
    mirror_catalog *catalog;
    uint64_t counters_reset;
    PGresult *tables;
    row_range parts;
    row_range columns;
    bool lacks_memory;
} reading;

/* A pattern covers as many of the names, from the last, as it has parts between dots. */
static bool matches(tarn_strings patterns, const char *const *names, size_t count)
{
    for (size_t i = 0; i < patterns.count; i++) {
        char text[3 * 4 * MIRROR_NAME_BYTES] = ""; /* a name can grow on its way to UTF-8 */
        size_t first = count - 1, len = 0;
        for (const char *at = patterns.items[i]; *at; at++)
            first -= *at == '.' && first > 0;
        for (size_t part = first; part < count && len < sizeof text; part++)
            len += (size_t)snprintf(text + len, sizeof text - len, "%s%s", part > first ? "." : "",
                                    names[part]);
        if (fnmatch(patterns.items[i], text, 0) == 0)
            return true;
    }
    return false;
}

bool mirror_selects(const mirror_source *source, const char *space, const char *name)
{
    const char *const names[] = {space, name};

    return (source->include.count == 0 || matches(source->include, names, 2)) &&
           !matches(source->exclude, names, 2);
}

uint64_t mirror_labels_hash(const char *labels, size_t len)
{
    return len > 0 ? XXH3_64bits(labels, len) : 0;
}

/* In numbers with spaces between. */
static bool lists(const char *numbers, uint32_t number)
{
    for (char *rest; *numbers; numbers = rest)
        if (strtoul(numbers, &rest, 10) == number)
            return true;
    return false;
}

bool mirror_catalog_sees(const mirror_catalog *catalog, uint32_t xid)
{
    return (int32_t)(xid - (uint32_t)catalog->next_xid) < 0 && !lists(catalog->running, xid);
}

static const char *kept(reading *in, const char *text)
{
    in->lacks_memory |= !text;
    return text ? text : "";
}

static const char *keep(reading *in, const PGresult *result, int row, int column)
{
    return kept(in, tarn_arena_string(&in->catalog->arena, PQgetvalue(result, row, column)));
}

/* Moves on to a table's rows, and gives room for an item from each. */
static void *next_rows(reading *in, row_range *rows, uint32_t table, size_t item_size)
{
    rows->first = rows->end;
    while (rows->end < PQntuples(rows->result) &&
           mirror_integer(rows->result, rows->end, 0) == table)
        rows->end++;

    void *items =
        tarn_arena_array(&in->catalog->arena, (size_t)(rows->end - rows->first), item_size);
    if (!items) {
        in->lacks_memory = true;
        rows->first = rows->end;
    }
    return items;
}

/* Returns whether the WAL has the rows of them all. */
static bool read_parts(reading *in, mirror_table *table)
{
    const PGresult *result = in->parts.result;
    bool is_logged = true;

    table->parts = next_rows(in, &in->parts, table->oid, sizeof(mirror_part));
    for (int row = in->parts.first; row < in->parts.end; row++) {
        table->parts[table->part_count++] = (mirror_part){
            .oid = (uint32_t)mirror_integer(result, row, PART_OID),
            .file = (uint32_t)mirror_integer(result, row, PART_FILE),
            .attachment = (uint32_t)mirror_integer(result, row, PART_ATTACHMENT),
            .sql_name = keep(in, result, row, PART_SQL_NAME),
            .identity = *PQgetvalue(result, row, PART_IDENTITY),
        };
        table->activity += (uint64_t)mirror_integer(result, row, PART_CHANGES);
        is_logged &= mirror_is_true(result, row, PART_IS_LOGGED);
    }
    return is_logged;
}

static mirror_column read_column(reading *in, const mirror_table *table, int row, const char *key)
{
    const PGresult *result = in->columns.result;
    mirror_column column = {
        .name = keep(in, result, row, COLUMN_NAME),
        .sql_name = keep(in, result, row, COLUMN_SQL_NAME),
        .number = (uint16_t)mirror_integer(result, row, COLUMN_NUMBER),
        .altered_by = (uint32_t)mirror_integer(result, row, COLUMN_ALTERED_BY),
        .fills_old_rows = mirror_is_true(result, row, COLUMN_FILLS_OLD_ROWS),
        .labels = keep(in, result, row, COLUMN_LABELS),
    };
    const char *const names[] = {table->space, table->name, column.name};

    column.is_key = lists(key, column.number);
    column.labels_len = (uint32_t)strlen(column.labels);
    column.labels_hash = mirror_labels_hash(column.labels, column.labels_len);
    column.type = mirror_type_of((uint32_t)mirror_integer(result, row, COLUMN_BASE),
                                 (int32_t)mirror_integer(result, row, COLUMN_MODIFIER),
                                 mirror_is_true(result, row, COLUMN_IS_ARRAY), column.is_key);
    column.type.as_text |= mirror_integer(result, row, COLUMN_DIMENSIONS) > 1 ||
                           matches(in->source->as_text, names, 3);
    return column;
}

/* Returns whether the table has a key. Generated columns are never sent, so none can be in it. */
static bool read_columns(reading *in, mirror_table *table, const char *key)
{
    const PGresult *result = in->columns.result;

    table->columns = next_rows(in, &in->columns, table->oid, sizeof(mirror_column));
    for (int row = in->columns.first; row < in->columns.end; row++) {
        if (!mirror_is_true(result, row, COLUMN_IS_GENERATED))
            continue;
        table->generated = kept(in, tarn_arena_printf(&in->catalog->arena, "%s%s%s",
                                                      table->generated ? table->generated : "",
                                                      table->generated ? ", " : "",
                                                      PQgetvalue(result, row, COLUMN_NAME)));
        if (lists(key, (uint32_t)mirror_integer(result, row, COLUMN_NUMBER)))
            key = "";
    }
    for (int row = in->columns.first; row < in->columns.end; row++)
        if (!mirror_is_true(result, row, COLUMN_IS_GENERATED))
            table->columns[table->column_count++] = read_column(in, table, row, key);
    return *key != '\0';
}

static bool is_taken(const mirror_table *table, size_t before, const char *name)
{
    for (size_t i = 0; i < before; i++)
        if (tarn_ascii_compare_caseless(table->columns[i].lake_name, name) == 0)
            return true;
    return false;
}

/* The lake does not tell names apart by case. */
static void name_columns(reading *in, mirror_table *table)
{
    tarn_arena *arena = &in->catalog->arena;

    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        while (!in->lacks_memory && is_taken(table, i, name))
            name = kept(in, tarn_arena_printf(arena, "%s_%u", name, table->columns[i].number));
        table->columns[i].lake_name = name;
    }
}

/*
 * Whether an update or a delete says which row it means. A partitioned table needs a key for that,
 * since a partition that is made later starts with the default identity.
 */
static bool identifies_rows(const mirror_table *table, bool has_key)
{
    if (!table->is_partitioned)
        return table->identity == 'f' || (has_key && table->identity != 'n');
    for (size_t i = 0; i < table->part_count; i++)
        if (table->parts[i].identity != 'd' && table->parts[i].identity != 'f')
            return false;
    return has_key && (table->identity == 'd' || table->identity == 'f');
}

static void read_table(reading *in, int row)
{
    mirror_catalog *catalog = in->catalog;
    const PGresult *result = in->tables;
    mirror_table table = {
        .oid = (uint32_t)mirror_integer(result, row, TABLE_OID),
        .space = keep(in, result, row, TABLE_SPACE),
        .name = keep(in, result, row, TABLE_NAME),
        .sql_name = keep(in, result, row, TABLE_SQL_NAME),
        .is_partitioned = mirror_is_true(result, row, TABLE_IS_PARTITIONED),
        .identity = *PQgetvalue(result, row, TABLE_IDENTITY),
        .last_number = (uint16_t)mirror_integer(result, row, TABLE_LAST_NUMBER),
        .primary_key = (uint32_t)mirror_integer(result, row, TABLE_PRIMARY_KEY),
    };
    bool is_logged = read_parts(in, &table);
    bool has_key = read_columns(in, &table, PQgetvalue(result, row, TABLE_KEY));

    if (!is_logged || table.column_count == 0) {
        tarn_builder_printf(&catalog->skipped, "%s is left out, as it %s.", table.sql_name,
                            is_logged ? "has no columns that are sent"
                                      : "has unlogged or foreign rows");
        tarn_builder_byte(&catalog->skipped, '\0');
        return;
    }
    name_columns(in, &table);
    table.is_watched = !identifies_rows(&table, has_key);
    table.activity = table.is_watched ? table.activity + in->counters_reset : 0;
    table.membership = (uint32_t)mirror_integer(
        result, row, table.is_watched ? TABLE_IN_INSERTS : TABLE_IN_ALL_CHANGES);
    catalog->tables.items[catalog->tables.count++] = table;
}

static tarn_status read_snapshot(reading *in, PGconn *pg, const char *begin, tarn_error *err)
{
    PGresult *result;

    TARN_TRY(mirror_run(pg, &result, err, "%s EXECUTE snapshot", begin));
    in->catalog->oldest_running = (uint64_t)mirror_integer(result, 0, SNAPSHOT_OLDEST);
    in->catalog->next_xid = (uint64_t)mirror_integer(result, 0, SNAPSHOT_NEXT);
    in->catalog->running = keep(in, result, 0, SNAPSHOT_RUNNING);
    in->counters_reset = (uint64_t)mirror_integer(result, 0, SNAPSHOT_COUNTERS_RESET);
    PQclear(result);
    return TARN_OK;
}

/* Appends their oids, with commas between. */
static tarn_status select_tables(const mirror_source *source, PGconn *pg, tarn_builder *oids,
                                 tarn_error *err)
{
    PGresult *result;
    size_t count = 0;

    TARN_TRY(mirror_run(pg, &result, err, "EXECUTE names"));
    for (int row = 0; row < PQntuples(result); row++)
        if (mirror_selects(source, PQgetvalue(result, row, NAME_SPACE),
                           PQgetvalue(result, row, NAME_TABLE)))
            tarn_builder_printf(oids, "%s%s", count++ ? "," : "",
                                PQgetvalue(result, row, NAME_OID));
    PQclear(result);
    if (count > MIRROR_MAX_TABLES)
        return tarn_fail(err, TARN_TOO_LARGE,
                         "the source has %zu tables, and one mirror takes %d: divide them with "
                         "--include and --name",
                         count, MIRROR_MAX_TABLES);
    return tarn_builder_check(oids, err);
}

tarn_status mirror_catalog_read(const mirror_source *source, PGconn *pg, mirror_catalog *catalog,
                                tarn_error *err)
{
    bool is_alone = PQtransactionStatus(pg) == PQTRANS_IDLE;
    reading in = {.source = source, .catalog = catalog};
    tarn_builder selected = {0};
    tarn_status status;

    mirror_catalog_free(catalog);
    TARN_TRY_DONE(
        read_snapshot(&in, pg, is_alone ? "BEGIN ISOLATION LEVEL REPEATABLE READ;" : "", err));
    TARN_TRY_DONE(select_tables(source, pg, &selected, err));
    const char *oids = tarn_builder_string(&selected);
    TARN_TRY_DONE(mirror_run(pg, &in.tables, err, "EXECUTE tables('{%s}', '%s', '%s')", oids,
                             source->slot, source->inserts_publication));
    TARN_TRY_DONE(mirror_run(pg, &in.parts.result, err, "EXECUTE parts('{%s}')", oids));
    TARN_TRY_DONE(mirror_run(pg, &in.columns.result, err, "EXECUTE columns('{%s}')", oids));
    if (is_alone)
        TARN_TRY_DONE(mirror_run(pg, NULL, err, "COMMIT"));

    catalog->tables.items =
        TARN_ARENA_NEW(&catalog->arena, mirror_table, (size_t)PQntuples(in.tables));
    for (int row = 0; catalog->tables.items && row < PQntuples(in.tables); row++)
        read_table(&in, row);
    if (!catalog->tables.items || in.lacks_memory || catalog->skipped.failed)
        status = tarn_fail_no_memory(err);
done:
    PQclear(in.tables);
    PQclear(in.parts.result);
    PQclear(in.columns.result);
    tarn_builder_free(&selected);
    return status;
}

void mirror_catalog_free(mirror_catalog *catalog)
{
    tarn_arena_free(&catalog->arena);
    tarn_builder_free(&catalog->skipped);
    *catalog = (mirror_catalog){0};
}

/* These take longer to plan than to run. */
tarn_status mirror_catalog_prepare(PGconn *pg, tarn_error *err)
{
    return mirror_run(pg, NULL, err, "SET plan_cache_mode = force_generic_plan; %s; %s; %s; %s; %s",
                      SNAPSHOT_SQL, NAMES_SQL, TABLES_SQL, PARTS_SQL, COLUMNS_SQL);
}

tarn_status mirror_catalog_probe(PGconn *pg, const mirror_tables *before, mirror_catalog *catalog,
                                 tarn_error *err)
{
    for (size_t i = 0; i < catalog->tables.count; i++) {
        mirror_table *table = &catalog->tables.items[i];
        const mirror_table *known = mirror_tables_find(before, table->oid);
        for (size_t j = 0; known && j < table->part_count; j++) {
            PGresult *result;
            if (mirror_table_part(known, table->parts[j].oid))
                continue;
            TARN_TRY(mirror_run(pg, &result, err, "SELECT pg_relation_size(%u) = 0",
                                table->parts[j].oid));
            table->parts[j].is_empty = mirror_is_true(result, 0, 0);
            PQclear(result);
        }
    }
    return TARN_OK;
}
