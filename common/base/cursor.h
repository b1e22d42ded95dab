/* Reading untrusted bytes. A read past the end sets `failed`, which sticks, and gives zeros. */
#ifndef TARN_BASE_CURSOR_H
#define TARN_BASE_CURSOR_H

#include "common/base/bytes.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Tarn runs on little-endian machines");

typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} tarn_cursor;

static inline tarn_cursor tarn_cursor_over(tarn_bytes bytes)
{
    return (tarn_cursor){.at = bytes.data, .left = bytes.len};
}

/* The next len bytes, or an empty string on failure. */
static inline tarn_bytes tarn_cursor_take(tarn_cursor *cursor, size_t len)
{
    tarn_bytes taken = {cursor->at, 0};

    if (len > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
    } else if (len > 0) {
        taken.len = len;
        cursor->at += len;
        cursor->left -= len;
    }
    return taken;
}

/* A little-endian integer of 1 to 8 bytes. */
static inline uint64_t tarn_cursor_uint(tarn_cursor *cursor, size_t width)
{
    uint64_t value = 0;
    tarn_bytes taken = tarn_cursor_take(cursor, width);

    if (taken.len > 0)
        memcpy(&value, taken.data, width);
    return value;
}

/* Unsigned LEB128, as Thrift, Parquet and protobuf write it. */
static inline uint64_t tarn_cursor_varint(tarn_cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = tarn_cursor_uint(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

static inline int64_t tarn_cursor_zigzag(tarn_cursor *cursor)
{
    uint64_t value = tarn_cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* The writing side of the two above. */
static inline void tarn_builder_varint(tarn_builder *builder, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        tarn_builder_byte(builder, (uint8_t)(value | 0x80));
    tarn_builder_byte(builder, (uint8_t)value);
}

static inline void tarn_builder_zigzag(tarn_builder *builder, int64_t value)
{
    tarn_builder_varint(builder, ((uint64_t)value << 1) ^ (0 - ((uint64_t)value >> 63)));
}

#endif
