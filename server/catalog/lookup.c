#include "server/catalog/lookup.h"

#include "common/base/clock.h"
#include "common/types/past.h"
#include "common/types/time_text.h"
#include "server/catalog/names.h"
#include "server/catalog/table_row.h"

#include <inttypes.h>

#define ID_BY_NAME                                                                  \
    "(SELECT table_id FROM table_info WHERE name = $2::text AND dropped_at IS NULL" \
    " AND namespace_id = (SELECT namespace_id FROM namespace"                       \
    "  WHERE name = $1::text AND dropped_at IS NULL))"

static const tarn_pg_statement BY_NAME = {"table_by_name",
                                          "SELECT t.* FROM (SELECT " ID_BY_NAME
                                          " OFFSET 0) n (id), table_at(id, NULL) t"};
static const tarn_pg_statement TOTALS = {
    "table_totals",
    "SELECT count(*), sum(row_count)::int8, sum(size_bytes)::int8 FROM ("
    " SELECT * FROM membership WHERE table_id = $1::int8 AND removed_version IS NULL UNION ALL"
    " SELECT * FROM membership WHERE table_id = $1::int8 AND removed_version > $2::int8"
    ") m WHERE added_version <= $2::int8"};
static const tarn_pg_statement WAS_DROPPED = {
    "table_was_dropped",
    "SELECT FROM dropped_tables WHERE table_name = $1::text || '.' || $2::text LIMIT 1"};
static const tarn_pg_statement BY_TAG = {
    "version_by_tag", "SELECT version FROM tag WHERE table_id = $1::int8 AND name = $2::text"};
static const tarn_pg_statement BY_TIME = {"version_by_time",
                                          "SELECT * FROM version_as_of($1::int8, $2::timestamptz)"};
enum {
    FOUND_VERSION,
    OLDEST_VERSION,
    OLDEST_TIME
};

static tarn_status reply_with_table(tarn_request *request, tarn_error *err)
{
    (void)err;
    const Tarn__V1__GetTableRequest *message = request->message;
    tarn_table_row *table = request->state;
    Tarn__V1__GetTableResponse response = TARN__V1__GET_TABLE_RESPONSE__INIT;
    Tarn__V1__Totals totals = TARN__V1__TOTALS__INIT;

    response.table = &table->message;
    if (message->with_totals) {
        const tarn_pg_rows *rows = tarn_request_rows(request, 0);
        totals.files = tarn_pg_get_int(rows, 0, 0);
        totals.rows = tarn_pg_get_int(rows, 0, 1);
        totals.bytes = tarn_pg_get_int(rows, 0, 2);
        response.totals = &totals;
    }
    return tarn_request_reply(request, &response.base);
}

static tarn_status count_and_reply(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    const tarn_table_row *table = request->state;

    if (!message->with_totals)
        return reply_with_table(request, err);
    TARN_PG_QUEUE(request->session, &TOTALS, tarn_pg_int8(table->message.id),
                  tarn_pg_int8(table->message.version));
    return tarn_request_await(request, reply_with_table);
}

static tarn_status found_version(tarn_request *request, tarn_error *err)
{
    tarn_table_row *table = request->state;

    TARN_TRY(tarn_table_row_require(request->arena, tarn_request_rows(request, 0),
                                    table->message.id, table, err));
    return count_and_reply(request, err);
}

static tarn_status go_to_version(tarn_request *request, int64_t version, tarn_error *err)
{
    const tarn_table_row *table = request->state;

    if (version < 0)
        return tarn_fail(err, TARN_INVALID, "a version cannot be negative");
    tarn_table_row_queue(request->session, table->message.id, version);
    return tarn_request_await(request, found_version);
}

static tarn_status found_tag(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    const tarn_table_row *table = request->state;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);

    if (tarn_pg_row_count(rows) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "%s has no tag \"%.300s\"", table->message.name,
                         message->tag);
    return go_to_version(request, tarn_pg_get_int(rows, 0, 0), err);
}

static tarn_status found_time(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    const tarn_table_row *table = request->state;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    int64_t oldest = tarn_pg_get_int(rows, 0, OLDEST_VERSION);
    char since[TARN_TIME_TEXT_BYTES + 1] = "";

    if (!tarn_pg_is_null(rows, 0, FOUND_VERSION))
        return go_to_version(request, tarn_pg_get_int(rows, 0, FOUND_VERSION), err);
    if (tarn_pg_is_null(rows, 0, OLDEST_TIME))
        return tarn_fail_dropped_table(err, table);
    tarn_format_timestamp(tarn_pg_get_time(rows, 0, OLDEST_TIME), TARN_UNIT_MICRO, true, since);
    if (oldest == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "%s did not exist as of \"%s\": it was created at %s",
                         table->message.name, message->as_of, since);
    return tarn_fail(err, TARN_NOT_FOUND,
                     "the history of %s as of \"%s\" has expired: it now begins with version "
                     "%" PRId64 ", at %s",
                     table->message.name, message->as_of, oldest, since);
}

static tarn_status fail_missing(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    bool was_dropped = tarn_pg_row_count(tarn_request_rows(request, 0)) > 0;

    return tarn_fail(err, TARN_NOT_FOUND, "there is no table \"%s\"%s", message->name,
                     was_dropped ? ": it was dropped, and undrop brings it back" : "");
}

static tarn_status look_among_dropped(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    tarn_qualified_name name;

    TARN_TRY(tarn_name_split(request->arena, message->name, &name, err));
    TARN_PG_QUEUE(request->session, &WAS_DROPPED, tarn_pg_text(name.namespace_name),
                  tarn_pg_text(name.table));
    return tarn_request_await(request, fail_missing);
}

static tarn_status found_table(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    tarn_table_row *table = request->state = TARN_ARENA_NEW(request->arena, tarn_table_row, 1);
    int64_t us = 0;

    if (!table)
        return tarn_fail_no_memory(err);
    if (*message->name && tarn_pg_row_count(rows) == 0)
        return look_among_dropped(request, err);
    TARN_TRY(tarn_table_row_require(request->arena, rows, message->table_id, table, err));

    tarn_pg_param id = tarn_pg_int8(table->message.id);
    switch (message->at_case) {
    case TARN__V1__GET_TABLE_REQUEST__AT_VERSION:
        return go_to_version(request, message->version, err);
    case TARN__V1__GET_TABLE_REQUEST__AT_TAG:
        TARN_PG_QUEUE(request->session, &BY_TAG, id, tarn_pg_text(message->tag));
        return tarn_request_await(request, found_tag);
    case TARN__V1__GET_TABLE_REQUEST__AT_AS_OF:
        TARN_TRY(tarn_parse_past(message->as_of, tarn_clock_wall_us(), &us, err));
        TARN_PG_QUEUE(request->session, &BY_TIME, id, tarn_pg_time(us));
        return tarn_request_await(request, found_time);
    default:
        return count_and_reply(request, err);
    }
}

tarn_status tarn_serve_get_table(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    tarn_qualified_name name;

    if (message->table_id != 0 && *message->name)
        return tarn_fail(err, TARN_INVALID, "give a table's name or its id, not both");
    if (message->table_id != 0) {
        tarn_table_row_queue(request->session, message->table_id, TARN_LATEST_VERSION);
    } else {
        TARN_TRY(tarn_name_split(request->arena, message->name, &name, err));
        TARN_PG_QUEUE(request->session, &BY_NAME, tarn_pg_text(name.namespace_name),
                      tarn_pg_text(name.table));
    }
    return tarn_request_await(request, found_table);
}
