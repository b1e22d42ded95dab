#include "client/parquet/read/arrow_hints.h"

#include "client/parquet/arrow_ipc.h"
#include "common/base/cursor.h"

#include <openssl/evp.h>
#include <stdlib.h>

#define MAX_ZONE_BYTES 256

/* Slots of the tables in Arrow's Message.fbs and Schema.fbs. */
enum {
    MESSAGE_HEADER = 2,
    SCHEMA_FIELDS = 1,
    TIMESTAMP_ZONE = 1,
    UNIT = 0, /* of a date, a time, a timestamp or a duration */
    FIXED_LIST_SIZE = 0,
};

/* Places in it are offsets, and 0 stands for one that is absent. */
typedef struct {
    tarn_bytes bytes;
    bool failed;
    tarn_arena *arena;
} flatbuffer;

static tarn_bytes bytes_at(flatbuffer *buffer, size_t at, size_t len)
{
    tarn_cursor cursor = tarn_cursor_over(buffer->bytes);

    tarn_cursor_take(&cursor, at);
    tarn_bytes taken = tarn_cursor_take(&cursor, len);
    buffer->failed |= cursor.failed;
    return taken;
}

static size_t number_at(flatbuffer *buffer, size_t at, size_t width)
{
    tarn_cursor cursor = tarn_cursor_over(bytes_at(buffer, at, width));
    return tarn_cursor_uint(&cursor, width);
}

static size_t follow(flatbuffer *buffer, size_t at)
{
    return at + number_at(buffer, at, 4);
}

static size_t find_slot(flatbuffer *buffer, size_t table, size_t slot)
{
    if (table == 0)
        return 0;
    size_t vtable = table - (size_t)(int32_t)number_at(buffer, table, 4);
    size_t entry = 4 + 2 * slot;
    size_t offset = entry < number_at(buffer, vtable, 2) ? number_at(buffer, vtable + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static size_t scalar_slot(flatbuffer *buffer, size_t table, size_t slot, size_t width,
                          size_t absent)
{
    size_t at = find_slot(buffer, table, slot);
    return at ? number_at(buffer, at, width) : absent;
}

/* A table, a vector or a string. */
static size_t object_slot(flatbuffer *buffer, size_t table, size_t slot)
{
    size_t at = find_slot(buffer, table, slot);
    return at ? follow(buffer, at) : 0;
}

static tarn_status restore_zone(flatbuffer *buffer, size_t timestamp, tarn_type *type,
                                tarn_error *err)
{
    size_t at = object_slot(buffer, timestamp, TIMESTAMP_ZONE);
    tarn_bytes zone = bytes_at(buffer, at + 4, at ? number_at(buffer, at, 4) : 0);

    if (zone.len == 0 || zone.len > MAX_ZONE_BYTES)
        return TARN_OK;
    type->zone = tarn_arena_copy(buffer->arena, zone.data, zone.len);
    return type->zone ? TARN_OK : tarn_fail_no_memory(err);
}

/* Parquet has no seconds, and writers store them as milliseconds. */
static void restore_seconds(size_t unit, tarn_kind kind, tarn_type *type)
{
    if (type->kind == kind && type->unit == TARN_UNIT_MILLI && unit == TARN_UNIT_SECOND)
        type->unit = TARN_UNIT_SECOND;
}

static tarn_status apply_fields(flatbuffer *buffer, size_t fields, tarn_type *parent,
                                tarn_error *err);

static tarn_status apply_field(flatbuffer *buffer, size_t field, tarn_type *type, tarn_error *err)
{
    size_t hint = object_slot(buffer, field, ARROW_FIELD_TYPE);
    size_t number = 0;

    switch (scalar_slot(buffer, field, ARROW_FIELD_TYPE_TAG, 1, 0)) {
    case ARROW_DATE:
        if (type->kind == TARN_TYPE_DATE && scalar_slot(buffer, hint, UNIT, 2, 1) != 0)
            type->layout = TARN_LAYOUT_LARGE;
        break;
    case ARROW_TIME:
        restore_seconds(scalar_slot(buffer, hint, UNIT, 2, TARN_UNIT_MILLI), TARN_TYPE_TIME, type);
        break;
    case ARROW_TIMESTAMP:
        restore_seconds(scalar_slot(buffer, hint, UNIT, 2, TARN_UNIT_SECOND), TARN_TYPE_TIMESTAMP,
                        type);
        return type->zone ? restore_zone(buffer, hint, type, err) : TARN_OK;
    case ARROW_DURATION:
        number = scalar_slot(buffer, hint, UNIT, 2, TARN_UNIT_MILLI);
        if (type->kind == TARN_TYPE_INT64 && number <= TARN_UNIT_NANO)
            *type = (tarn_type){.kind = TARN_TYPE_DURATION, .unit = (tarn_unit)number};
        break;
    case ARROW_FIXED_LIST:
        number = scalar_slot(buffer, hint, FIXED_LIST_SIZE, 4, 0);
        if (type->kind == TARN_TYPE_LIST && number > 0 && number <= INT32_MAX) {
            type->kind = TARN_TYPE_FIXED_LIST;
            type->size = number;
        }
        break;
    case ARROW_LARGE_BINARY:
    case ARROW_LARGE_STRING:
    case ARROW_LARGE_LIST:
    case ARROW_LARGE_LIST_VIEW:
        if (tarn_type_is_bytes(type) || type->kind == TARN_TYPE_LIST)
            type->layout = TARN_LAYOUT_LARGE;
        break;
    case ARROW_BINARY_VIEW:
    case ARROW_STRING_VIEW:
        if (tarn_type_is_bytes(type))
            type->layout = TARN_LAYOUT_VIEW;
        break;
    default:
        break;
    }
    return apply_fields(buffer, object_slot(buffer, field, ARROW_FIELD_CHILDREN), type, err);
}

/* The Parquet schema drives the walk, so a flatbuffer with cycles cannot prolong it. */
static tarn_status apply_fields(flatbuffer *buffer, size_t fields, tarn_type *parent,
                                tarn_error *err)
{
    if (fields == 0 || number_at(buffer, fields, 4) != parent->child_count)
        return TARN_OK;
    for (size_t i = 0; i < parent->child_count; i++)
        TARN_TRY(apply_field(buffer, follow(buffer, fields + 4 + 4 * i), &parent->children[i].type,
                             err));
    return TARN_OK;
}

tarn_status tarn_arrow_hints_apply(tarn_arena *arena, tarn_bytes base64, tarn_schema *schema,
                                   tarn_error *err)
{
    if (base64.len == 0)
        return TARN_OK;
    uint8_t *message = malloc(base64.len);
    if (!message)
        return tarn_fail_no_memory(err);

    int len = EVP_DecodeBlock(message, base64.data, (int)base64.len);
    flatbuffer buffer = {.bytes = {message, len > 0 ? (size_t)len : 0}, .arena = arena};
    size_t root = follow(&buffer, number_at(&buffer, 0, 4) == ARROW_CONTINUATION_MARK ? 8 : 4);
    size_t fields = object_slot(&buffer, object_slot(&buffer, root, MESSAGE_HEADER), SCHEMA_FIELDS);
    tarn_status status = apply_fields(&buffer, fields, schema, err);

    free(message);
    if (status == TARN_OK && buffer.failed)
        return tarn_fail(err, TARN_CORRUPT, "the ARROW:schema metadata is damaged");
    return status;
}
