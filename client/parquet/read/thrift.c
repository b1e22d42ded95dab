#include "client/parquet/read/thrift.h"

#define LONG_LIST 15
#define UUID_BYTES 16

/* A bool is in its header in a struct, and takes a byte in a list, where it is given this type. */
#define BOOL_ITEM TARN_THRIFT_I8

static void refuse(tarn_cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

static bool is_bool(tarn_thrift_type type)
{
    return type == TARN_THRIFT_TRUE || type == TARN_THRIFT_FALSE;
}

static tarn_thrift_value item_of(tarn_cursor *cursor, uint64_t nibble)
{
    tarn_thrift_type type = (tarn_thrift_type)(nibble & 15);
    return (tarn_thrift_value){.cursor = cursor, .type = is_bool(type) ? BOOL_ITEM : type};
}

tarn_thrift_value tarn_thrift_enter(tarn_thrift_value parent)
{
    if (parent.type != TARN_THRIFT_STRUCT)
        refuse(parent.cursor);
    return (tarn_thrift_value){.cursor = parent.cursor};
}

bool tarn_thrift_next(tarn_thrift_value *field)
{
    uint64_t header = tarn_cursor_uint(field->cursor, 1);

    field->type = (tarn_thrift_type)(header & 15);
    if (field->type == TARN_THRIFT_STOP)
        return false;
    int64_t id =
        header >> 4 ? field->id + (int64_t)(header >> 4) : tarn_cursor_zigzag(field->cursor);
    field->id = (int16_t)id;
    return !field->cursor->failed;
}

size_t tarn_thrift_list(tarn_thrift_value value, size_t min_item_bytes, tarn_thrift_value *item)
{
    uint64_t header = tarn_cursor_uint(value.cursor, 1);
    uint64_t count = header >> 4 == LONG_LIST ? tarn_cursor_varint(value.cursor) : header >> 4;

    *item = item_of(value.cursor, header);
    if ((value.type == TARN_THRIFT_LIST || value.type == TARN_THRIFT_SET) &&
        count <= value.cursor->left / min_item_bytes)
        return count;
    refuse(value.cursor);
    return 0;
}

bool tarn_thrift_read_bool(tarn_thrift_value value)
{
    if (value.type == BOOL_ITEM)
        return tarn_cursor_uint(value.cursor, 1) == TARN_THRIFT_TRUE;
    if (!is_bool(value.type))
        refuse(value.cursor);
    return value.type == TARN_THRIFT_TRUE;
}

int64_t tarn_thrift_read_i64(tarn_thrift_value value)
{
    if (value.type >= TARN_THRIFT_I16 && value.type <= TARN_THRIFT_I64)
        return tarn_cursor_zigzag(value.cursor);
    if (value.type != TARN_THRIFT_I8)
        refuse(value.cursor);
    return (int8_t)tarn_cursor_uint(value.cursor, 1);
}

int32_t tarn_thrift_read_i32(tarn_thrift_value value)
{
    return (int32_t)tarn_thrift_read_i64(value);
}

tarn_bytes tarn_thrift_read_binary(tarn_thrift_value value)
{
    if (value.type != TARN_THRIFT_BINARY)
        refuse(value.cursor);
    return tarn_cursor_take(value.cursor, tarn_cursor_varint(value.cursor));
}

int32_t tarn_thrift_read_choice(tarn_thrift_value value)
{
    int32_t choice = 0;

    TARN_THRIFT_FIELDS (field, value) {
        choice = field.id;
        tarn_thrift_skip(field);
    }
    return choice;
}

static void skip(tarn_thrift_value value, int depth);

static void skip_list(tarn_thrift_value value, int depth)
{
    tarn_thrift_value item;

    for (size_t left = tarn_thrift_list(value, 1, &item); left > 0 && !item.cursor->failed; left--)
        skip(item, depth);
}

static void skip_map(tarn_cursor *cursor, int depth)
{
    uint64_t left = tarn_cursor_varint(cursor);
    uint64_t types = left > 0 ? tarn_cursor_uint(cursor, 1) : 0;

    for (; left > 0 && !cursor->failed; left--) {
        skip(item_of(cursor, types >> 4), depth);
        skip(item_of(cursor, types), depth);
    }
}

static void skip(tarn_thrift_value value, int depth)
{
    switch (depth < TARN_THRIFT_MAX_DEPTH ? value.type : TARN_THRIFT_STOP) {
    case TARN_THRIFT_TRUE:
    case TARN_THRIFT_FALSE:
        break;
    case TARN_THRIFT_I8:
    case TARN_THRIFT_I16:
    case TARN_THRIFT_I32:
    case TARN_THRIFT_I64:
        tarn_thrift_read_i64(value);
        break;
    case TARN_THRIFT_DOUBLE:
        tarn_cursor_take(value.cursor, sizeof(double));
        break;
    case TARN_THRIFT_UUID:
        tarn_cursor_take(value.cursor, UUID_BYTES);
        break;
    case TARN_THRIFT_BINARY:
        tarn_thrift_read_binary(value);
        break;
    case TARN_THRIFT_LIST:
    case TARN_THRIFT_SET:
        skip_list(value, depth + 1);
        break;
    case TARN_THRIFT_MAP:
        skip_map(value.cursor, depth + 1);
        break;
    case TARN_THRIFT_STRUCT:
        TARN_THRIFT_FIELDS (field, value)
            skip(field, depth + 1);
        break;
    default:
        refuse(value.cursor);
    }
}

void tarn_thrift_skip(tarn_thrift_value value)
{
    skip(value, 0);
}
