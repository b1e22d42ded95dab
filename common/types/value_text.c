/* The part of value.h that reads and writes text. */
#include "common/types/value.h"

#include "common/base/ascii.h"
#include "common/base/utf8.h"
#include "common/base/uuid.h"
#include "common/types/float_text.h"
#include "common/types/syntax.h"
#include "common/types/time_text.h"

#include <math.h>

#define QUOTED_MAX_BYTES 80

static bool parse_bool(tarn_bytes text, tarn_int128 *out)
{
    static const char *const words[] = {"false", "true", "f", "t", "0", "1", "no", "yes", "n", "y"};

    for (size_t i = 0; i < TARN_COUNT(words); i++) {
        if (tarn_ascii_spells(text, words[i])) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_float(const tarn_type *type, tarn_bytes text, double *out)
{
    float narrow = 0;
    double wide = 0;

    if (type->kind == TARN_TYPE_FLOAT32) {
        bool parsed = tarn_parse_float32(text, &narrow);
        *out = narrow;
        return parsed;
    }
    if (!tarn_parse_float64(text, &wide))
        return false;
    *out = tarn_value_round(type, wide);
    return !isinf(*out) || isinf(wide);
}

/* A type with no zone cannot keep an offset, and either way of dropping one changes something. */
static bool parse_moment(const tarn_type *type, tarn_bytes text, tarn_int128 *out)
{
    bool is_date = type->kind == TARN_TYPE_DATE;
    tarn_timestamp moment;

    if (!tarn_parse_timestamp(text, is_date ? TARN_UNIT_SECOND : type->unit, &moment) ||
        (moment.offset_minutes != 0 && !type->zone))
        return false;
    *out = is_date ? moment.ticks / TARN_SECONDS_PER_DAY : moment.ticks;
    return !is_date || (moment.ticks % TARN_SECONDS_PER_DAY == 0 && tarn_value_fits(type, *out));
}

static bool parse_number_like(const tarn_type *type, tarn_bytes text, tarn_value *out)
{
    int64_t ticks = 0;

    if (tarn_type_is_float(type))
        return parse_float(type, text, &out->real);
    if (tarn_type_is_number(type))
        return tarn_parse_decimal(text, type->scale, &out->integer) &&
               tarn_value_fits(type, out->integer);
    if (tarn_type_is_moment(type))
        return parse_moment(type, text, &out->integer);
    if (type->kind == TARN_TYPE_BOOL)
        return parse_bool(text, &out->integer);

    bool parsed =
        (type->kind == TARN_TYPE_TIME && tarn_parse_time(text, type->unit, &ticks)) ||
        (type->kind == TARN_TYPE_DURATION && tarn_parse_interval(text, type->unit, &ticks));
    out->integer = ticks;
    return parsed;
}

/* `room` holds half the text's length, which is enough for either. */
static bool parse_binary(const tarn_type *type, tarn_bytes text, uint8_t *room, tarn_bytes *out)
{
    tarn_uuid uuid;

    if (type->kind == TARN_TYPE_UUID) {
        if (!tarn_uuid_parse(text, &uuid))
            return false;
        *out = (tarn_bytes){memcpy(room, uuid.bytes, sizeof uuid.bytes), sizeof uuid.bytes};
        return true;
    }
    if (text.len >= 2 && (text.data[0] == '\\' || text.data[0] == '0') && text.data[1] == 'x')
        text = (tarn_bytes){text.data + 2, text.len - 2};
    for (size_t i = 0; i < text.len / 2; i++) {
        int high = tarn_hex_digit(text.data[2 * i]);
        int low = tarn_hex_digit(text.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        room[i] = (uint8_t)(high << 4 | low);
    }
    *out = (tarn_bytes){room, text.len / 2};
    return text.len % 2 == 0 && (type->kind == TARN_TYPE_BINARY || out->len == type->size);
}

static const char *advice(const tarn_type *type, tarn_bytes text)
{
    tarn_numeral numeral;
    tarn_timestamp moment;

    if (tarn_type_is_number(type) && tarn_parse_numeral(text, &numeral))
        return tarn_type_is_float(type) ? ": it is out of range"
                                        : ": it is out of range or would be rounded";
    switch (type->kind) {
    case TARN_TYPE_BOOL:
        return ": write true or false";
    case TARN_TYPE_DATE:
        return ": write a day of the calendar as YYYY-MM-DD";
    case TARN_TYPE_TIME:
        return ": write HH:MM:SS, with no more decimals than the unit holds";
    case TARN_TYPE_TIMESTAMP:
        return tarn_parse_timestamp(text, type->unit, &moment)
                   ? ": it has an offset, which needs a type with a zone, such as timestamp(us, "
                     "UTC)"
                   : ": write YYYY-MM-DD HH:MM:SS, within the unit's range and decimals";
    case TARN_TYPE_DURATION:
        return ": write PT90S, 90 seconds or 00:01:30; months and years have no fixed length";
    case TARN_TYPE_BINARY:
    case TARN_TYPE_FIXED_BINARY:
        return ": write two hexadecimal digits for each byte";
    default:
        return tarn_type_is_text(type) ? ": it is not UTF-8" : "";
    }
}

tarn_status tarn_value_parse(tarn_arena *arena, const tarn_type *type, tarn_bytes text,
                             tarn_value *out, tarn_error *err)
{
    tarn_value value = {0};
    bool parsed = false;

    if (tarn_type_is_text(type)) {
        value.bytes = text;
        parsed = tarn_utf8_valid_prefix(text.data, text.len) == text.len;
    } else if (tarn_type_holds_bytes(type)) {
        uint8_t *room = tarn_arena_alloc(arena, text.len / 2);
        if (!room)
            return tarn_fail_no_memory(err);
        parsed = parse_binary(type, tarn_ascii_trim(text), room, &value.bytes);
    } else {
        parsed = parse_number_like(type, tarn_ascii_trim(text), &value);
    }
    if (!parsed)
        return tarn_fail(err, TARN_INVALID, "'%.*s%s' is not a valid %s%s",
                         (int)TARN_MIN(text.len, QUOTED_MAX_BYTES),
                         text.len ? (const char *)text.data : "",
                         text.len > QUOTED_MAX_BYTES ? "..." : "", tarn_type_name(type).text,
                         advice(type, tarn_ascii_trim(text)));
    *out = value;
    return TARN_OK;
}

static size_t format_fixed(const tarn_type *type, const tarn_value *value, char *out)
{
    tarn_uuid uuid;

    switch (type->kind) {
    case TARN_TYPE_BOOL:
        return (size_t)(stpcpy(out, value->integer ? "true" : "false") - out);
    case TARN_TYPE_FLOAT16:
    case TARN_TYPE_FLOAT32:
        return tarn_format_float32((float)value->real, out);
    case TARN_TYPE_FLOAT64:
        return tarn_format_float64(value->real, out);
    case TARN_TYPE_DATE:
        return tarn_format_date((int64_t)value->integer, out);
    case TARN_TYPE_TIME:
        return tarn_format_time((int64_t)value->integer, type->unit, out);
    case TARN_TYPE_TIMESTAMP:
        return tarn_format_timestamp((int64_t)value->integer, type->unit, type->zone != NULL, out);
    case TARN_TYPE_DURATION:
        return tarn_format_interval((int64_t)value->integer, type->unit, out);
    case TARN_TYPE_UUID:
        memcpy(uuid.bytes, value->bytes.data, sizeof uuid.bytes);
        tarn_uuid_format(&uuid, out);
        return TARN_UUID_TEXT_BYTES - 1;
    default:
        return tarn_type_is_number(type) ? tarn_format_decimal(value->integer, type->scale, out)
                                         : 0;
    }
}

void tarn_value_format(const tarn_type *type, const tarn_value *value, tarn_builder *out)
{
    _Static_assert(TARN_NUMBER_TEXT_BYTES <= TARN_TIME_TEXT_BYTES, "one size serves both");

    if (value->is_null) {
        tarn_builder_text(out, "NULL");
    } else if (tarn_type_is_text(type)) {
        tarn_builder_append(out, value->bytes.data, value->bytes.len);
    } else if (type->kind == TARN_TYPE_BINARY || type->kind == TARN_TYPE_FIXED_BINARY) {
        tarn_builder_hex(out, value->bytes);
    } else {
        char *room = (char *)tarn_builder_reserve(out, TARN_TIME_TEXT_BYTES);
        if (room)
            out->len += format_fixed(type, value, room);
    }
}

void tarn_value_format_literal(const tarn_type *type, const tarn_value *value, tarn_builder *out)
{
    if (value->is_null || type->kind == TARN_TYPE_BOOL ||
        (tarn_type_is_float(type) ? isfinite(value->real) : tarn_type_is_number(type))) {
        tarn_value_format(type, value, out);
    } else if (tarn_type_is_text(type)) {
        tarn_builder_quoted(out, value->bytes, '\'');
    } else {
        bool is_hex = type->kind == TARN_TYPE_BINARY || type->kind == TARN_TYPE_FIXED_BINARY;
        tarn_builder_text(out, is_hex ? "X'" : "'");
        tarn_value_format(type, value, out);
        tarn_builder_byte(out, '\'');
    }
}

tarn_short_text tarn_value_name(const tarn_type *type, const tarn_value *value)
{
    tarn_builder text = {0};
    tarn_value shown = *value;

    if (!value->is_null && tarn_type_holds_bytes(type))
        shown.bytes.len = TARN_MIN(shown.bytes.len, sizeof(tarn_short_text));
    tarn_value_format_literal(type, &shown, &text);
    return tarn_short_text_take(&text);
}
