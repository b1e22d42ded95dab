#include "client/ingest/events/values.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"
#include "common/base/uuid.h"

#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdlib.h>

#define UNSCALED_MAX_BYTES 4096
#define SCALE_MAX 20000

/* What Debezium sends for PostgreSQL's infinite timestamps, where it sends numbers. */
#define INFINITY_TICKS INT64_C(9223372036825200000)
#define MINUS_INFINITY_TICKS INT64_C(-9223372036832400000)

enum {
    FORM_TEXT,
    FORM_BASE64,
    FORM_HEX,
    FORM_HSTORE,
    FORM_UUID,
};

/* Version 3, of the bytes alone, as Java makes it. */
static const char *name_uuid(tarn_arena *arena, tarn_bytes name)
{
    char *text = tarn_arena_alloc(arena, TARN_UUID_TEXT_BYTES);
    tarn_uuid uuid = {0};

    /* Where MD5 is forbidden, this is the one form that goes unrecognized. */
    if (!text || !EVP_Digest(name.data, name.len, uuid.bytes, NULL, EVP_md5(), NULL))
        return text ? (const char *)name.data : NULL;
    uuid.bytes[6] = (uint8_t)((uuid.bytes[6] & 0x0f) | 0x30);
    uuid.bytes[8] = (uint8_t)((uuid.bytes[8] & 0x3f) | 0x80);
    tarn_uuid_format(&uuid, text);
    return text;
}

tarn_status ingest_values_set_placeholder(ingest_values *self, const char *text, tarn_error *err)
{
    tarn_bytes bytes = tarn_bytes_of(text);
    char *base64 = tarn_arena_alloc(&self->arena, bytes.len / 3 * 4 + 5);

    self->bytes.len = 0;
    tarn_builder_hex(&self->bytes, bytes);
    if (base64)
        EVP_EncodeBlock((uint8_t *)base64, bytes.data, (int)bytes.len);
    const char *forms[INGEST_PLACEHOLDER_FORMS] = {
        [FORM_TEXT] = tarn_arena_string(&self->arena, text),
        [FORM_BASE64] = base64,
        [FORM_HEX] = tarn_arena_string(&self->arena, tarn_builder_string(&self->bytes)),
        [FORM_HSTORE] = tarn_arena_printf(&self->arena, "{\"%s\":\"%s\"}", text, text),
        [FORM_UUID] = name_uuid(&self->arena, bytes),
    };
    for (size_t i = 0; i < INGEST_PLACEHOLDER_FORMS; i++) {
        if (!forms[i])
            return tarn_fail_no_memory(err);
        self->placeholders[i] = tarn_bytes_of(forms[i]);
    }
    return tarn_builder_check(&self->bytes, err);
}

void ingest_values_free(ingest_values *self)
{
    tarn_arena_free(&self->arena);
    tarn_builder_free(&self->bytes);
    tarn_builder_free(&self->digits);
    tarn_builder_free(&self->json);
    tarn_rows_free(self->moments);
}

static tarn_status refuse(const ingest_field *field, const ingest_json_node *value,
                          const char *what, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "%s%s%s%.*s %s", field->name.len ? "column '" : "",
                     field->name.len ? (const char *)field->name.data : "",
                     field->name.len ? "': " : "", INGEST_QUOTED(value->spelling), what);
}

/* Into self->bytes. */
static bool decode_base64(ingest_values *self, const ingest_json_node *value)
{
    tarn_bytes text = value->text;

    self->bytes.len = 0;
    uint8_t *room = tarn_builder_reserve(&self->bytes, text.len);
    if (!room || value->kind != INGEST_JSON_STRING || text.len % 4 != 0)
        return false;
    size_t padding = text.len > 0 && text.data[text.len - 1] == '=';
    padding += padding && text.data[text.len - 2] == '=';
    /* OpenSSL would pass over spaces, and read padding anywhere as zeros. */
    if (EVP_DecodeBlock(room, text.data, (int)text.len) != (int)(text.len / 4 * 3) ||
        memchr(text.data, '=', text.len - padding))
        return false;
    self->bytes.len = text.len / 4 * 3 - padding;
    return true;
}

static tarn_status require_base64(ingest_values *self, const ingest_field *field,
                                  const ingest_json_node *value, tarn_error *err)
{
    if (decode_base64(self, value))
        return TARN_OK;
    TARN_TRY(tarn_builder_check(&self->bytes, err));
    return refuse(field, value, "is not base64", err);
}

static void add_zeros(tarn_builder *out, int count)
{
    for (; count > 0; count--)
        tarn_builder_byte(out, '0');
}

/* With no zeros after the last decimal, so that one number has one spelling, as a key must. */
static void place_point(const char *digits, int scale, tarn_builder *out)
{
    int len = (int)strlen(digits);

    if (strcmp(digits, "0") == 0)
        scale = 0;
    for (; scale > 0 && digits[len - 1] == '0'; scale--)
        len--;
    int whole = TARN_MAX(len - TARN_MAX(scale, 0), 0);
    tarn_builder_append(out, digits, (size_t)whole);
    add_zeros(out, whole == 0 ? 1 : -scale);
    tarn_builder_text(out, scale > 0 ? "." : "");
    add_zeros(out, scale - len);
    tarn_builder_append(out, digits + whole, (size_t)(len - whole));
}

/* From two's complement in self->bytes, to self->digits. */
static tarn_status spell_unscaled(ingest_values *self, int scale, tarn_error *err)
{
    bool is_negative = self->bytes.data[0] >= 0x80;

    for (size_t i = 0; is_negative && i < self->bytes.len; i++)
        self->bytes.data[i] = (uint8_t)~self->bytes.data[i];
    BIGNUM *magnitude = BN_bin2bn(self->bytes.data, (int)self->bytes.len, NULL);
    char *digits = magnitude && BN_add_word(magnitude, is_negative) ? BN_bn2dec(magnitude) : NULL;
    BN_free(magnitude);
    if (!digits)
        return tarn_fail_no_memory(err);
    self->digits.len = 0;
    tarn_builder_text(&self->digits, is_negative ? "-" : "");
    place_point(digits, scale, &self->digits);
    OPENSSL_free(digits);
    return tarn_builder_check(&self->digits, err);
}

static tarn_status spell_decimal(ingest_values *self, const ingest_field *field,
                                 const ingest_json_node *value, tarn_bytes *out, tarn_error *err)
{
    const ingest_json_node *unscaled = value;
    int64_t scale = field->scale;

    *out = value->text;
    if (value->kind == INGEST_JSON_NUMBER)
        return TARN_OK;
    if (field->spelling == INGEST_AS_VARYING &&
        (!(unscaled = ingest_json_member(value, "value")) ||
         !ingest_json_integer(ingest_json_text(value, "scale"), &scale) || scale < -SCALE_MAX ||
         scale > SCALE_MAX))
        return refuse(field, value, "is not a decimal's scale and value", err);
    TARN_TRY(require_base64(self, field, unscaled, err));
    if (self->bytes.len == 0 || self->bytes.len > UNSCALED_MAX_BYTES)
        return refuse(field, value, "is not a decimal of 1 to 4,096 bytes", err);
    TARN_TRY(spell_unscaled(self, (int)scale, err));
    *out = tarn_builder_bytes(&self->digits);
    return TARN_OK;
}

static tarn_status store_text(tarn_bytes text, tarn_rows *cells, size_t column, tarn_error *err)
{
    return tarn_rows_set_text(cells, column, (const char *)text.data, text.len, err);
}

static tarn_status store_json(tarn_bytes text, tarn_rows *cells, size_t column, tarn_error *err)
{
    return tarn_rows_set_json(cells, column, (const char *)text.data, text.len, err);
}

static tarn_status store_moment(const ingest_field *field, const ingest_json_node *value,
                                tarn_rows *cells, size_t column, tarn_error *err)
{
    tarn_bytes text = value->text;
    int64_t ticks = 0;

    if (value->kind != INGEST_JSON_STRING)
        return ingest_json_integer(text, &ticks)
                   ? tarn_rows_set_integer(cells, column, ticks, err)
                   : refuse(field, value, "is neither a whole number nor a string", err);
    if (ingest_json_spells(text, "infinity") || ingest_json_spells(text, "-infinity"))
        return tarn_rows_set_integer(
            cells, column, text.data[0] == '-' ? MINUS_INFINITY_TICKS : INFINITY_TICKS, err);
    /* Debezium puts it on dates and times too, and a time with no offset is read as UTC. */
    text.len -= text.len > 0 && text.data[text.len - 1] == 'Z';
    return store_text(text, cells, column, err);
}

static tarn_status store_either(ingest_values *self, const ingest_field *field,
                                const ingest_json_node *value, tarn_rows *cells, size_t column,
                                tarn_error *err)
{
    int64_t whole = 0;

    if (!decode_base64(self, value))
        return store_text(value->text, cells, column, err);
    if (ingest_json_integer((tarn_bytes){value->text.data, TARN_MIN(value->text.len, 16)}, &whole))
        return refuse(field, value, "could be digits or base64; pass --decimals text or base64",
                      err);
    return tarn_rows_set_bytes(cells, column, self->bytes.data, self->bytes.len, err);
}

/* libtarn spells a moment only from a cell, so there is a row of scratch with one of each type. */
static tarn_status spell_moment(ingest_values *self, const ingest_field *field,
                                const ingest_json_node *value, tarn_error *err)
{
    static const tarn_pair types[] = {
        {"date", "date"},
        {"time(ms)", "time(ms)"},
        {"time(us)", "time(us)"},
        {"time(ns)", "time(ns)"},
        {"timestamp(ms)", "timestamp(ms)"},
        {"timestamp(us)", "timestamp(us)"},
        {"timestamp(ns)", "timestamp(ns)"},
        {"timestamp(us, UTC)", "timestamp(us, UTC)"},
        {"duration(us)", "duration(us)"},
        {"duration(ns)", "duration(ns)"},
    };
    size_t column = 0;
    char *literal = NULL;

    while (column < TARN_COUNT(types) && strcmp(types[column].value, field->type) != 0)
        column++;
    if (!self->moments)
        TARN_TRY(tarn_rows_new((tarn_pairs){types, TARN_COUNT(types)}, &self->moments, err));
    tarn_rows_cancel_row(self->moments);
    TARN_TRY(store_moment(field, value, self->moments, column, err));
    TARN_TRY(tarn_rows_format_cell(self->moments, column, &literal, err));
    tarn_builder_printf(&self->json, "\"%.*s\"", (int)strlen(literal) - 2, literal + 1);
    free(literal);
    return TARN_OK;
}

static tarn_status respell(ingest_values *self, const ingest_field *field,
                           const ingest_json_node *value, tarn_error *err);

/* A map whose keys are not strings comes as [key, value] pairs. */
static tarn_status respell_pair(ingest_values *self, const ingest_field *map,
                                const ingest_json_node *pair, tarn_error *err)
{
    const ingest_json_node *key = pair + 1;
    size_t start = self->json.len;

    if (pair->kind != INGEST_JSON_ARRAY || pair->size < 3 || key->size != 1 ||
        key[1].size != pair->size - 2)
        return refuse(map, pair, "is not a map's key and value", err);
    TARN_TRY(respell(self, &map->children[0], key, err));
    TARN_TRY(tarn_builder_check(&self->json, err));
    if (self->json.data[start] != '"') {
        self->json.len = start;
        ingest_json_quote(key->text, &self->json);
    }
    tarn_builder_byte(&self->json, ':');
    return respell(self, &map->children[1], key + 1, err);
}

/* Members come in their schema's order, so the search goes on from the last. */
static const ingest_field *find_child(const ingest_field *field, tarn_bytes name, size_t *next)
{
    for (; *next < field->child_count; ++*next) {
        if (tarn_bytes_equal(field->children[*next].name, name))
            return &field->children[(*next)++];
    }
    for (*next = 0; *next < field->child_count; ++*next) {
        if (tarn_bytes_equal(field->children[*next].name, name))
            return &field->children[(*next)++];
    }
    return NULL;
}

static tarn_status respell_nested(ingest_values *self, const ingest_field *field,
                                  const ingest_json_node *value, tarn_error *err)
{
    bool is_list = field->spelling == INGEST_AS_LIST;
    bool is_pairs = field->spelling == INGEST_AS_MAP && value->kind == INGEST_JSON_ARRAY;
    size_t next = 0;

    if (value->kind != (is_list || is_pairs ? INGEST_JSON_ARRAY : INGEST_JSON_OBJECT))
        return refuse(field, value, "is not what its schema says", err);
    tarn_builder_byte(&self->json, is_list ? '[' : '{');
    INGEST_JSON_EACH (item, value) {
        const ingest_field *child = field->spelling == INGEST_AS_STRUCT
                                        ? find_child(field, item->key, &next)
                                        : &field->children[field->child_count - 1];
        if (!child)
            return refuse(field, value, "has a member that its schema lacks", err);
        tarn_builder_text(&self->json, item > value + 1 ? "," : "");
        if (!is_list && !is_pairs) {
            ingest_json_quote(item->key, &self->json);
            tarn_builder_byte(&self->json, ':');
        }
        TARN_TRY(is_pairs ? respell_pair(self, field, item, err) : respell(self, child, item, err));
    }
    tarn_builder_byte(&self->json, is_list ? ']' : '}');
    return TARN_OK;
}

/* Appends to self->json what libtarn would read as that value. */
static tarn_status respell(ingest_values *self, const ingest_field *field,
                           const ingest_json_node *value, tarn_error *err)
{
    tarn_bytes text = value->spelling;

    if (value->kind == INGEST_JSON_NULL || field->spelling == INGEST_AS_TEXT) {
        bool is_json = value->kind == INGEST_JSON_STRING && strcmp(field->type, "json") == 0;
        tarn_builder_append(&self->json, is_json ? value->text.data : text.data,
                            is_json ? value->text.len : text.len);
    } else if (field->spelling >= INGEST_AS_LIST) {
        return respell_nested(self, field, value, err);
    } else if (field->spelling == INGEST_AS_MOMENT) {
        return spell_moment(self, field, value, err);
    } else if (strcmp(field->type, "binary") == 0) {
        TARN_TRY(require_base64(self, field, value, err));
        tarn_builder_byte(&self->json, '"');
        tarn_builder_hex(&self->json, tarn_builder_bytes(&self->bytes));
        tarn_builder_byte(&self->json, '"');
    } else {
        TARN_TRY(spell_decimal(self, field, value, &text, err));
        ingest_json_quote(text, &self->json);
    }
    return TARN_OK;
}

static bool is_placeholder(const ingest_values *self, const ingest_json_node *value)
{
    if (value->kind != INGEST_JSON_STRING)
        return false;
    for (size_t i = 0; i < INGEST_PLACEHOLDER_FORMS; i++) {
        if (tarn_bytes_equal(value->text, self->placeholders[i]))
            return true;
    }
    return false;
}

/* An array of numbers has one for each byte of the placeholder. */
static bool counts_placeholder(ingest_values *self, const ingest_field *field,
                               const ingest_json_node *list)
{
    const ingest_field *items = field && field->spelling == INGEST_AS_LIST ? field->children : NULL;
    tarn_bytes rest = self->placeholders[FORM_TEXT];

    INGEST_JSON_EACH (item, list) {
        tarn_bytes text = item->text;
        int64_t number = 0;
        if (item->kind != INGEST_JSON_NUMBER &&
            (!items || items->spelling < INGEST_AS_BASE64 || items->spelling > INGEST_AS_VARYING ||
             strcmp(items->type, "binary") == 0 ||
             spell_decimal(self, items, item, &text, NULL) != TARN_OK))
            return false;
        if (text.len > 2 && memcmp(text.data + text.len - 2, ".0", 2) == 0)
            text.len -= 2;
        if (rest.len == 0 || !ingest_json_integer(text, &number) || number != (int8_t)rest.data[0])
            return false;
        rest = (tarn_bytes){rest.data + 1, rest.len - 1};
    }
    return rest.len == 0;
}

bool ingest_values_is_unavailable(ingest_values *self, const ingest_field *field,
                                  const ingest_json_node *value)
{
    size_t len = self->placeholders[FORM_TEXT].len;

    if (value->kind < INGEST_JSON_STRING || len == 0)
        return false;
    if (value->size <= 2)
        return is_placeholder(self, value + value->size - 1);
    return value->kind == INGEST_JSON_ARRAY && value->size > len &&
           counts_placeholder(self, field, value);
}

tarn_status ingest_values_store(ingest_values *self, const ingest_field *field,
                                const ingest_json_node *value, tarn_rows *cells, size_t column,
                                tarn_error *err)
{
    tarn_bytes text;

    switch (field->spelling) {
    case INGEST_AS_TEXT:
        return value->kind < INGEST_JSON_ARRAY ? store_text(value->text, cells, column, err)
                                               : store_json(value->spelling, cells, column, err);
    case INGEST_AS_JSON:
        return store_json(value->spelling, cells, column, err);
    case INGEST_AS_MOMENT:
        return store_moment(field, value, cells, column, err);
    case INGEST_AS_BASE64:
        if (value->kind == INGEST_JSON_NUMBER && field->type[0] == 'd')
            return store_text(value->text, cells, column, err);
        TARN_TRY(require_base64(self, field, value, err));
        return tarn_rows_set_bytes(cells, column, self->bytes.data, self->bytes.len, err);
    case INGEST_AS_EITHER:
        return store_either(self, field, value, cells, column, err);
    case INGEST_AS_SCALED:
    case INGEST_AS_VARYING:
        TARN_TRY(spell_decimal(self, field, value, &text, err));
        return store_text(text, cells, column, err);
    default:
        self->json.len = 0;
        TARN_TRY(respell(self, field, value, err));
        TARN_TRY(tarn_builder_check(&self->json, err));
        return store_json(tarn_builder_bytes(&self->json), cells, column, err);
    }
}
