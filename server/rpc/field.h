/* Reaching a field of a protobuf-c message through its descriptor. */
#ifndef TARN_RPC_FIELD_H
#define TARN_RPC_FIELD_H

#include "common/wire/message.h"
#include <ctype.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#define TARN_FIELD_NAME_BYTES 128

static inline bool tarn_field_in_oneof(const ProtobufCFieldDescriptor *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

static inline size_t tarn_field_value_bytes(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static inline bool tarn_field_is_unsigned(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_FIXED32 ||
           field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_FIXED64;
}

/* read_version is readVersion. */
static inline const char *tarn_field_json_name(const ProtobufCFieldDescriptor *field,
                                               char name[TARN_FIELD_NAME_BYTES])
{
    size_t len = 0;

    for (const char *at = field->name; *at && len + 1 < TARN_FIELD_NAME_BYTES; at++) {
        if (*at != '_')
            name[len++] = (char)(at > field->name && at[-1] == '_' ? toupper(*at) : *at);
    }
    name[len] = '\0';
    return name;
}

#endif
