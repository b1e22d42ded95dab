#include "client/parquet/write/extremes.h"

#include <math.h>

static void set_extreme(tarn_extreme *extreme, const void *data, size_t len)
{
    memcpy(extreme->data, data, len);
    extreme->len = (uint8_t)len;
}

/* Flipping the sign bit of unsigned values lets one signed loop serve both. */
#define DEFINE_FIND_INTEGERS(bits)                                                               \
    TARN_VECTORIZED static void find_int##bits(const tarn_page_values *values, bool is_unsigned, \
                                               tarn_extremes *out)                               \
    {                                                                                            \
        const int##bits##_t *in = (const int##bits##_t *)values->data.data;                      \
        int##bits##_t flip = is_unsigned ? INT##bits##_MIN : 0;                                  \
        int##bits##_t min = INT##bits##_MAX;                                                     \
        int##bits##_t max = INT##bits##_MIN;                                                     \
                                                                                                 \
        for (size_t i = 0; i < values->count; i++) {                                             \
            int##bits##_t value = in[i] ^ flip;                                                  \
            min = TARN_MIN(min, value);                                                          \
            max = TARN_MAX(max, value);                                                          \
        }                                                                                        \
        min ^= flip;                                                                             \
        max ^= flip;                                                                             \
        set_extreme(&out->min, &min, sizeof min);                                                \
        set_extreme(&out->max, &max, sizeof max);                                                \
    }

DEFINE_FIND_INTEGERS(8)
DEFINE_FIND_INTEGERS(32)
DEFINE_FIND_INTEGERS(64)

/*
 * Floats compare as integers once the negative ones have their other bits flipped, which leaves
 * NaNs at both ends. So they are looked for only after a first pass has found one. The format asks
 * that a zero be -0.0 as a minimum and +0.0 as a maximum.
 */
#define DEFINE_FIND_FLOATS(bits, infinity)                                       \
    TARN_VECTORIZED static void find_float##bits(const tarn_page_values *values, \
                                                 tarn_extremes *out)             \
    {                                                                            \
        typedef int##bits##_t word;                                              \
        const word *in = (const word *)values->data.data;                        \
        const word magnitude = INT##bits##_MAX;                                  \
        word min = magnitude;                                                    \
        word max = (word)~magnitude;                                             \
                                                                                 \
        for (size_t i = 0; i < values->count; i++) {                             \
            word key = (word)(in[i] ^ (in[i] >> ((bits)-1) & magnitude));        \
            min = TARN_MIN(min, key);                                            \
            max = TARN_MAX(max, key);                                            \
        }                                                                        \
        out->has_nan = max > (infinity) || min < ~(infinity);                    \
        if (out->has_nan) {                                                      \
            min = magnitude;                                                     \
            max = (word)~magnitude;                                              \
        }                                                                        \
        for (size_t i = 0; out->has_nan && i < values->count; i++) {             \
            word key = (word)(in[i] ^ (in[i] >> ((bits)-1) & magnitude));        \
            if ((in[i] & magnitude) <= (infinity)) {                             \
                min = TARN_MIN(min, key);                                        \
                max = TARN_MAX(max, key);                                        \
            }                                                                    \
        }                                                                        \
        out->has_min = out->has_max = min <= max;                                \
        min = (word)(min == 0 ? ~magnitude : min < 0 ? min ^ magnitude : min);   \
        max = (word)(max == -1 ? 0 : max < 0 ? max ^ magnitude : max);           \
        set_extreme(&out->min, &min, sizeof min);                                \
        set_extreme(&out->max, &max, sizeof max);                                \
    }

DEFINE_FIND_FLOATS(16, 0x7c00)
DEFINE_FIND_FLOATS(32, 0x7f800000)
DEFINE_FIND_FLOATS(64, 0x7ff0000000000000)

/* How many bytes all of the values begin with, as URLs, padded numbers and sorted keys do. */
static size_t shared_prefix(const tarn_page_values *values)
{
    tarn_bytes first = tarn_page_values_at(values, 0);
    size_t shared = first.len;

    for (size_t i = 1; i < values->count && shared > 0; i++) {
        tarn_bytes value = tarn_page_values_at(values, i);
        shared = TARN_MIN(shared, value.len);
        for (size_t at = 0; at < shared; at += sizeof(uint64_t)) {
            uint64_t differences =
                tarn_load_word(first.data + at) ^ tarn_load_word(value.data + at);
            if (differences && at + (size_t)__builtin_ctzll(differences) / 8 < shared)
                shared = at + (size_t)__builtin_ctzll(differences) / 8;
        }
    }
    return shared;
}

/* The eight bytes after the first `skip` as a number, which settles most comparisons. */
TARN_ALWAYS_INLINE uint64_t leading_key(tarn_bytes value, size_t skip, uint64_t flip)
{
    static const uint64_t ones[2] = {UINT64_MAX};
    size_t len = TARN_MIN(value.len - skip, sizeof *ones);
    uint64_t mask = tarn_load_word((const uint8_t *)ones + sizeof *ones - len);

    return __builtin_bswap64(tarn_load_word(value.data + skip) & mask) ^ flip;
}

static void find_bytes(const tarn_page_values *values, bool is_signed, tarn_bytes *min_out,
                       tarn_bytes *max_out)
{
    const tarn_page_values in = *values;
    tarn_bytes min = tarn_page_values_at(&in, 0);
    tarn_bytes max = min;
    size_t skip = shared_prefix(values);
    uint64_t flip = (uint64_t)(is_signed && skip == 0) << 63;
    uint64_t min_key = leading_key(min, skip, flip);
    uint64_t max_key = min_key;

    for (size_t i = 1; i < in.count; i++) {
        tarn_bytes value = tarn_page_values_at(&in, i);
        uint64_t key = leading_key(value, skip, flip);
        if (__builtin_expect(key > min_key && key < max_key, true))
            continue;
        if (key > max_key || (key == max_key && tarn_bytes_compare(value, max) > 0)) {
            max = value;
            max_key = key;
        } else if (key < min_key || (key == min_key && tarn_bytes_compare(value, min) < 0)) {
            min = value;
            min_key = key;
        }
    }
    *min_out = min;
    *max_out = max;
}

static tarn_status shorten(tarn_bytes min, tarn_bytes max, bool is_text, tarn_extremes *out,
                           tarn_error *err)
{
    tarn_builder rounded = {0};

    out->min.is_shortened = min.len > TARN_EXTREME_MAX_BYTES;
    out->max.is_shortened = max.len > TARN_EXTREME_MAX_BYTES;
    if (out->min.is_shortened)
        min = tarn_order_shorten_lower(min, TARN_EXTREME_MAX_BYTES, is_text);
    set_extreme(&out->min, min.data, min.len);
    if (out->max.is_shortened) {
        out->has_max = tarn_order_shorten_upper(max, TARN_EXTREME_MAX_BYTES, is_text, &rounded) &&
                       !rounded.failed && rounded.len <= sizeof out->max.data;
        max = tarn_builder_bytes(&rounded);
    }
    if (out->has_max)
        set_extreme(&out->max, max.data, max.len);
    tarn_status status = tarn_builder_check(&rounded, err);
    tarn_builder_free(&rounded);
    return status;
}

tarn_status tarn_extremes_find(const tarn_plan_leaf *leaf, const tarn_page_values *values,
                               tarn_extremes *out, tarn_error *err)
{
    tarn_kind kind = leaf->type->kind;
    size_t count = values->count;
    tarn_bytes min;
    tarn_bytes max;

    *out = (tarn_extremes){.has_min = count > 0, .has_max = count > 0};
    if (count == 0)
        return TARN_OK;
    if (kind == TARN_TYPE_BOOL) {
        find_int8(values, false, out);
    } else if (leaf->physical == TARN_PARQUET_INT32) {
        find_int32(values, tarn_type_is_unsigned(leaf->type), out);
    } else if (leaf->physical == TARN_PARQUET_INT64) {
        find_int64(values, tarn_type_is_unsigned(leaf->type), out);
    } else if (kind == TARN_TYPE_FLOAT16) {
        find_float16(values, out);
    } else if (kind == TARN_TYPE_FLOAT32) {
        find_float32(values, out);
    } else if (kind == TARN_TYPE_FLOAT64) {
        find_float64(values, out);
    } else {
        find_bytes(values, kind == TARN_TYPE_DECIMAL, &min, &max);
        return shorten(min, max, tarn_type_is_text(leaf->type), out, err);
    }
    return TARN_OK;
}

static tarn_value to_value(const tarn_plan_leaf *leaf, const tarn_extreme *extreme)
{
    const tarn_type *type = leaf->type;
    tarn_bytes bytes = tarn_extreme_bytes(extreme);

    if (tarn_type_holds_bytes(type))
        return (tarn_value){.bytes = bytes};

    tarn_int128 slot = 0;
    if (type->kind == TARN_TYPE_DECIMAL) {
        bool is_big_endian = leaf->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY;
        for (size_t i = 0; i < bytes.len; i++) {
            uint8_t byte = bytes.data[is_big_endian ? i : bytes.len - 1 - i];
            slot = i == 0 ? (int8_t)byte : slot * 256 + byte;
        }
        return (tarn_value){.integer = slot};
    }
    memcpy(&slot, bytes.data, bytes.len);
    tarn_value value = tarn_value_load(type, &slot);
    if (tarn_plan_multiplier(type) > 1)
        value.integer /= tarn_plan_multiplier(type);
    return value;
}

int tarn_extreme_compare(const tarn_plan_leaf *leaf, const tarn_extreme *a, const tarn_extreme *b)
{
    tarn_value left = to_value(leaf, a);
    tarn_value right = to_value(leaf, b);

    return tarn_value_compare(leaf->type, &left, &right);
}

void tarn_extremes_merge(const tarn_plan_leaf *leaf, tarn_extremes *into,
                         const tarn_extremes *other)
{
    bool is_first = !into->has_min;

    into->null_count += other->null_count;
    into->has_nan |= other->has_nan;
    if (!other->has_min)
        return;
    into->has_min = true;
    into->has_max = other->has_max && (is_first || into->has_max);
    if (is_first || tarn_extreme_compare(leaf, &other->min, &into->min) < 0)
        into->min = other->min;
    if (into->has_max && (is_first || tarn_extreme_compare(leaf, &other->max, &into->max) > 0))
        into->max = other->max;
}

bool tarn_extremes_are_portable(const tarn_plan_leaf *leaf, const tarn_extremes *extremes)
{
    /*
     * Engines that sort NaN last would skip it by a lower maximum, and Arrow takes a fixed
     * binary's whole width from a bound.
     */
    return extremes->has_max && !extremes->has_nan && leaf->width <= TARN_EXTREME_MAX_BYTES;
}

static tarn_status order_bytes(tarn_arena *arena, const tarn_type *type, tarn_value value,
                               tarn_bytes *out, tarn_error *err)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];
    tarn_bytes order = tarn_order_encode(type, &value, room);

    *out = (tarn_bytes){tarn_arena_copy(arena, order.data, order.len), order.len};
    return out->data ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_status tarn_extremes_to_bounds(tarn_arena *arena, const tarn_plan_leaf *leaf,
                                    const tarn_extremes *extremes, tarn_bounds *out,
                                    tarn_error *err)
{
    const tarn_value nan = {.real = NAN};
    bool has_values = extremes->has_min || extremes->has_nan;

    *out = (tarn_bounds){
        .no_nulls = extremes->null_count == 0,
        .only_nulls = !has_values && extremes->null_count > 0,
        .has_lower = has_values,
        .has_upper = extremes->has_max || extremes->has_nan,
    };
    /* The order bytes of a fixed binary have its whole width. */
    if (leaf->width > TARN_EXTREME_MAX_BYTES)
        out->has_lower = out->has_upper = false;
    if (out->has_lower) {
        tarn_value lower = extremes->has_min ? to_value(leaf, &extremes->min) : nan;
        TARN_TRY(order_bytes(arena, leaf->type, lower, &out->lower, err));
    }
    if (out->has_upper) {
        tarn_value upper = extremes->has_nan ? nan : to_value(leaf, &extremes->max);
        TARN_TRY(order_bytes(arena, leaf->type, upper, &out->upper, err));
    }
    return TARN_OK;
}
