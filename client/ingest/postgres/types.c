#include "client/ingest/postgres/types.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"

#include <stdio.h>

#define DECIMAL_MAX_DIGITS 38

/* Fixed in every release of PostgreSQL. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

typedef struct {
    const char *name;
    uint32_t base;
    uint32_t wider;
} flat_type;

static const flat_type *find_flat(uint32_t base)
{
    static const flat_type string = {.name = "string"};
    static const flat_type known[] = {
        {"bool", OID_BOOL, 0},
        {"int16", OID_INT2, OID_INT4},
        {"int32", OID_INT4, OID_INT8},
        {"int64", OID_INT8, 0},
        {"uint32", OID_OID, 0},
        {"float32", OID_FLOAT4, OID_FLOAT8},
        {"float64", OID_FLOAT8, 0},
        {"binary", OID_BYTEA, 0},
        {"uuid", OID_UUID, 0},
        {"json", OID_JSON, 0},
        {"json", OID_JSONB, 0},
        {"date", OID_DATE, 0},
        {"time(us)", OID_TIME, 0},
        {"timestamp(us)", OID_TIMESTAMP, 0},
        {"timestamp(us, UTC)", OID_TIMESTAMPTZ, 0},
    };

    for (size_t i = 0; i < TARN_COUNT(known); i++)
        if (known[i].base == base)
            return &known[i];
    return &string;
}

/* The scale is 11 signed bits. It may be negative, or above the precision. */
static void size_decimal(int32_t modifier, mirror_type *type)
{
    int precision = (modifier - 4) >> 16;
    int scale = (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400;

    precision = scale < 0 ? precision - scale : TARN_MAX(precision, scale);
    if (precision <= DECIMAL_MAX_DIGITS) {
        type->precision = (uint8_t)precision;
        type->scale = (uint8_t)TARN_MAX(scale, 0);
    }
}

mirror_type mirror_type_of(uint32_t base, int32_t modifier, bool is_array, bool is_key)
{
    mirror_type type = {
        .base = base == OID_VARCHAR ? OID_TEXT : base,
        .is_array = is_array,
        .as_text = is_key && (is_array || base == OID_FLOAT4 || base == OID_FLOAT8),
    };

    if (base == OID_NUMERIC && modifier >= 4)
        size_decimal(modifier, &type);
    return type;
}

mirror_type_name mirror_type_in_lake(const mirror_type *type)
{
    mirror_type_name name = {"string"};
    char decimal[sizeof "decimal(255,255)"];
    const char *item = find_flat(type->base)->name;

    if (type->as_text)
        return name;
    if (type->precision > 0) {
        snprintf(decimal, sizeof decimal, "decimal(%u,%u)", type->precision, type->scale);
        item = decimal;
    }
    /* A list arrives as JSON, whose reader would respell an item that is JSON itself. */
    if (type->is_array && (type->base == OID_JSON || type->base == OID_JSONB))
        item = "string";
    snprintf(name.text, sizeof name.text, type->is_array ? "list<%s>" : "%s", item);
    return name;
}

bool mirror_type_fits(const mirror_type *from, const mirror_type *to)
{
    if (strcmp(mirror_type_in_lake(from).text, mirror_type_in_lake(to).text) == 0)
        return true;
    if (from->as_text || to->as_text || from->is_array != to->is_array)
        return false;
    if (from->precision > 0)
        return from->scale == to->scale && from->precision < to->precision;
    for (uint32_t base = from->base; (base = find_flat(base)->wider) != 0;)
        if (base == to->base)
            return true;
    return false;
}

static bool has_year(const mirror_type *type)
{
    return type->base == OID_DATE || type->base == OID_TIMESTAMP || type->base == OID_TIMESTAMPTZ;
}

/* Whether it has over four digits, or " BC" at the end. Either infinity is shorter than a date. */
static bool needs_signed_year(tarn_bytes text)
{
    return text.len >= sizeof "0001-01-01" - 1 &&
           (text.data[4] != '-' || text.data[text.len - 1] == 'C');
}

/* ISO 8601 has a year 0 where PostgreSQL has 1 BC, and a sign on years beyond 9999. */
static void append_with_signed_year(tarn_bytes text, tarn_builder *out)
{
    bool is_bc = text.data[text.len - 1] == 'C';
    size_t at = 0;
    int year = 0;

    for (; at < 7 && tarn_ascii_is_digit(text.data[at]); at++)
        year = year * 10 + (text.data[at] - '0');
    tarn_builder_printf(out, "%+05d", is_bc ? 1 - year : year);
    tarn_builder_append(out, text.data + at, text.len - at - (is_bc ? strlen(" BC") : 0));
}

/*
 * One item of an array as JSON, whose strings are quoted as an array's are but for control
 * characters. Returns where the item ends.
 */
static const uint8_t *append_item(const mirror_type *type, const uint8_t *at, const uint8_t *end,
                                  tarn_builder *json)
{
    bool is_quoted = *at == '"';
    tarn_bytes item = {at + is_quoted, 0};

    for (at = item.data; at < end && *at != (is_quoted ? '"' : ','); at++)
        at += *at == '\\' && at + 1 < end;
    item.len = (size_t)(at - item.data);
    if (!is_quoted && tarn_bytes_equal(item, tarn_bytes_of("NULL"))) {
        tarn_builder_text(json, "null");
        return at;
    }
    tarn_builder_byte(json, '"');
    if (has_year(type) && needs_signed_year(item)) {
        append_with_signed_year(item, json);
    } else {
        for (size_t i = 0; i < item.len; i++) {
            if (item.data[i] < ' ')
                tarn_builder_printf(json, "\\u%04x", item.data[i]);
            else
                tarn_builder_byte(json, item.data[i]);
        }
    }
    tarn_builder_byte(json, '"');
    return at + (is_quoted && at < end);
}

static tarn_status array_as_json(const mirror_type *type, tarn_bytes text, tarn_builder *json,
                                 tarn_error *err)
{
    if (text.len < 2 || text.data[0] != '{' || text.data[1] == '{')
        return tarn_fail(err, TARN_INVALID,
                         "the array '%.*s' is not a list, which has one dimension that starts at 1",
                         (int)TARN_MIN(text.len, 80), (const char *)text.data);

    const uint8_t *end = text.data + text.len - 1;
    tarn_builder_byte(json, '[');
    for (const uint8_t *at = text.data + 1; at < end;) {
        at = append_item(type, at, end, json);
        if (at < end)
            tarn_builder_byte(json, *at++);
    }
    tarn_builder_byte(json, ']');
    return tarn_builder_check(json, err);
}

tarn_status mirror_type_set(const mirror_type *type, tarn_bytes text, tarn_builder *scratch,
                            tarn_rows *rows, size_t column, tarn_error *err)
{
    if (type->is_array && !type->as_text) {
        scratch->len = 0;
        TARN_TRY(array_as_json(type, text, scratch, err));
        return tarn_rows_set_json(rows, column, (const char *)scratch->data, scratch->len, err);
    }
    if (has_year(type) && !type->as_text && needs_signed_year(text)) {
        scratch->len = 0;
        append_with_signed_year(text, scratch);
        TARN_TRY(tarn_builder_check(scratch, err));
        text = tarn_builder_bytes(scratch);
    }
    return tarn_rows_set_text(rows, column, (const char *)text.data, text.len, err);
}
