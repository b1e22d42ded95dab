#include "server/catalog/table_row.h"

#include "common/wire/message.h"

#include <inttypes.h>

static const tarn_pg_statement TABLE_AT = {"table_at",
                                           "SELECT * FROM table_at($1::int8, $2::int8)"};
enum {
    ID,
    NAME,
    DROPPED,
    REVISION,
    VERSION,
    LATEST_VERSION,
    UPDATED_AT,
    FORMAT,
    LOCATION_ID,
    LOCATION,
    SCHEMA_VERSION,
    DEFINITION,
    PROPERTIES,
    LAST_FIELD_ID,
    ADOPTION,
};

size_t tarn_table_row_queue(tarn_pg_session *session, int64_t table_id, int64_t version)
{
    return TARN_PG_QUEUE(session, &TABLE_AT, tarn_pg_int8(table_id),
                         version == TARN_LATEST_VERSION ? tarn_pg_null() : tarn_pg_int8(version));
}

/* The items are names and values by turns. */
static tarn_status read_properties(tarn_arena *arena, tarn_pg_items items, Tarn__V1__Table *table,
                                   tarn_error *err)
{
    table->n_properties = items.count / 2;
    table->properties = tarn_wire_new_list(arena, &tarn__v1__pair__descriptor, table->n_properties);
    if (!table->properties)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < table->n_properties; i++) {
        Tarn__V1__Pair *pair = table->properties[i];
        tarn_bytes name = tarn_pg_next_bytes(&items);
        tarn_bytes value = tarn_pg_next_bytes(&items);

        pair->name = tarn_arena_copy(arena, name.data, name.len);
        pair->value = tarn_arena_copy(arena, value.data, value.len);
        if (!pair->name || !pair->value)
            return tarn_fail_no_memory(err);
    }
    return TARN_OK;
}

tarn_status tarn_table_row_read(tarn_arena *arena, const tarn_pg_rows *rows, tarn_table_row *out,
                                tarn_error *err)
{
    tarn_table_row row = {
        .message = TARN__V1__TABLE__INIT,
        .dropped = tarn_pg_get_bool(rows, 0, DROPPED),
        .retained = !tarn_pg_is_null(rows, 0, UPDATED_AT),
        .latest_version = tarn_pg_get_int(rows, 0, LATEST_VERSION),
        .location_id = tarn_pg_get_int(rows, 0, LOCATION_ID),
        .schema_version = tarn_pg_get_int(rows, 0, SCHEMA_VERSION),
        .last_field_id = (int32_t)tarn_pg_get_int(rows, 0, LAST_FIELD_ID),
    };
    Tarn__V1__Table *table = &row.message;
    tarn_bytes adoption = tarn_pg_get_bytes(rows, 0, ADOPTION);

    table->id = tarn_pg_get_int(rows, 0, ID);
    table->version = tarn_pg_get_int(rows, 0, VERSION);
    table->updated_us = tarn_pg_get_time(rows, 0, UPDATED_AT);
    table->format = (uint32_t)tarn_pg_get_int(rows, 0, FORMAT);
    table->name = tarn_arena_string(arena, tarn_pg_get_text(rows, 0, NAME));
    table->location = tarn_arena_string(arena, tarn_pg_get_text(rows, 0, LOCATION));
    table->revision = tarn_pg_get_int(rows, 0, REVISION);
    table->adoption.data = tarn_arena_copy(arena, adoption.data, adoption.len);
    table->adoption.len = adoption.len;
    if (!table->name || !table->location || !table->adoption.data)
        return tarn_fail_no_memory(err);
    TARN_TRY(read_properties(arena, tarn_pg_get_items(rows, 0, PROPERTIES), table, err));
    TARN_TRY(tarn_wire_unpack(arena, &tarn__v1__definition__descriptor,
                              tarn_pg_get_bytes(rows, 0, DEFINITION), &table->definition, err));
    TARN_TRY(tarn_wire_table_decode(arena, table, &row.definition, err));
    *out = row;
    return TARN_OK;
}

tarn_status tarn_table_row_require(tarn_arena *arena, const tarn_pg_rows *rows, int64_t table_id,
                                   tarn_table_row *out, tarn_error *err)
{
    if (tarn_pg_row_count(rows) == 0)
        return tarn_fail_no_table(err, table_id);
    TARN_TRY(tarn_table_row_read(arena, rows, out, err));
    if (out->dropped)
        return tarn_fail_dropped_table(err, out);
    if (!out->retained) {
        tarn_fail_no_version(err, out->message.version, out->latest_version);
        tarn_error_prefix(err, "%s", out->message.name);
        return TARN_NOT_FOUND;
    }
    return TARN_OK;
}

tarn_status tarn_fail_no_table(tarn_error *err, int64_t table_id)
{
    return tarn_fail(err, TARN_NOT_FOUND,
                     "there is no table with id %" PRId64 "; it may have been dropped", table_id);
}

tarn_status tarn_fail_dropped_table(tarn_error *err, const tarn_table_row *table)
{
    return tarn_fail(err, TARN_NOT_FOUND, "the table %s (id %" PRId64 ") was dropped",
                     table->message.name, table->message.id);
}

tarn_status tarn_fail_no_version(tarn_error *err, int64_t version, int64_t latest_version)
{
    if (version >= 0 && version <= latest_version)
        return tarn_fail(err, TARN_NOT_FOUND, "version %" PRId64 " has expired", version);
    return tarn_fail(err, TARN_NOT_FOUND, "there is no version %" PRId64 ": the latest is %" PRId64,
                     version, latest_version);
}
