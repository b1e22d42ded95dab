/* Protobuf's JSON mapping for proto3, driven by the descriptors. No maps or well-known types. */
#ifndef TARN_RPC_JSON_H
#define TARN_RPC_JSON_H

#include "common/base/arena.h"

#include <protobuf-c/protobuf-c.h>

/*
 * Accepts fields by either name, numbers in strings, enums by name or number, and both base64
 * alphabets. An unknown field is an error: a misspelt condition must not pass for an absent one.
 */
TARN_CHECKED tarn_status tarn_json_decode(tarn_arena *arena, const ProtobufCMessageDescriptor *type,
                                          tarn_bytes text, ProtobufCMessage **out, tarn_error *err);

/* Appends the canonical form: camelCase names, 64-bit integers as strings, defaults left out. */
TARN_CHECKED tarn_status tarn_json_encode(const ProtobufCMessage *message, tarn_builder *out,
                                          tarn_error *err);

#endif
