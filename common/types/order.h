/*
 * Order bytes: values spelled so that comparing the bytes compares the values. They are stored,
 * in bounds and partitions, and hashed into buckets, so they never change (docs/format.md).
 *
 *   bool, integers, dates, times, durations   8 bytes: int64, big-endian, sign bit flipped
 *   uint64                                    8 bytes, big-endian
 *   floats                                    8 bytes: as float64; -0.0 as 0.0, one NaN, last
 *   decimal                                   16 bytes: unscaled, big-endian, sign bit flipped
 *   text, binary, fixed binary, UUID          the bytes themselves
 *
 * Where something follows text or binary, it is delimited: 00 becomes 00 FF, and 00 00 ends it.
 * A key is its columns' order bytes, joined, all but the last delimited. A partition is, for each
 * part, 00 for NULL or else 01 and the delimited order bytes.
 */
#ifndef TARN_TYPES_ORDER_H
#define TARN_TYPES_ORDER_H

#include "common/base/cursor.h"
#include "common/types/value.h"

#define TARN_ORDER_NULL 0x00
#define TARN_ORDER_PRESENT 0x01

/* The bytes that each value takes, or 0 if that varies. */
size_t tarn_order_width(const tarn_type *type);

/* The 8-byte forms as numbers, which compare as the bytes do; and the same stored big-endian. */
static inline uint64_t tarn_order_of_int64(int64_t value)
{
    return (uint64_t)value ^ (uint64_t)1 << 63;
}

static inline uint64_t tarn_order_of_real(double value)
{
    uint64_t bits = 0x7ff8000000000000U;

    value += 0.0;
    if (!__builtin_isnan(value))
        memcpy(&bits, &value, sizeof bits);
    return bits ^ ((0 - (bits >> 63)) | (uint64_t)1 << 63);
}

static inline void tarn_order_store_word(uint64_t word, uint8_t *out)
{
    word = __builtin_bswap64(word);
    memcpy(out, &word, sizeof word);
}

#define TARN_ORDER_NUMBER_MAX_BYTES 16

/* Undelimited, with no allocation: the result is in `room`, or is the value's own bytes. */
tarn_bytes tarn_order_encode(const tarn_type *type, const tarn_value *value,
                             uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES]);
/* The reverse, which checks nothing. A number must have tarn_order_width() bytes. */
tarn_value tarn_order_decode(const tarn_type *type, tarn_bytes bytes);

/* The value is not null. `delimited` matters only where the width varies. */
void tarn_order_append(const tarn_type *type, const tarn_value *value, bool delimited,
                       tarn_builder *out);
/* TARN_INVALID if the bytes are not a value of the type. Bytes point into the input or the arena.
 */
TARN_CHECKED tarn_status tarn_order_read(tarn_arena *arena, const tarn_type *type,
                                         tarn_cursor *cursor, bool delimited, tarn_value *out,
                                         tarn_error *err);

/* The steps of that read. Delimited bytes come still escaped, and unescaping never adds to them. */
tarn_bytes tarn_order_take_delimited(tarn_cursor *cursor);
tarn_bytes tarn_order_unescape(tarn_bytes escaped, uint8_t *room);
bool tarn_order_is_value(const tarn_type *type, tarn_bytes bytes);

/* The high half of the key's XXH3-64, times the count, over 2^32. Inline in bucket.h. */
uint32_t tarn_order_bucket(tarn_bytes key, uint32_t bucket_count);

/* What is known of one column in some rows. {0} claims nothing. */
typedef struct {
    bool no_nulls;
    bool only_nulls;
    bool has_lower;
    bool has_upper;
    bool may_hide_nan; /* NaN may be present though `upper` is lower, as in Parquet's statistics */
    tarn_bytes lower;  /* order bytes, inclusive, and not always a value that occurs */
    tarn_bytes upper;
} tarn_bounds;

/*
 * Shorten a bound on text or binary to about max_len bytes so that it still holds; text stays
 * valid UTF-8. The upper one appends to `out`, and returns false if there is no such bound.
 */
tarn_bytes tarn_order_shorten_lower(tarn_bytes lower, size_t max_len, bool is_text);
bool tarn_order_shorten_upper(tarn_bytes upper, size_t max_len, bool is_text, tarn_builder *out);

#endif
