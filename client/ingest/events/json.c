#include "client/ingest/events/json.h"

#include "common/base/ascii.h"
#include "common/base/uuid.h"

#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CONTEXT_BYTES 24

/* Readers return the place after what they read, or NULL with `fault` and `reason` set. */
typedef struct {
    ingest_json *json;
    const uint8_t *end;
    tarn_bytes known;
    size_t count;
    const uint8_t *fault;
    const char *reason;
    tarn_status status;
} parser;

static const uint8_t *fail(parser *p, const uint8_t *at, const char *reason)
{
    p->fault = at;
    p->reason = at < p->end ? reason : "it is cut short";
    return NULL;
}

static inline const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* The next quote, backslash or control character. */
static inline const uint8_t *skip_plain_text(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
    for (; end - at >= (ptrdiff_t)sizeof(__m128i); at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, controls));
        if (found)
            return at + __builtin_ctz(found);
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

/* Of \uXXXX, or -1. */
static int32_t read_unit(const uint8_t *at, const uint8_t *end)
{
    int32_t unit = 0;

    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    for (size_t i = 2; i < 6; i++) {
        if (tarn_hex_digit(at[i]) < 0)
            return -1;
        unit = unit << 4 | tarn_hex_digit(at[i]);
    }
    return unit;
}

static uint8_t *put_utf8(uint32_t code, uint8_t *to)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *to++ = (uint8_t)(leads[rest] | code >> 6 * rest);
    while (rest-- > 0)
        *to++ = (uint8_t)(0x80 | (code >> 6 * rest & 0x3f));
    return to;
}

static const uint8_t *read_escape(parser *p, const uint8_t *at, uint8_t **to)
{
    static const uint8_t short_forms[256] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

    if (p->end - at >= 2 && short_forms[at[1]]) {
        *(*to)++ = short_forms[at[1]];
        return at + 2;
    }
    int32_t code = read_unit(at, p->end);
    if (code < 0)
        return fail(p, at, "there is no such escape");
    if (code >= 0xd800 && code < 0xe000) {
        int32_t low = read_unit(at + 6, p->end);
        if (code >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
            return fail(p, at, "this is only half of a character");
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        at += 6;
    }
    *to = put_utf8((uint32_t)code, *to);
    return at + 6;
}

/* No string grows, so room for the rest of the record is taken once, and nothing moves. */
static const uint8_t *read_escaped(parser *p, const uint8_t *at, tarn_bytes *out)
{
    uint8_t *start = tarn_builder_reserve(&p->json->unescaped, (size_t)(p->end - at));
    uint8_t *to = start;

    if (!start) {
        p->status = TARN_NO_MEMORY;
        return NULL;
    }
    while (at) {
        const uint8_t *stop = skip_plain_text(at, p->end);
        to = mempcpy(to, at, (size_t)(stop - at));
        if (stop == p->end || *stop < ' ')
            return fail(p, stop, "a string has a control character");
        if (*stop == '"') {
            *out = (tarn_bytes){start, (size_t)(to - start)};
            p->json->unescaped.len += out->len;
            return stop + 1;
        }
        at = read_escape(p, stop, &to);
    }
    return NULL;
}

/* From just after the opening quote. */
static inline const uint8_t *read_string(parser *p, const uint8_t *at, tarn_bytes *out)
{
    const uint8_t *stop = skip_plain_text(at, p->end);

    if (__builtin_expect(stop == p->end || *stop != '"', 0))
        return read_escaped(p, at, out);
    *out = (tarn_bytes){at, (size_t)(stop - at)};
    return stop + 1;
}

/* At least one, or NULL. */
static inline const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *start = at;

    while (at < end && tarn_ascii_is_digit(*at))
        at++;
    return at > start ? at : NULL;
}

static inline const uint8_t *read_number(parser *p, const uint8_t *start)
{
    const uint8_t *end = p->end;
    const uint8_t *at = start + (*start == '-');

    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')), end);
    return at ? at : fail(p, start, "expected a value");
}

static inline const uint8_t *read_word(parser *p, const uint8_t *at, const char *word)
{
    if ((size_t)(p->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0)
        return at + strlen(word);
    return fail(p, at, "expected a value");
}

static bool grow(parser *p, const uint8_t *at)
{
    ingest_json *json = p->json;

    if (p->count >= INGEST_JSON_MAX_VALUES) {
        p->status = TARN_TOO_LARGE;
        return fail(p, at, "it has more than 2,000,000 values");
    }
    if (tarn_array_reserve(&json->root, p->count, &json->capacity, sizeof *json->root, NULL)) {
        p->status = TARN_NO_MEMORY;
        return false;
    }
    json->capacity = TARN_MIN(json->capacity, INGEST_JSON_MAX_VALUES);
    return true;
}

static const uint8_t *read_nested(parser *p, const uint8_t *at, size_t depth);

static inline __attribute__((always_inline)) const uint8_t *read_value(parser *p, const uint8_t *at,
                                                                       tarn_bytes key, size_t depth)
{
    size_t index = p->count;
    const uint8_t *start = at;

    if (at == p->end)
        return fail(p, at, NULL);
    if (index == p->json->capacity && !grow(p, at))
        return NULL;
    ingest_json_node *node = &p->json->root[p->count++];
    node->key = key;
    node->size = 1;
    if (*at == '"') {
        node->kind = INGEST_JSON_STRING;
        at = read_string(p, at + 1, &node->text);
        node->spelling = (tarn_bytes){start, at ? (size_t)(at - start) : 0};
        return at;
    }
    if (*at == '{' || *at == '[') {
        node->kind = *at == '{' ? INGEST_JSON_OBJECT : INGEST_JSON_ARRAY;
        at = at == p->known.data ? at + p->known.len : read_nested(p, at, depth + 1);
        node = &p->json->root[index];
        node->size = (uint32_t)(p->count - index);
    } else if (*at == 'n') {
        node->kind = INGEST_JSON_NULL;
        at = read_word(p, at, "null");
    } else if (*at == 't' || *at == 'f') {
        node->kind = INGEST_JSON_BOOL;
        at = *at == 't' ? read_word(p, at, "true") : read_word(p, at, "false");
    } else {
        node->kind = INGEST_JSON_NUMBER;
        at = read_number(p, at);
    }
    node->text = node->spelling = (tarn_bytes){start, at ? (size_t)(at - start) : 0};
    return at;
}

/* Skips the spaces on both sides of a mark that must come next. */
static inline const uint8_t *read_mark(const uint8_t *at, const uint8_t *end, uint8_t mark)
{
    if (__builtin_expect(at == end || *at != mark, 0)) {
        at = skip_spaces(at, end);
        if (at == end || *at != mark)
            return NULL;
    }
    return skip_spaces(at + 1, end);
}

static inline const uint8_t *read_key(parser *p, const uint8_t *at, tarn_bytes *key)
{
    if (at == p->end || *at != '"')
        return fail(p, at, "expected a name in quotes");
    if (!(at = read_string(p, at + 1, key)))
        return NULL;
    const uint8_t *value = read_mark(at, p->end, ':');
    return value ? value : fail(p, at, "expected a colon");
}

static const uint8_t *read_nested(parser *p, const uint8_t *at, size_t depth)
{
    const uint8_t *end = p->end;
    bool is_object = *at == '{';
    uint8_t closer = is_object ? '}' : ']';
    tarn_bytes key = {at, 0};

    if (depth > INGEST_JSON_MAX_DEPTH) {
        p->status = TARN_TOO_LARGE;
        return fail(p, at, "it is nested more than 64 deep");
    }
    at = skip_spaces(at + 1, end);
    if (at < end && *at == closer)
        return at + 1;
    for (;;) {
        if (is_object && !(at = read_key(p, at, &key)))
            return NULL;
        if (!(at = read_value(p, at, key, depth)))
            return NULL;
        const uint8_t *next = read_mark(at, end, ',');
        if (!next)
            break;
        at = next;
    }
    at = skip_spaces(at, end);
    return at < end && *at == closer ? at + 1
                                     : fail(p, at, "expected a comma or a closing bracket");
}

tarn_status ingest_json_parse(ingest_json *json, tarn_bytes text, tarn_bytes known, tarn_error *err)
{
    if (text.len == 0)
        return tarn_fail(err, TARN_INVALID, "there is no JSON");
    if (text.len > INGEST_RECORD_MAX_BYTES)
        return tarn_fail(err, TARN_TOO_LARGE, "the record has %zu bytes; the limit is 64 MiB",
                         text.len);

    parser p = {json, text.data + text.len, known, .status = TARN_INVALID};
    json->unescaped.len = 0;
    const uint8_t *at =
        read_value(&p, skip_spaces(text.data, p.end), (tarn_bytes){text.data, 0}, 0);
    if (at && (at = skip_spaces(at, p.end)) == p.end)
        return TARN_OK;
    if (at)
        fail(&p, at, "more follows the value");
    if (p.status == TARN_NO_MEMORY)
        return tarn_fail_no_memory(err);

    size_t offset = (size_t)(p.fault - text.data);
    size_t start = offset - TARN_MIN(offset, CONTEXT_BYTES);
    return tarn_fail(err, p.status, "invalid JSON at byte %zu, near '%.*s': %s", offset + 1,
                     (int)(TARN_MIN(offset + CONTEXT_BYTES, text.len) - start), text.data + start,
                     p.reason);
}

void ingest_json_free(ingest_json *json)
{
    free(json->root);
    tarn_builder_free(&json->unescaped);
    *json = (ingest_json){0};
}

const ingest_json_node *ingest_json_member(const ingest_json_node *object, const char *key)
{
    if (!object || object->kind != INGEST_JSON_OBJECT)
        return NULL;
    INGEST_JSON_EACH (member, object) {
        if (ingest_json_spells(member->key, key))
            return member->kind == INGEST_JSON_NULL ? NULL : member;
    }
    return NULL;
}

tarn_bytes ingest_json_text(const ingest_json_node *object, const char *key)
{
    const ingest_json_node *member = ingest_json_member(object, key);

    return member ? member->text : tarn_bytes_of("");
}

bool ingest_json_integer(tarn_bytes text, int64_t *out)
{
    bool is_negative = text.len > 0 && text.data[0] == '-';
    size_t digits = text.len - is_negative;
    uint64_t magnitude = 0;

    if (digits == 0 || digits > strlen("9223372036854775808"))
        return false;
    for (size_t i = is_negative; i < text.len; i++) {
        if (!tarn_ascii_is_digit(text.data[i]))
            return false;
        magnitude = magnitude * 10 + (uint64_t)(text.data[i] - '0');
    }
    if (magnitude > (uint64_t)INT64_MAX + is_negative)
        return false;
    *out = (int64_t)(is_negative ? 0 - magnitude : magnitude);
    return true;
}

void ingest_json_quote(tarn_bytes text, tarn_builder *out)
{
    tarn_builder_byte(out, '"');
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ' || text.data[i] == '"' || text.data[i] == '\\')
            tarn_builder_printf(out, "\\u%04x", text.data[i]);
        else
            tarn_builder_byte(out, text.data[i]);
    }
    tarn_builder_byte(out, '"');
}
