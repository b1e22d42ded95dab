#include "common/connect/message.h"

#include "common/base/arithmetic.h"
#include "common/base/cursor.h"
#include "common/base/utf8.h"

static tarn_status fail_malformed(const ProtobufCMessageDescriptor *type, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "the body is not a valid %s", type->name);
}

/* The contents of a length-prefixed value; nothing for the other kinds. */
static tarn_bytes take_value(tarn_cursor *cursor, uint64_t wire_type)
{
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return tarn_cursor_take(cursor, tarn_cursor_varint(cursor));
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        tarn_cursor_varint(cursor);
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        tarn_cursor_take(cursor, 8);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        tarn_cursor_take(cursor, 4);
        break;
    default:
        cursor->failed = true;
    }
    return (tarn_bytes){0};
}

static bool is_text(tarn_bytes value)
{
    return tarn_utf8_valid_prefix(value.data, value.len) == value.len &&
           !memchr(value.data, 0, value.len);
}

static tarn_status check(const ProtobufCMessageDescriptor *type, tarn_bytes body, int depth,
                         tarn_error *err)
{
    tarn_cursor cursor = tarn_cursor_over(body);

    if (depth > TARN_MESSAGE_MAX_DEPTH)
        return tarn_fail(err, TARN_TOO_LARGE, "messages nest over %d deep", TARN_MESSAGE_MAX_DEPTH);
    while (cursor.left > 0) {
        uint64_t tag = tarn_cursor_varint(&cursor);
        tarn_bytes value = take_value(&cursor, tag & 7);
        if (cursor.failed || tag > UINT32_MAX)
            return fail_malformed(type, err);
        if (value.len == 0)
            continue;

        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> 3));
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            TARN_TRY(check(field->descriptor, value, depth + 1, err));
        if (field && field->type == PROTOBUF_C_TYPE_STRING && !is_text(value))
            return tarn_fail(err, TARN_INVALID, "%s.%s must be UTF-8 text with no NUL",
                             type->short_name, field->name);
    }
    return TARN_OK;
}

tarn_status tarn_message_check(const ProtobufCMessageDescriptor *type, tarn_bytes body,
                               tarn_error *err)
{
    return check(type, body, 1, err);
}

void tarn_message_encode(const ProtobufCMessage *message, tarn_builder *out)
{
    uint8_t *room = tarn_builder_reserve(out, protobuf_c_message_get_packed_size(message));

    if (room)
        out->len += protobuf_c_message_pack(message, room);
}

tarn_status tarn_message_fail_memory(const tarn_arena *arena,
                                     const ProtobufCMessageDescriptor *type, tarn_error *err)
{
    if (!arena->exhausted)
        return tarn_fail_no_memory(err);
    return tarn_fail(err, TARN_TOO_LARGE, "the %s needs over %zu MiB of memory; send less at once",
                     type->short_name, arena->limit_bytes / TARN_MIB);
}
