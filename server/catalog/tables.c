#include "server/catalog/tables.h"

#include "common/types/properties.h"
#include "server/catalog/names.h"
#include "server/catalog/new_table.h"
#include "server/catalog/schema_row.h"
#include "server/catalog/table_row.h"

#define ID_BY_NAME                                                                  \
    "(SELECT table_id FROM table_info WHERE name = $2::text AND dropped_at IS NULL" \
    " AND namespace_id = (SELECT namespace_id FROM namespace"                       \
    "  WHERE name = $1::text AND dropped_at IS NULL))"

static const tarn_pg_statement CREATE = {
    "create_table", "SELECT create_table($15::text, $16::text, $17::uuid, $18::text, $19::text,"
                    " $20::int4, jsonb_object($21::text[]), " TARN_SCHEMA_ROW("0", "0") ")"};
static const tarn_pg_statement BY_NAME = {"table_by_name",
                                          "SELECT t.* FROM (SELECT " ID_BY_NAME
                                          " OFFSET 0) n (id), table_at(id, NULL) t"};
static const tarn_pg_statement TOTALS = {
    "table_totals",
    "SELECT count(*), sum(row_count)::int8, sum(size_bytes)::int8 FROM ("
    " SELECT * FROM membership WHERE table_id = $1::int8 AND removed_version IS NULL UNION ALL"
    " SELECT * FROM membership WHERE table_id = $1::int8 AND removed_version > $2::int8"
    ") m WHERE added_version <= $2::int8"};
static const tarn_pg_statement LIST = {
    "list_tables",
    "SELECT t.table_id, n.name || '.' || t.name, h.version, h.committed_at, s.key, s.partition_by"
    " FROM namespace n, LATERAL (SELECT table_id, name FROM table_info"
    "  WHERE namespace_id = n.namespace_id AND dropped_at IS NULL"
    "   AND name > CASE n.name WHEN $2::text THEN $3::text ELSE '' END"
    "  ORDER BY name LIMIT $4::int8) t,"
    " LATERAL (SELECT * FROM table_head WHERE table_id = t.table_id LIMIT 1) h,"
    " LATERAL (SELECT key, partition_by FROM table_schema WHERE table_id = t.table_id"
    "  ORDER BY since_version DESC LIMIT 1) s"
    " WHERE n.dropped_at IS NULL AND n.name >= $2::text AND $1::text IN ('', n.name)"
    " ORDER BY n.name, t.name LIMIT $4::int8"};
static const tarn_pg_statement HAS_NAMESPACE = {
    "has_namespace", "SELECT FROM namespace WHERE name = $1::text AND dropped_at IS NULL"};
static const tarn_pg_statement SET_PROPERTIES = {
    "set_properties",
    "SELECT set_properties($1::int8, jsonb_object($2::text[]), $3::text[], $4::int4)"};
static const tarn_pg_statement DROP = {"drop_table", "SELECT drop_table($1::int8)"};

/* Checks them, and adds names and values by turns. */
static tarn_status list_properties(Tarn__V1__Pair *const *pairs, size_t count, tarn_pg_array *out,
                                   tarn_error *err)
{
    tarn_properties known = {0};

    if (count > TARN_PROPERTIES_MAX)
        return tarn_fail(err, TARN_TOO_LARGE, "a table has at most %d properties",
                         TARN_PROPERTIES_MAX);
    for (size_t i = 0; i < count; i++) {
        TARN_TRY(tarn_properties_set(&known, pairs[i]->name, pairs[i]->value, err));
        tarn_pg_array_add(out, tarn_pg_text(pairs[i]->name));
        tarn_pg_array_add(out, tarn_pg_text(pairs[i]->value));
    }
    return TARN_OK;
}

/* A fresh name directly under the warehouse, so that locations never nest (G3). */
static tarn_status choose_location(tarn_request *request, const char **out, tarn_error *err)
{
    char text[TARN_UUID_TEXT_BYTES];
    tarn_uuid name;

    TARN_TRY(tarn_uuid_new(&name, err));
    tarn_uuid_format(&name, text);
    *out = tarn_arena_printf(request->arena, "%s/%s", request->catalog->warehouse, text);
    return *out ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_status tarn_table_creation_queue(tarn_request *request,
                                      const Tarn__V1__CreateTableRequest *message, tarn_error *err)
{
    tarn_qualified_name name;
    tarn_pg_param request_id;
    tarn_definition definition;
    int32_t last_field_id = 0;
    const char *location = NULL;
    tarn_pg_array properties = {.type = TARN_PG_TEXT};

    TARN_TRY(tarn_name_split(request->arena, message->name, &name, err));
    TARN_TRY(tarn_request_id(request, message->request_id, &request_id, err));
    TARN_TRY(tarn_new_table_define(request->arena, message, &definition, &last_field_id, err));
    TARN_TRY(choose_location(request, &location, err));

    tarn_status status =
        list_properties(message->properties, message->n_properties, &properties, err);
    const tarn_pg_param more[] = {tarn_pg_text(name.namespace_name),
                                  tarn_pg_text(name.table),
                                  request_id,
                                  tarn_pg_text(request->principal),
                                  tarn_pg_text(location),
                                  tarn_pg_int4(TARN_TABLE_FORMAT),
                                  tarn_pg_array_param(&properties)};
    if (status == TARN_OK)
        status = tarn_schema_row_queue(request->session, &CREATE, &definition, last_field_id, more,
                                       TARN_COUNT(more), err);
    tarn_pg_array_free(&properties);
    return status;
}

static tarn_status reply_with_new_table(tarn_request *request, tarn_error *err)
{
    Tarn__V1__CreateTableResponse response = TARN__V1__CREATE_TABLE_RESPONSE__INIT;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    tarn_table_row table;

    if (tarn_pg_row_count(rows) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "the table was created, and is gone again");
    TARN_TRY(tarn_table_row_read(request->arena, rows, &table, err));
    response.table = &table.message;
    return tarn_request_reply(request, &response.base);
}

static tarn_status read_new_table(tarn_request *request, tarn_error *err)
{
    (void)err;
    int64_t id = tarn_pg_get_int(tarn_request_rows(request, 0), 0, 0);

    tarn_table_row_queue(request->session, id, TARN_LATEST_VERSION);
    return tarn_request_await(request, reply_with_new_table);
}

tarn_status tarn_serve_create_table(tarn_request *request, tarn_error *err)
{
    TARN_TRY(tarn_table_creation_queue(request, request->message, err));
    return tarn_request_await(request, read_new_table);
}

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

static tarn_status found_table(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__GetTableRequest *message = request->message;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    tarn_table_row *table = request->state = TARN_ARENA_NEW(request->arena, tarn_table_row, 1);

    if (!table)
        return tarn_fail_no_memory(err);
    if (*message->name && tarn_pg_row_count(rows) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "there is no table \"%s\"", message->name);
    TARN_TRY(tarn_table_row_require(request->arena, rows, message->table_id, table, err));
    if (!message->with_totals)
        return reply_with_table(request, err);
    TARN_PG_QUEUE(request->session, &TOTALS, tarn_pg_int8(table->message.id),
                  tarn_pg_int8(table->message.version));
    return tarn_request_await(request, reply_with_table);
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

static tarn_status read_strings(tarn_arena *arena, tarn_pg_items items, char ***out, size_t *count,
                                tarn_error *err)
{
    *count = items.count;
    *out = TARN_ARENA_NEW(arena, char *, *count);
    if (!*out)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < *count; i++) {
        tarn_bytes item = tarn_pg_next_bytes(&items);
        if (!((*out)[i] = tarn_arena_copy(arena, item.data, item.len)))
            return tarn_fail_no_memory(err);
    }
    return TARN_OK;
}

static tarn_status reply_with_list(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__ListTablesRequest *message = request->message;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    Tarn__V1__ListTablesResponse response = TARN__V1__LIST_TABLES_RESPONSE__INIT;
    size_t count = tarn_pg_row_count(rows);

    if (*message->namespace_name && tarn_pg_row_count(tarn_request_rows(request, 1)) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "there is no namespace \"%.300s\"",
                         message->namespace_name);
    response.n_tables = count;
    response.tables =
        tarn_wire_new_list(request->arena, &tarn__v1__table_summary__descriptor, count);
    if (!response.tables)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        Tarn__V1__TableSummary *table = response.tables[i];
        table->id = tarn_pg_get_int(rows, i, 0);
        table->name = tarn_pg_get_text(rows, i, 1);
        table->version = tarn_pg_get_int(rows, i, 2);
        table->updated_us = tarn_pg_get_time(rows, i, 3);
        TARN_TRY(read_strings(request->arena, tarn_pg_get_items(rows, i, 4), &table->key,
                              &table->n_key, err));
        TARN_TRY(read_strings(request->arena, tarn_pg_get_items(rows, i, 5), &table->partition_by,
                              &table->n_partition_by, err));
    }
    if (count == tarn_request_page_size(message->page_size))
        response.next_page_token = tarn_wire_binary(tarn_pg_get_bytes(rows, count - 1, 1));
    return tarn_request_reply(request, &response.base);
}

/* A page token is the last name listed. */
tarn_status tarn_serve_list_tables(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__ListTablesRequest *message = request->message;
    const char *token =
        tarn_arena_copy(request->arena, message->page_token.data, message->page_token.len);
    tarn_qualified_name after = {"", ""};

    if (!token)
        return tarn_fail_no_memory(err);
    if (*token && tarn_name_split(request->arena, token, &after, NULL) != TARN_OK)
        return tarn_fail(err, TARN_INVALID, "the page token is not one that ListTables gave");
    TARN_PG_QUEUE(request->session, &LIST, tarn_pg_text(message->namespace_name),
                  tarn_pg_text(after.namespace_name), tarn_pg_text(after.table),
                  tarn_pg_int8((int64_t)tarn_request_page_size(message->page_size)));
    TARN_PG_QUEUE(request->session, &HAS_NAMESPACE, tarn_pg_text(message->namespace_name));
    return tarn_request_await(request, reply_with_list);
}

tarn_status tarn_serve_set_properties(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__SetPropertiesRequest *message = request->message;
    tarn_pg_array set = {.type = TARN_PG_TEXT};
    tarn_pg_array unset = {.type = TARN_PG_TEXT};
    tarn_status status;

    TARN_TRY_DONE(list_properties(message->set, message->n_set, &set, err));
    for (size_t i = 0; i < message->n_unset; i++)
        tarn_pg_array_add(&unset, tarn_pg_text(message->unset[i]));
    TARN_PG_QUEUE(request->session, &SET_PROPERTIES, tarn_pg_int8(message->table_id),
                  tarn_pg_array_param(&set), tarn_pg_array_param(&unset),
                  tarn_pg_int4(TARN_PROPERTIES_MAX));
    status = tarn_request_await(request, tarn_request_reply_empty);
done:
    tarn_pg_array_free(&set);
    tarn_pg_array_free(&unset);
    return status;
}

tarn_status tarn_serve_drop_table(tarn_request *request, tarn_error *err)
{
    (void)err;
    const Tarn__V1__DropTableRequest *message = request->message;

    TARN_PG_QUEUE(request->session, &DROP, tarn_pg_int8(message->table_id));
    return tarn_request_await(request, tarn_request_reply_empty);
}
