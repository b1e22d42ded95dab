#include "client/parquet/read/convert.h"

#include "common/types/value.h"

#include <inttypes.h>

#define MILLIS_PER_SECOND 1000
#define NANOS_PER_MICRO 1000
#define NANOS_PER_DAY 86400000000000U
#define JULIAN_DAY_OF_1970 2440588

static inline int64_t integer_at(const uint8_t *values, size_t width, size_t index)
{
    int32_t narrow;
    int64_t wide;

    if (width == sizeof narrow) {
        memcpy(&narrow, values + index * sizeof narrow, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, values + index * sizeof wide, sizeof wide);
    return wide;
}

int64_t tarn_convert_multiplier(const tarn_parquet_node *leaf)
{
    const tarn_type *type = &leaf->field->type;
    bool has_unit = type->kind == TARN_TYPE_TIME || type->kind == TARN_TYPE_TIMESTAMP;

    return has_unit && type->unit == TARN_UNIT_SECOND ? MILLIS_PER_SECOND : 1;
}

bool tarn_convert_is_needed(const tarn_parquet_node *leaf)
{
    const tarn_type *type = &leaf->field->type;

    return type->kind == TARN_TYPE_DECIMAL || tarn_type_width(type) != leaf->physical_width ||
           tarn_convert_multiplier(leaf) != 1;
}

TARN_VECTORIZED static void narrow_integers(const uint8_t *restrict physical, size_t count,
                                            size_t width, void *restrict out)
{
    if (width == sizeof(uint8_t))
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = (uint8_t)integer_at(physical, sizeof(int32_t), i);
    else
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = (uint16_t)integer_at(physical, sizeof(int32_t), i);
}

/* Past the years 1677 to 2262 nanoseconds wrap around, as they do in Arrow's reader. */
static tarn_status convert_int96(const uint8_t *physical, size_t count, tarn_unit unit,
                                 uint64_t *out, tarn_error *err)
{
    bool is_coarse = unit == TARN_UNIT_MICRO;
    uint64_t ticks_per_day = is_coarse ? NANOS_PER_DAY / NANOS_PER_MICRO : NANOS_PER_DAY;

    for (size_t i = 0; i < count; i++, physical += sizeof(int64_t) + sizeof(int32_t)) {
        int64_t nanos = integer_at(physical, sizeof(int64_t), 0);
        uint64_t day = (uint32_t)integer_at(physical + sizeof(int64_t), sizeof(int32_t), 0);
        uint64_t ticks = (uint64_t)(is_coarse ? nanos / NANOS_PER_MICRO : nanos);
        if (is_coarse && nanos % NANOS_PER_MICRO != 0)
            return tarn_fail(err, TARN_INVALID,
                             "an INT96 timestamp has nanoseconds, so the column needs the type "
                             "timestamp(ns)");
        out[i] = day ? (day - JULIAN_DAY_OF_1970) * ticks_per_day + ticks : 0;
    }
    return TARN_OK;
}

static tarn_status restore_seconds(const uint8_t *physical, size_t count, size_t width,
                                   uint8_t *out, tarn_error *err)
{
    for (size_t i = 0; i < count; i++) {
        int64_t millis = integer_at(physical, width, i);
        int64_t seconds = millis / MILLIS_PER_SECOND;
        if (millis % MILLIS_PER_SECOND != 0)
            return tarn_fail(err, TARN_CORRUPT,
                             "ARROW:schema says whole seconds, but a value is %" PRId64 " ms",
                             millis);
        if (width == sizeof(int32_t))
            ((int32_t *)out)[i] = (int32_t)seconds;
        else
            ((int64_t *)out)[i] = seconds;
    }
    return TARN_OK;
}

/* The first `len` of 16 bytes, from 1 to all of them. */
static inline tarn_int128 leading_big_endian(const uint8_t *bytes, size_t len)
{
    tarn_uint128 high = __builtin_bswap64((uint64_t)integer_at(bytes, sizeof(int64_t), 0));
    tarn_uint128 low = __builtin_bswap64((uint64_t)integer_at(bytes, sizeof(int64_t), 1));

    return (tarn_int128)(high << 64 | low) >> 8 * (sizeof(tarn_int128) - len);
}

tarn_status tarn_convert_decimal(tarn_bytes bytes, tarn_int128 *out, tarn_error *err)
{
    uint8_t padded[sizeof(tarn_int128)] = {0};
    size_t len = TARN_MIN(bytes.len, sizeof padded);

    if (len == 0) {
        *out = 0;
        return TARN_OK;
    }
    memcpy(padded, bytes.data + bytes.len - len, len);
    tarn_int128 value = leading_big_endian(padded, len);
    for (size_t i = 0; i < bytes.len - len; i++)
        if (bytes.data[i] != (value < 0 ? 0xff : 0))
            return tarn_fail(err, TARN_CORRUPT, "a decimal has more than %d digits",
                             TARN_DECIMAL_MAX_PRECISION);
    *out = value;
    return TARN_OK;
}

tarn_status tarn_convert_check_decimals(const tarn_type *type, const tarn_int128 *values,
                                        size_t count, tarn_error *err)
{
    tarn_int128 most = tarn_value_max(type);

    for (size_t i = 0; i < count; i++)
        if (values[i] > most || values[i] < -most)
            return tarn_fail(err, TARN_INVALID, "%s has more than the %d digits of its type",
                             tarn_value_name(type, &(tarn_value){.integer = values[i]}).text,
                             type->precision);
    return TARN_OK;
}

static tarn_status convert_decimals(const tarn_parquet_node *leaf, const uint8_t *physical,
                                    size_t count, tarn_int128 *out, tarn_error *err)
{
    size_t width = leaf->physical_width;
    size_t i = 0;

    if (leaf->physical != TARN_PARQUET_FIXED_LEN_BYTE_ARRAY)
        for (; i < count; i++)
            out[i] = integer_at(physical, width, i);
    if (width <= sizeof *out)
        for (; i * width + sizeof *out <= count * width; i++)
            out[i] = leading_big_endian(physical + i * width, width);
    for (; i < count; i++)
        TARN_TRY(tarn_convert_decimal((tarn_bytes){physical + i * width, width}, &out[i], err));
    return TARN_OK;
}

tarn_status tarn_convert_values(const tarn_parquet_node *leaf, const uint8_t *physical,
                                size_t count, void *out, tarn_error *err)
{
    const tarn_type *type = &leaf->field->type;
    size_t width = tarn_type_width(type);

    if (type->kind == TARN_TYPE_DECIMAL)
        return convert_decimals(leaf, physical, count, out, err);
    if (tarn_convert_multiplier(leaf) != 1)
        return restore_seconds(physical, count, width, out, err);
    if (leaf->physical == TARN_PARQUET_INT96)
        return convert_int96(physical, count, type->unit, out, err);
    if (width < leaf->physical_width)
        narrow_integers(physical, count, width, out);
    else
        memcpy(out, physical, count * width);
    return TARN_OK;
}
