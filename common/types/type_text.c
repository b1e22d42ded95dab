#include "common/types/type_text.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"
#include "common/base/utf8.h"
#include "common/types/syntax.h"

#define ZONE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_/+-:"

/* The first name of each is canonical. */
static const struct {
    tarn_kind kind;
    tarn_layout layout;
    const char *names[8];
} spellings[] = {
    {TARN_TYPE_NULL, TARN_LAYOUT_PLAIN, {"null"}},
    {TARN_TYPE_BOOL, TARN_LAYOUT_PLAIN, {"bool", "boolean"}},
    {TARN_TYPE_INT8, TARN_LAYOUT_PLAIN, {"int8", "tinyint", "byte"}},
    {TARN_TYPE_INT16, TARN_LAYOUT_PLAIN, {"int16", "smallint", "short", "int2"}},
    {TARN_TYPE_INT32, TARN_LAYOUT_PLAIN, {"int32", "int", "integer", "int4"}},
    {TARN_TYPE_INT64, TARN_LAYOUT_PLAIN, {"int64", "bigint", "long"}},
    {TARN_TYPE_UINT8, TARN_LAYOUT_PLAIN, {"uint8", "utinyint"}},
    {TARN_TYPE_UINT16, TARN_LAYOUT_PLAIN, {"uint16", "usmallint"}},
    {TARN_TYPE_UINT32, TARN_LAYOUT_PLAIN, {"uint32", "uinteger"}},
    {TARN_TYPE_UINT64, TARN_LAYOUT_PLAIN, {"uint64", "ubigint"}},
    {TARN_TYPE_FLOAT16, TARN_LAYOUT_PLAIN, {"float16", "half", "halffloat"}},
    {TARN_TYPE_FLOAT32, TARN_LAYOUT_PLAIN, {"float32", "float", "real", "float4"}},
    {TARN_TYPE_FLOAT64, TARN_LAYOUT_PLAIN, {"float64", "double precision", "double", "float8"}},
    {TARN_TYPE_DECIMAL, TARN_LAYOUT_PLAIN, {"decimal", "numeric", "decimal128"}},
    {TARN_TYPE_DATE, TARN_LAYOUT_PLAIN, {"date", "date32"}},
    {TARN_TYPE_DATE, TARN_LAYOUT_LARGE, {"date64"}},
    {TARN_TYPE_TIME, TARN_LAYOUT_PLAIN, {"time"}},
    {TARN_TYPE_TIMESTAMP, TARN_LAYOUT_PLAIN, {"timestamp", "datetime", "timestamp_ntz"}},
    {TARN_TYPE_DURATION, TARN_LAYOUT_PLAIN, {"duration", "interval"}},
    {TARN_TYPE_STRING,
     TARN_LAYOUT_PLAIN,
     {"string", "text", "varchar", "character varying", "character", "char", "utf8"}},
    {TARN_TYPE_STRING, TARN_LAYOUT_LARGE, {"large_string", "large_utf8"}},
    {TARN_TYPE_STRING, TARN_LAYOUT_VIEW, {"string_view"}},
    {TARN_TYPE_JSON, TARN_LAYOUT_PLAIN, {"json", "jsonb"}},
    {TARN_TYPE_JSON, TARN_LAYOUT_LARGE, {"large_json"}},
    {TARN_TYPE_JSON, TARN_LAYOUT_VIEW, {"json_view"}},
    {TARN_TYPE_BINARY, TARN_LAYOUT_PLAIN, {"binary", "blob", "bytea", "bytes", "varbinary"}},
    {TARN_TYPE_BINARY, TARN_LAYOUT_LARGE, {"large_binary"}},
    {TARN_TYPE_BINARY, TARN_LAYOUT_VIEW, {"binary_view"}},
    {TARN_TYPE_FIXED_BINARY, TARN_LAYOUT_PLAIN, {"fixed_binary", "fixed_size_binary", "fixed"}},
    {TARN_TYPE_UUID, TARN_LAYOUT_PLAIN, {"uuid"}},
    {TARN_TYPE_LIST, TARN_LAYOUT_PLAIN, {"list", "array"}},
    {TARN_TYPE_LIST, TARN_LAYOUT_LARGE, {"large_list"}},
    {TARN_TYPE_FIXED_LIST, TARN_LAYOUT_PLAIN, {"fixed_list", "fixed_size_list"}},
    {TARN_TYPE_MAP, TARN_LAYOUT_PLAIN, {"map"}},
    {TARN_TYPE_STRUCT, TARN_LAYOUT_PLAIN, {"struct", "row"}},
};

static const char *const unit_names[] = {"s", "ms", "us", "ns"};

typedef struct {
    tarn_arena *arena;
    const char *at;
    size_t depth;
    tarn_error *err;
} parser;

static tarn_status parse_type(parser *p, tarn_type *out);

static tarn_status parse_kind(parser *p, tarn_type *out)
{
    if (tarn_syntax_accept_words(&p->at, "timestamptz")) {
        *out = (tarn_type){.kind = TARN_TYPE_TIMESTAMP, .zone = "UTC"};
        return TARN_OK;
    }
    for (size_t i = 0; i < TARN_COUNT(spellings); i++) {
        for (const char *const *name = spellings[i].names; *name; name++) {
            if (tarn_syntax_accept_words(&p->at, *name)) {
                *out = (tarn_type){.kind = spellings[i].kind, .layout = spellings[i].layout};
                return TARN_OK;
            }
        }
    }
    return tarn_syntax_fail(
        p->at, "a type such as int64, float64, decimal(9,2), string, bool, date or timestamp",
        p->err);
}

static tarn_status parse_decimal(parser *p, tarn_type *type)
{
    if (!tarn_syntax_accept(&p->at, '('))
        return tarn_syntax_fail(p->at, "a precision and a scale, as in decimal(9,2),", p->err);
    TARN_TRY(tarn_syntax_count(&p->at, &type->precision, p->err));
    if (tarn_syntax_accept(&p->at, ','))
        TARN_TRY(tarn_syntax_count(&p->at, &type->scale, p->err));
    return tarn_syntax_expect(&p->at, ')', p->err);
}

/* By name, or as SQL's count of fractional digits. */
static tarn_status parse_unit(parser *p, tarn_unit *out)
{
    const char *start = p->at;
    tarn_bytes word = tarn_syntax_word(&p->at);

    if (word.len == 1 && tarn_ascii_is_digit(word.data[0])) {
        *out = (tarn_unit)((word.data[0] - '0' + 2) / 3);
        return TARN_OK;
    }
    for (size_t i = 0; i < TARN_COUNT(unit_names); i++) {
        if (tarn_ascii_spells(word, unit_names[i])) {
            *out = (tarn_unit)i;
            return TARN_OK;
        }
    }
    return tarn_syntax_fail(start, "s, ms, us or ns", p->err);
}

static tarn_status parse_zone(parser *p, const char **out)
{
    char first = tarn_syntax_peek(&p->at);
    if (first == '\'' || first == '"')
        return tarn_syntax_quoted(p->arena, &p->at, out, p->err);

    size_t len = strspn(p->at, ZONE_CHARACTERS);
    if (len == 0)
        return tarn_syntax_fail(p->at, "a time zone such as UTC", p->err);
    *out = tarn_arena_copy(p->arena, p->at, len);
    p->at += len;
    return *out ? TARN_OK : tarn_fail_no_memory(p->err);
}

static tarn_status parse_temporal(parser *p, tarn_type *type)
{
    bool is_timestamp = type->kind == TARN_TYPE_TIMESTAMP;

    type->unit = TARN_UNIT_MICRO;
    if (tarn_syntax_accept(&p->at, '(')) {
        TARN_TRY(parse_unit(p, &type->unit));
        if (is_timestamp && tarn_syntax_accept(&p->at, ','))
            TARN_TRY(parse_zone(p, &type->zone));
        TARN_TRY(tarn_syntax_expect(&p->at, ')', p->err));
    }
    if (!type->zone && !tarn_syntax_accept_words(&p->at, "without time zone") && is_timestamp &&
        tarn_syntax_accept_words(&p->at, "with time zone"))
        type->zone = "UTC";
    return TARN_OK;
}

static tarn_status parse_size(parser *p, char before, size_t *out)
{
    int size = 0;

    TARN_TRY(tarn_syntax_expect(&p->at, before, p->err));
    TARN_TRY(tarn_syntax_count(&p->at, &size, p->err));
    *out = (size_t)size;
    return TARN_OK;
}

static tarn_status add_children(parser *p, tarn_type *type, const tarn_field *fields, size_t count)
{
    type->child_count = count;
    type->children = tarn_arena_copy(p->arena, fields, count * sizeof *fields);
    return type->children ? TARN_OK : tarn_fail_no_memory(p->err);
}

static tarn_status parse_field_type(parser *p, tarn_field *field)
{
    TARN_TRY(parse_type(p, &field->type));
    field->nullable =
        tarn_syntax_accept_words(&p->at, "null") || !tarn_syntax_accept_words(&p->at, "not null");
    return TARN_OK;
}

static tarn_status parse_fields(parser *p, tarn_type *type)
{
    tarn_builder fields = {0};
    tarn_status status = TARN_OK;

    do {
        tarn_field field = {0};
        TARN_TRY_DONE(tarn_syntax_name(p->arena, &p->at, &field.name, p->err));
        tarn_syntax_accept(&p->at, ':');
        TARN_TRY_DONE(parse_field_type(p, &field));
        tarn_builder_append(&fields, &field, sizeof field);
    } while (tarn_syntax_accept(&p->at, ','));
    TARN_TRY_DONE(tarn_builder_check(&fields, p->err));
    status =
        add_children(p, type, (const tarn_field *)fields.data, fields.len / sizeof(tarn_field));
done:
    tarn_builder_free(&fields);
    return status;
}

static tarn_status parse_item(parser *p, tarn_type *type)
{
    tarn_field item = {.name = "item"};

    TARN_TRY(parse_field_type(p, &item));
    if (type->kind == TARN_TYPE_FIXED_LIST)
        TARN_TRY(parse_size(p, ',', &type->size));
    return add_children(p, type, &item, 1);
}

static tarn_status parse_entries(parser *p, tarn_type *type)
{
    tarn_field pair[2] = {{.name = "key"}, {.name = "value"}};
    tarn_field entries = {.name = "entries", .type.kind = TARN_TYPE_STRUCT};

    TARN_TRY(parse_field_type(p, &pair[0]));
    pair[0].nullable = false;
    TARN_TRY(tarn_syntax_expect(&p->at, ',', p->err));
    TARN_TRY(parse_field_type(p, &pair[1]));
    TARN_TRY(add_children(p, &entries.type, pair, 2));
    return add_children(p, type, &entries, 1);
}

static tarn_status fail_too_deep(parser *p)
{
    return tarn_fail(p->err, TARN_TOO_LARGE, "types nest at most %d deep", TARN_TYPE_MAX_DEPTH);
}

static tarn_status parse_nested(parser *p, tarn_type *type)
{
    char close = tarn_syntax_accept(&p->at, '(') ? ')' : '>';

    if (close == '>')
        TARN_TRY(tarn_syntax_expect(&p->at, '<', p->err));
    if (++p->depth > TARN_TYPE_MAX_DEPTH)
        return fail_too_deep(p);
    if (type->kind == TARN_TYPE_MAP)
        TARN_TRY(parse_entries(p, type));
    else if (type->kind != TARN_TYPE_STRUCT)
        TARN_TRY(parse_item(p, type));
    else if (tarn_syntax_peek(&p->at) != close)
        TARN_TRY(parse_fields(p, type));
    p->depth--;
    return tarn_syntax_expect(&p->at, close, p->err);
}

static tarn_status parse_parameters(parser *p, tarn_type *type)
{
    size_t unenforced_length = 0;

    switch (type->kind) {
    case TARN_TYPE_DECIMAL:
        return parse_decimal(p, type);
    case TARN_TYPE_TIME:
    case TARN_TYPE_TIMESTAMP:
    case TARN_TYPE_DURATION:
        return parse_temporal(p, type);
    case TARN_TYPE_FIXED_BINARY:
        TARN_TRY(parse_size(p, '(', &type->size));
        return tarn_syntax_expect(&p->at, ')', p->err);
    case TARN_TYPE_STRING:
    case TARN_TYPE_BINARY:
        if (tarn_syntax_peek(&p->at) != '(')
            return TARN_OK;
        TARN_TRY(parse_size(p, '(', &unenforced_length));
        return tarn_syntax_expect(&p->at, ')', p->err);
    default:
        return tarn_type_is_nested(type) ? parse_nested(p, type) : TARN_OK;
    }
}

static tarn_status parse_type(parser *p, tarn_type *out)
{
    TARN_TRY(parse_kind(p, out));
    TARN_TRY(parse_parameters(p, out));
    for (size_t depth = p->depth; tarn_syntax_accept(&p->at, '['); depth++) {
        tarn_field item = {.name = "item", .nullable = true, .type = *out};
        int size = 0;
        bool is_fixed = tarn_syntax_peek(&p->at) != ']';
        if (depth >= TARN_TYPE_MAX_DEPTH)
            return fail_too_deep(p);
        if (is_fixed)
            TARN_TRY(tarn_syntax_count(&p->at, &size, p->err));
        TARN_TRY(tarn_syntax_expect(&p->at, ']', p->err));
        *out = (tarn_type){.kind = is_fixed ? TARN_TYPE_FIXED_LIST : TARN_TYPE_LIST,
                           .size = (size_t)size};
        TARN_TRY(add_children(p, out, &item, 1));
    }
    return TARN_OK;
}

tarn_status tarn_type_parse_prefix(tarn_arena *arena, const char **text, tarn_type *out,
                                   tarn_error *err)
{
    parser p = {.arena = arena, .at = *text, .err = err};
    tarn_type type;

    TARN_TRY(parse_type(&p, &type));
    TARN_TRY(tarn_schema_check(&type, err));
    *text = p.at;
    *out = type;
    return TARN_OK;
}

tarn_status tarn_type_parse(tarn_arena *arena, const char *text, tarn_type *out, tarn_error *err)
{
    tarn_type type;

    TARN_TRY(tarn_type_parse_prefix(arena, &text, &type, err));
    if (tarn_syntax_peek(&text) != '\0')
        return tarn_syntax_fail(text, "nothing after the type", err);
    *out = type;
    return TARN_OK;
}

tarn_status tarn_schema_parse(tarn_arena *arena, const char *text, tarn_schema *out,
                              tarn_error *err)
{
    parser p = {.arena = arena, .at = text, .err = err};
    tarn_schema schema = {.kind = TARN_TYPE_STRUCT};

    TARN_TRY(parse_fields(&p, &schema));
    if (tarn_syntax_peek(&p.at) != '\0')
        return tarn_syntax_fail(p.at, "a comma before the next column", err);
    TARN_TRY(tarn_schema_check(&schema, err));
    *out = schema;
    return TARN_OK;
}

static const char *canonical_name(const tarn_type *type)
{
    const char *name = "unknown";

    for (size_t i = 0; i < TARN_COUNT(spellings); i++)
        if (spellings[i].kind == type->kind &&
            (spellings[i].layout == TARN_LAYOUT_PLAIN || spellings[i].layout == type->layout))
            name = spellings[i].names[0];
    return name;
}

static void format_field_type(const tarn_field *field, tarn_builder *out)
{
    tarn_type_format(&field->type, out);
    if (!field->nullable)
        tarn_builder_text(out, " not null");
}

void tarn_schema_format(const tarn_schema *schema, tarn_builder *out)
{
    for (size_t i = 0; i < schema->child_count; i++) {
        tarn_builder_text(out, i ? ", " : "");
        tarn_syntax_format_name(schema->children[i].name, out);
        tarn_builder_byte(out, ' ');
        format_field_type(&schema->children[i], out);
    }
}

static void format_temporal(const tarn_type *type, tarn_builder *out)
{
    tarn_builder_printf(out, "(%s", unit_names[type->unit]);
    if (type->kind == TARN_TYPE_TIMESTAMP && type->zone) {
        tarn_builder_text(out, ", ");
        if (type->zone[strspn(type->zone, ZONE_CHARACTERS)] == '\0')
            tarn_builder_text(out, type->zone);
        else
            tarn_builder_quoted(out, tarn_bytes_of(type->zone), '\'');
    }
    tarn_builder_byte(out, ')');
}

static void format_children(const tarn_type *type, tarn_builder *out)
{
    tarn_builder_byte(out, '<');
    if (type->kind == TARN_TYPE_STRUCT) {
        tarn_schema_format(type, out);
    } else if (type->kind == TARN_TYPE_MAP) {
        const tarn_field *pair = type->children[0].type.children;
        tarn_type_format(&pair[0].type, out);
        tarn_builder_text(out, ", ");
        format_field_type(&pair[1], out);
    } else {
        format_field_type(&type->children[0], out);
    }
    if (type->kind == TARN_TYPE_FIXED_LIST)
        tarn_builder_printf(out, ", %zu", type->size);
    tarn_builder_byte(out, '>');
}

void tarn_type_format(const tarn_type *type, tarn_builder *out)
{
    tarn_builder_text(out, canonical_name(type));
    if (type->kind == TARN_TYPE_DECIMAL)
        tarn_builder_printf(out, "(%d,%d)", type->precision, type->scale);
    else if (type->kind == TARN_TYPE_FIXED_BINARY)
        tarn_builder_printf(out, "(%zu)", type->size);
    else if (type->kind >= TARN_TYPE_TIME && type->kind <= TARN_TYPE_DURATION)
        format_temporal(type, out);
    else if (tarn_type_is_nested(type))
        format_children(type, out);
}

tarn_short_text tarn_short_text_take(tarn_builder *builder)
{
    tarn_short_text result = {0};
    const char *text = tarn_builder_string(builder);
    size_t len = strnlen(text, sizeof result.text);

    if (len == sizeof result.text) {
        len = tarn_utf8_valid_prefix((const uint8_t *)text, len - sizeof "...");
        memcpy(result.text + len, "...", sizeof "...");
    }
    memcpy(result.text, text, len);
    tarn_builder_free(builder);
    return result;
}

tarn_short_text tarn_type_name(const tarn_type *type)
{
    tarn_builder text = {0};

    tarn_type_format(type, &text);
    return tarn_short_text_take(&text);
}
