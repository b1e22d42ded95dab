/* Protobuf messages as the bodies of calls. */
#ifndef TARN_CONNECT_MESSAGE_H
#define TARN_CONNECT_MESSAGE_H

#include "common/base/arena.h"

#include <protobuf-c/protobuf-c.h>

#define TARN_MESSAGE_MAX_DEPTH 32

/*
 * What protobuf-c does not check: that each string is UTF-8 and has no NUL, at which it would be
 * cut short, and that nesting is bounded.
 */
TARN_CHECKED tarn_status tarn_message_check(const ProtobufCMessageDescriptor *type, tarn_bytes body,
                                            tarn_error *err);

void tarn_message_encode(const ProtobufCMessage *message, tarn_builder *out);

/* For a NULL from the arena that holds a message of this type. */
tarn_status tarn_message_fail_memory(const tarn_arena *arena,
                                     const ProtobufCMessageDescriptor *type, tarn_error *err);

#endif
