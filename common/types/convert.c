#include "common/types/convert.h"

#include "common/base/ascii.h"
#include "common/base/uuid.h"
#include "common/types/calendar.h"
#include "common/types/float_text.h"

#include <jansson.h>
#include <math.h>

#define SATURATED tarn_power_of_ten(TARN_DECIMAL_MAX_PRECISION)

bool tarn_convert_is_implicit(const tarn_type *from, const tarn_type *to)
{
    if (from->kind == TARN_TYPE_NULL)
        return true;
    if (from->kind == TARN_TYPE_TIMESTAMP && to->kind == TARN_TYPE_TIMESTAMP)
        return !from->zone == !to->zone;
    return (from->kind == to->kind && !tarn_type_is_nested(from)) ||
           (tarn_type_is_number(from) && tarn_type_is_number(to)) ||
           (tarn_type_is_moment(from) && tarn_type_is_moment(to)) ||
           (tarn_type_holds_bytes(from) && tarn_type_holds_bytes(to));
}

static bool is_number_or_bool(const tarn_type *type)
{
    return tarn_type_is_number(type) || type->kind == TARN_TYPE_BOOL;
}

bool tarn_convert_is_explicit(const tarn_type *from, const tarn_type *to)
{
    if (tarn_convert_is_implicit(from, to))
        return true;
    if (tarn_type_is_nested(from) || tarn_type_is_nested(to) || to->kind == TARN_TYPE_NULL)
        return false;
    return tarn_type_is_text(from) || to->kind == TARN_TYPE_STRING ||
           (is_number_or_bool(from) && is_number_or_bool(to)) ||
           (from->kind == TARN_TYPE_TIMESTAMP &&
            (to->kind == TARN_TYPE_TIMESTAMP || to->kind == TARN_TYPE_TIME));
}

tarn_int128 tarn_convert_steps(const tarn_type *type)
{
    return is_number_or_bool(type) ? tarn_power_of_ten(type->scale) : tarn_ticks_per_day(type);
}

static tarn_scaled signed_scaled(bool negative, tarn_int128 magnitude, tarn_remainder rest)
{
    bool is_exact = rest == TARN_REMAINDER_NONE;
    tarn_int128 nearest = magnitude + (rest == TARN_REMAINDER_HALF_OR_MORE);

    return negative ? (tarn_scaled){-magnitude - !is_exact, -nearest, is_exact}
                    : (tarn_scaled){magnitude, nearest, is_exact};
}

static tarn_scaled scale_integer(tarn_int128 integer, tarn_int128 from, tarn_int128 to)
{
    tarn_int128 magnitude = integer < 0 ? -integer : integer;

    if (from == to)
        return (tarn_scaled){integer, integer, true};
    if (from < to) {
        if (__builtin_mul_overflow(magnitude, to / from, &magnitude) || magnitude >= SATURATED)
            return signed_scaled(integer < 0, SATURATED, TARN_REMAINDER_SMALL);
        return signed_scaled(integer < 0, magnitude, TARN_REMAINDER_NONE);
    }
    tarn_int128 divisor = from / to;
    tarn_int128 rest = magnitude % divisor;
    return signed_scaled(integer < 0, magnitude / divisor,
                         rest == 0               ? TARN_REMAINDER_NONE
                         : rest < divisor - rest ? TARN_REMAINDER_SMALL
                                                 : TARN_REMAINDER_HALF_OR_MORE);
}

/* What is not a numeral is infinity or NaN. */
static tarn_scaled scale_text(tarn_bytes text, int scale)
{
    tarn_numeral numeral;
    tarn_int128 magnitude = 0;

    if (!tarn_parse_numeral(text, &numeral))
        return signed_scaled(tarn_ascii_spells(text, "-inf"), SATURATED, TARN_REMAINDER_SMALL);
    tarn_remainder rest = tarn_numeral_truncate(&numeral, scale, &magnitude);
    return signed_scaled(numeral.negative, magnitude, rest);
}

tarn_scaled tarn_convert_scale(const tarn_type *from, const tarn_value *value, const tarn_type *to)
{
    char text[TARN_NUMBER_TEXT_BYTES];

    if (tarn_type_is_text(from))
        return scale_text(value->bytes, to->scale);
    if (!tarn_type_is_float(from))
        return scale_integer(value->integer, tarn_convert_steps(from), tarn_convert_steps(to));
    if (fabs(value->real) < 1e38 && value->real == trunc(value->real))
        return scale_integer((tarn_int128)value->real, 1, tarn_convert_steps(to));
    size_t len = from->kind == TARN_TYPE_FLOAT64 ? tarn_format_float64(value->real, text)
                                                 : tarn_format_float32((float)value->real, text);
    return scale_text((tarn_bytes){(const uint8_t *)text, len}, to->scale);
}

static tarn_status refuse(const tarn_type *from, const tarn_value *value, const tarn_type *to,
                          const char *reason, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "%s %s %s", tarn_value_name(from, value).text, reason,
                     tarn_type_name(to).text);
}

static tarn_status to_float(const tarn_type *from, const tarn_value *value, const tarn_type *to,
                            tarn_conversion conversion, tarn_value *out, tarn_error *err)
{
    bool is_float = tarn_type_is_float(from);
    double real = is_float ? value->real : tarn_decimal_to_float64(value->integer, from->scale);
    tarn_value result = {.real = tarn_value_round(to, real)};

    if (isinf(result.real) && !isinf(real))
        return refuse(from, value, to, "is out of range for", err);
    if (!is_float && conversion == TARN_CONVERT_EXACT) {
        tarn_scaled back = tarn_convert_scale(to, &result, from);
        if (!back.is_exact || back.floor != value->integer)
            return refuse(from, value, to, "would be rounded in", err);
    }
    *out = result;
    return TARN_OK;
}

static tarn_status to_integer(const tarn_type *from, const tarn_value *value, const tarn_type *to,
                              tarn_conversion conversion, tarn_value *out, tarn_error *err)
{
    tarn_value source = *value;

    if (from->kind == TARN_TYPE_TIMESTAMP && to->kind == TARN_TYPE_TIME)
        source.integer = tarn_floor_modulo((int64_t)value->integer, tarn_ticks_per_day(from));
    tarn_scaled scaled = tarn_convert_scale(from, &source, to);
    tarn_int128 result = is_number_or_bool(to) ? scaled.nearest : scaled.floor;
    if (to->kind == TARN_TYPE_BOOL)
        result = scaled.floor != 0 || !scaled.is_exact;
    if (!tarn_value_fits(to, result))
        return refuse(from, value, to, "is out of range for", err);
    if (!scaled.is_exact && conversion == TARN_CONVERT_EXACT)
        return refuse(from, value, to, "would be rounded in", err);
    *out = (tarn_value){.integer = result};
    return TARN_OK;
}

static bool is_json(tarn_bytes text)
{
    json_t *json = json_loadb((const char *)text.data, text.len,
                              JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool parsed = json != NULL;

    json_decref(json);
    return parsed;
}

static tarn_status to_bytes(const tarn_type *from, const tarn_value *value, const tarn_type *to,
                            tarn_builder *room, tarn_value *out, tarn_error *err)
{
    tarn_uuid uuid;

    if (tarn_type_is_text(from) && to->kind == TARN_TYPE_UUID) {
        if (!tarn_uuid_parse(tarn_ascii_trim(value->bytes), &uuid))
            return refuse(from, value, to, "is not a valid", err);
        tarn_builder_append(room, uuid.bytes, sizeof uuid.bytes);
    } else if (!tarn_type_holds_bytes(from) ||
               (from->kind == TARN_TYPE_UUID && to->kind == TARN_TYPE_STRING)) {
        tarn_value_format(from, value, room);
    } else if (to->kind == TARN_TYPE_STRING) {
        return tarn_value_parse(NULL, to, value->bytes, out, err);
    } else if (to->kind == TARN_TYPE_JSON
                   ? from->kind == TARN_TYPE_JSON || is_json(value->bytes)
                   : to->kind == TARN_TYPE_BINARY || value->bytes.len == tarn_type_width(to)) {
        *out = *value;
        return TARN_OK;
    } else {
        return refuse(from, value, to, "is not a valid", err);
    }
    *out = (tarn_value){.bytes = tarn_builder_bytes(room)};
    return tarn_builder_check(room, err);
}

tarn_status tarn_convert(const tarn_type *from, const tarn_value *value, const tarn_type *to,
                         tarn_conversion conversion, tarn_builder *room, tarn_value *out,
                         tarn_error *err)
{
    if (tarn_type_holds_bytes(to))
        return to_bytes(from, value, to, room, out, err);
    if (tarn_type_is_text(from))
        return tarn_value_parse(NULL, to, value->bytes, out, err);
    if (tarn_type_is_float(to))
        return to_float(from, value, to, conversion, out, err);
    return to_integer(from, value, to, conversion, out, err);
}
