/* Protobuf messages in arenas. */
#ifndef TARN_WIRE_MESSAGE_H
#define TARN_WIRE_MESSAGE_H

#include "common/base/arena.h"

#include <protobuf-c/protobuf-c.h>

static inline tarn_bytes tarn_wire_bytes(ProtobufCBinaryData data)
{
    return (tarn_bytes){data.data, data.len};
}

/* For a message that is only read or packed. */
static inline ProtobufCBinaryData tarn_wire_binary(tarn_bytes bytes)
{
    return (ProtobufCBinaryData){.len = bytes.len, .data = (uint8_t *)bytes.data};
}

/* The value, or for a repeated field the pointer to its values. */
static inline void *tarn_field_member(const ProtobufCMessage *message,
                                      const ProtobufCFieldDescriptor *field)
{
    return (char *)message + field->offset;
}

/* A repeated field's size_t count, or a oneof's uint32_t case. */
static inline void *tarn_field_quantifier(const ProtobufCMessage *message,
                                          const ProtobufCFieldDescriptor *field)
{
    return (char *)message + field->quantifier_offset;
}

/* By its name, as in `created_us`. */
static inline bool tarn_field_is_time(const ProtobufCFieldDescriptor *field)
{
    const char *last_word = strrchr(field->name, '_');

    return last_word && strcmp(last_word, "_us") == 0;
}

/* An initialized message, or NULL. */
void *tarn_wire_new(tarn_arena *arena, const ProtobufCMessageDescriptor *type);
/* A repeated field: an array of pointers to `count` initialized messages, or NULL. */
void *tarn_wire_new_list(tarn_arena *arena, const ProtobufCMessageDescriptor *type, size_t count);

TARN_CHECKED tarn_status tarn_wire_pack(tarn_arena *arena, const ProtobufCMessage *message,
                                        tarn_bytes *out, tarn_error *err);
/* `out` is the address of a pointer to the type. The message lives until the arena is freed. */
TARN_CHECKED tarn_status tarn_wire_unpack(tarn_arena *arena, const ProtobufCMessageDescriptor *type,
                                          tarn_bytes packed, void *out, tarn_error *err);

#endif
