#include "client/arrow/format.h"

#include "common/base/arithmetic.h"
#include "common/types/syntax.h"

#define EXTENSION_NAME "ARROW:extension:name"
#define EXTENSION_METADATA "ARROW:extension:metadata"
#define UUID_EXTENSION "arrow.uuid"
#define JSON_EXTENSION "arrow.json"
#define UUID_BYTES 16

static const char unit_letters[] = "smun";

/* Parameters follow the prefix. A kind's first entry serves any layout that has none. */
static const struct spelling {
    const char *prefix;
    tarn_kind kind;
    tarn_layout layout;
    tarn_arrow_encoding encoding;
    size_t width; /* 0: the type's own */
} spellings[] = {
    {"n", TARN_TYPE_NULL, TARN_LAYOUT_PLAIN, TARN_ARROW_NULL, 0},
    {"b", TARN_TYPE_BOOL, TARN_LAYOUT_PLAIN, TARN_ARROW_BITS, 0},
    {"c", TARN_TYPE_INT8, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"s", TARN_TYPE_INT16, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"i", TARN_TYPE_INT32, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"l", TARN_TYPE_INT64, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"C", TARN_TYPE_UINT8, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"S", TARN_TYPE_UINT16, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"I", TARN_TYPE_UINT32, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"L", TARN_TYPE_UINT64, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"e", TARN_TYPE_FLOAT16, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"f", TARN_TYPE_FLOAT32, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"g", TARN_TYPE_FLOAT64, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"d:", TARN_TYPE_DECIMAL, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"tdD", TARN_TYPE_DATE, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"tdm", TARN_TYPE_DATE, TARN_LAYOUT_LARGE, TARN_ARROW_FIXED, 8},
    {"tt", TARN_TYPE_TIME, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"ts", TARN_TYPE_TIMESTAMP, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"tD", TARN_TYPE_DURATION, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"u", TARN_TYPE_STRING, TARN_LAYOUT_PLAIN, TARN_ARROW_BYTES, 4},
    {"U", TARN_TYPE_STRING, TARN_LAYOUT_LARGE, TARN_ARROW_BYTES, 8},
    {"vu", TARN_TYPE_STRING, TARN_LAYOUT_VIEW, TARN_ARROW_VIEWS, 0},
    {"z", TARN_TYPE_BINARY, TARN_LAYOUT_PLAIN, TARN_ARROW_BYTES, 4},
    {"Z", TARN_TYPE_BINARY, TARN_LAYOUT_LARGE, TARN_ARROW_BYTES, 8},
    {"vz", TARN_TYPE_BINARY, TARN_LAYOUT_VIEW, TARN_ARROW_VIEWS, 0},
    {"w:", TARN_TYPE_FIXED_BINARY, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED, 0},
    {"+l", TARN_TYPE_LIST, TARN_LAYOUT_PLAIN, TARN_ARROW_LIST, 4},
    {"+L", TARN_TYPE_LIST, TARN_LAYOUT_LARGE, TARN_ARROW_LIST, 8},
    {"+vl", TARN_TYPE_LIST, TARN_LAYOUT_PLAIN, TARN_ARROW_LIST_VIEW, 4},
    {"+vL", TARN_TYPE_LIST, TARN_LAYOUT_LARGE, TARN_ARROW_LIST_VIEW, 8},
    {"+w:", TARN_TYPE_FIXED_LIST, TARN_LAYOUT_PLAIN, TARN_ARROW_FIXED_LIST, 0},
    {"+m", TARN_TYPE_MAP, TARN_LAYOUT_PLAIN, TARN_ARROW_LIST, 4},
    {"+s", TARN_TYPE_STRUCT, TARN_LAYOUT_PLAIN, TARN_ARROW_STRUCT, 0},
    {"+r", TARN_TYPE_NULL, TARN_LAYOUT_PLAIN, TARN_ARROW_RUNS, 0},
};

static bool read_count(const char **at, int *out)
{
    return tarn_syntax_count(at, out, NULL) == TARN_OK;
}

static bool read_decimal(const char **at, tarn_arrow_format *format)
{
    int bits = 128;

    if (!read_count(at, &format->type.precision) || !tarn_syntax_accept(at, ','))
        return false;
    bool negative = tarn_syntax_accept(at, '-');
    if (!read_count(at, &format->type.scale) ||
        (tarn_syntax_accept(at, ',') && !read_count(at, &bits)))
        return false;
    format->type.scale *= negative ? -1 : 1;
    format->width = (size_t)bits / 8;
    return bits == 32 || bits == 64 || bits == 128 || bits == 256;
}

static bool read_unit_and_zone(const char *at, tarn_type *type)
{
    const char *letter = *at ? strchr(unit_letters, *at) : NULL;
    if (!letter)
        return false;
    type->unit = (tarn_unit)(letter - unit_letters);
    if (type->kind != TARN_TYPE_TIMESTAMP)
        return at[1] == '\0';
    if (at[1] != ':')
        return false;
    type->zone = at[2] ? at + 2 : NULL;
    return true;
}

static bool read_parameters(const char *at, tarn_arrow_format *format)
{
    int size = 0;

    switch (format->type.kind) {
    case TARN_TYPE_DECIMAL:
        return read_decimal(&at, format) && *at == '\0';
    case TARN_TYPE_TIME:
    case TARN_TYPE_TIMESTAMP:
    case TARN_TYPE_DURATION:
        return read_unit_and_zone(at, &format->type);
    case TARN_TYPE_FIXED_BINARY:
    case TARN_TYPE_FIXED_LIST:
        if (!read_count(&at, &size))
            return false;
        format->type.size = (size_t)size;
        return *at == '\0';
    default:
        return *at == '\0';
    }
}

/* Metadata is a count of pairs, then each string after its length. */
static size_t next_length(const char **at)
{
    int32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length;
    return (size_t)TARN_MAX(length, 0);
}

static tarn_bytes next_string(const char **at)
{
    size_t len = next_length(at);
    *at += len;
    return (tarn_bytes){(const uint8_t *)*at - len, len};
}

static bool is_extension(const char *metadata, const char *name)
{
    for (size_t pairs = metadata ? next_length(&metadata) : 0; pairs > 0; pairs--) {
        tarn_bytes key = next_string(&metadata);
        tarn_bytes value = next_string(&metadata);
        if (tarn_bytes_equal(key, tarn_bytes_of(EXTENSION_NAME)))
            return tarn_bytes_equal(value, tarn_bytes_of(name));
    }
    return false;
}

static void apply_extension(const char *metadata, tarn_type *type)
{
    if (type->kind == TARN_TYPE_STRING && is_extension(metadata, JSON_EXTENSION))
        type->kind = TARN_TYPE_JSON;
    if (type->kind == TARN_TYPE_FIXED_BINARY && type->size == UUID_BYTES &&
        is_extension(metadata, UUID_EXTENSION))
        *type = (tarn_type){.kind = TARN_TYPE_UUID};
}

tarn_status tarn_arrow_format_read(const struct ArrowSchema *arrow, tarn_arrow_format *out,
                                   tarn_error *err)
{
    const char *text = arrow->format ? arrow->format : "";

    for (const struct spelling *s = spellings; s < spellings + TARN_COUNT(spellings); s++) {
        if (s->prefix[0] != text[0] || strncmp(text, s->prefix, strlen(s->prefix)) != 0)
            continue;
        tarn_arrow_format format = {{.kind = s->kind, .layout = s->layout}, s->encoding, s->width};
        if (!read_parameters(text + strlen(s->prefix), &format))
            break;
        apply_extension(arrow->metadata, &format.type);
        if (format.width == 0)
            format.width = tarn_type_width(&format.type);
        *out = format;
        return TARN_OK;
    }
    if (strncmp(text, "+u", 2) == 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "Arrow unions cannot be stored; use a struct");
    if (strncmp(text, "ti", 2) == 0)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "Arrow's calendar intervals cannot be stored; use a duration");
    return tarn_fail(err, TARN_UNSUPPORTED, "the Arrow format \"%.60s\" is unknown", text);
}

static const char *find_prefix(tarn_kind kind, tarn_layout layout)
{
    const char *first = NULL;

    for (const struct spelling *s = spellings; s < spellings + TARN_COUNT(spellings); s++) {
        if (s->kind == kind && s->layout == layout)
            return s->prefix;
        if (s->kind == kind && !first)
            first = s->prefix;
    }
    return first;
}

void tarn_arrow_format_write(const tarn_type *type, bool string_views, tarn_builder *out)
{
    tarn_kind kind = type->kind == TARN_TYPE_JSON   ? TARN_TYPE_STRING
                     : type->kind == TARN_TYPE_UUID ? TARN_TYPE_FIXED_BINARY
                                                    : type->kind;

    tarn_builder_text(out, find_prefix(kind, tarn_arrow_layout(type, string_views)));
    if (kind == TARN_TYPE_DECIMAL)
        tarn_builder_printf(out, "%d,%d", type->precision, type->scale);
    if (kind >= TARN_TYPE_TIME && kind <= TARN_TYPE_DURATION)
        tarn_builder_byte(out, (uint8_t)unit_letters[type->unit]);
    if (kind == TARN_TYPE_TIMESTAMP)
        tarn_builder_printf(out, ":%s", type->zone ? type->zone : "");
    if (kind == TARN_TYPE_FIXED_BINARY)
        tarn_builder_printf(out, "%zu", tarn_type_width(type));
    if (kind == TARN_TYPE_FIXED_LIST)
        tarn_builder_printf(out, "%zu", type->size);
    tarn_builder_byte(out, '\0');
}

static void write_length(size_t length, tarn_builder *out)
{
    tarn_builder_append(out, &(int32_t){(int32_t)length}, sizeof(int32_t));
}

void tarn_arrow_format_write_metadata(const tarn_type *type, tarn_builder *out)
{
    if (type->kind != TARN_TYPE_JSON && type->kind != TARN_TYPE_UUID)
        return;
    const char *name = type->kind == TARN_TYPE_JSON ? JSON_EXTENSION : UUID_EXTENSION;
    const char *strings[] = {EXTENSION_NAME, name, EXTENSION_METADATA, ""};

    write_length(TARN_COUNT(strings) / 2, out);
    for (size_t i = 0; i < TARN_COUNT(strings); i++) {
        write_length(strlen(strings[i]), out);
        tarn_builder_text(out, strings[i]);
    }
}
