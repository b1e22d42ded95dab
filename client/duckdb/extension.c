/* The functions that LOAD adds to DuckDB. */
#include "client/duckdb/function.h"
#include "common/base/arithmetic.h"

static tarn_status open_scan(const duck_request *request, const tarn_strings *columns,
                             tarn_scan **out, tarn_error *err)
{
    const duck_arguments *given = &request->arguments;
    tarn_scan_options options = {.columns = columns,
                                 .where = given->filter,
                                 .version = given->at.version,
                                 .tag = given->at.tag,
                                 .as_of = given->at.as_of};

    return tarn_scan_open(request->table, &options, out, err);
}

static tarn_status open_changes(const duck_request *request, const tarn_strings *columns,
                                tarn_scan **out, tarn_error *err)
{
    const duck_arguments *given = &request->arguments;
    tarn_changes_options options = {.since = given->since,
                                    .until = given->at.version,
                                    .raw = given->raw && *given->raw,
                                    .columns = columns,
                                    .where = given->filter};

    return tarn_changes_open(request->table, &options, out, err);
}

static tarn_status count_rows(const duck_request *request, struct ArrowArrayStream *out,
                              tarn_error *err)
{
    tarn_scan *scan = NULL;
    tarn_rows *rows = NULL;
    uint64_t count = 0;
    tarn_status status = TARN_OK;

    TARN_TRY(open_scan(request, NULL, &scan, err));
    TARN_TRY_DONE(tarn_scan_count(scan, &count, err));
    TARN_TRY_DONE(tarn_rows_new((tarn_pairs){&(tarn_pair){"count", "int64"}, 1}, &rows, err));
    TARN_TRY_DONE(tarn_rows_set_integer(rows, 0, (int64_t)count, err));
    TARN_TRY_DONE(tarn_rows_end_row(rows, err));
    status = tarn_rows_take(rows, 1, out, err);
done:
    tarn_rows_free(rows);
    tarn_scan_close(scan);
    return status;
}

static tarn_status list_tables(const duck_request *request, struct ArrowArrayStream *out,
                               tarn_error *err)
{
    return tarn_table_list(request->client, request->arguments.namespace_name, out, err);
}

static tarn_status list_history(const duck_request *request, struct ArrowArrayStream *out,
                                tarn_error *err)
{
    return tarn_table_history(request->table, 0, out, err);
}

static tarn_status list_files(const duck_request *request, struct ArrowArrayStream *out,
                              tarn_error *err)
{
    tarn_scan *scan = NULL;

    TARN_TRY(open_scan(request, NULL, &scan, err));
    tarn_status status = tarn_scan_files(scan, out, err);
    tarn_scan_close(scan);
    return status;
}

#define ROWS_OF_A_TABLE (DUCK_TABLE | DUCK_AT | DUCK_FILTER)

static const duck_function functions[] = {
    {"tarn_scan", ROWS_OF_A_TABLE, .scan = open_scan},
    {"tarn_changes", DUCK_TABLE | DUCK_RANGE | DUCK_FILTER, .scan = open_changes},
    /* For count(*), DuckDB asks a scan for its first column, and does not say why. */
    {"tarn_count", ROWS_OF_A_TABLE, .report = count_rows, .schema = "count int64"},
    {"tarn_files", ROWS_OF_A_TABLE, .report = list_files},
    {"tarn_history", DUCK_TABLE, .report = list_history},
    {"tarn_tables", DUCK_NAMESPACE, .report = list_tables},
};

DUCKDB_EXTENSION_ENTRYPOINT(duckdb_connection connection, duckdb_extension_info info,
                            struct duckdb_extension_access *access)
{
    tarn_error err;
    duck_session *session = duck_session_new();
    tarn_status status = session ? TARN_OK : tarn_fail_no_memory(&err);

    for (size_t i = 0; status == TARN_OK && i < TARN_COUNT(functions); i++)
        status = duck_function_register(connection, session, &functions[i], &err);
    duck_session_release(session);
    if (status != TARN_OK)
        access->set_error(info, err.message);
    return status == TARN_OK;
}
