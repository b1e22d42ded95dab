/* Functions of text, which is valid UTF-8. Positions and lengths count characters. */
#include "common/expr/function_bodies.h"

#include "common/base/ascii.h"
#include "common/base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#define RESULT_MAX_BYTES TARN_GIB

static tarn_bytes after(tarn_bytes text, size_t len)
{
    return len ? (tarn_bytes){text.data + len, text.len - len} : text;
}

static size_t character_length(tarn_bytes text)
{
    return tarn_utf8_skip(text.data, text.len, 1);
}

static bool starts_with(tarn_bytes text, tarn_bytes prefix)
{
    return text.len >= prefix.len && tarn_bytes_equal((tarn_bytes){text.data, prefix.len}, prefix);
}

static const uint8_t *find(tarn_bytes text, tarn_bytes part)
{
    return text.len < part.len ? NULL : memmem(text.data, text.len, part.data, part.len);
}

static tarn_status give_room(const tarn_invocation *call, tarn_value *out)
{
    if (call->room->len > RESULT_MAX_BYTES)
        return tarn_fail(call->err, TARN_TOO_LARGE, "the result of %s is over 1 GiB",
                         call->node->function->name);
    out->bytes = tarn_builder_bytes(call->room);
    return tarn_builder_check(call->room, call->err);
}

/* Matches the next character of the pattern, which is not `%`, and moves both past it. */
static bool match_character(tarn_bytes *text, tarn_bytes *pattern, tarn_bytes escape)
{
    bool is_escaped = escape.len > 0 && pattern->len > escape.len && starts_with(*pattern, escape);
    tarn_bytes wanted = after(*pattern, is_escaped ? escape.len : 0);
    size_t len = character_length(wanted);

    if (text->len == 0 || ((is_escaped || wanted.data[0] != '_') &&
                           !starts_with(*text, (tarn_bytes){wanted.data, len})))
        return false;
    *text = after(*text, character_length(*text));
    *pattern = after(wanted, len);
    return true;
}

/* Only the latest `%` is ever retried, which is enough and rules out exponential time. */
tarn_status tarn_function_like(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    tarn_bytes pattern = call->args[1].bytes;
    tarn_bytes escape = call->node->arg_count > 2 ? call->args[2].bytes : (tarn_bytes){0};
    tarn_bytes retry_text = {0};
    tarn_bytes retry_pattern = {0};

    while (text.len > 0 || pattern.len > 0) {
        if (pattern.len > 0 && pattern.data[0] == '%') {
            retry_pattern = pattern = after(pattern, 1);
            retry_text = text;
            if (pattern.len == 0)
                break;
        } else if (pattern.len == 0 || !match_character(&text, &pattern, escape)) {
            if (retry_text.len == 0 || text.len == 0)
                return TARN_OK;
            text = retry_text = after(retry_text, character_length(retry_text));
            pattern = retry_pattern;
        }
    }
    out->integer = true;
    return TARN_OK;
}

tarn_status tarn_function_length(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    out->integer = count;
    return TARN_OK;
}

/* Unicode's case mappings, whatever locale the process has. Set once. */
static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static void append_character(tarn_builder *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    tarn_builder_byte(out, (uint8_t)(leads[rest] | code >> 6 * rest));
    while (rest-- > 0)
        tarn_builder_byte(out, (uint8_t)(0x80 | (code >> 6 * rest & 0x3f)));
}

tarn_status tarn_function_change_case(const tarn_invocation *call, tarn_value *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool lowers = tarn_invoked(call) == TARN_FUNCTION_LOWER;
    tarn_bytes text = call->args[0].bytes;
    uint8_t *ascii = tarn_builder_reserve(call->room, text.len);
    uint8_t first = lowers ? 'A' : 'a';
    size_t len = 0;

    for (; ascii && len < text.len && text.data[len] < 0x80; len++)
        ascii[len] = text.data[len] ^ ((uint8_t)(text.data[len] - first) < 26 ? 'a' - 'A' : 0);
    call->room->len = len;
    for (text = after(text, len); text.len > 0; text = after(text, len)) {
        uint32_t code = 0;
        pthread_once(&once, load_unicode);
        if (!unicode)
            return tarn_fail(call->err, TARN_UNSUPPORTED,
                             "changing the case of text needs the system's C.UTF-8 locale");
        len = tarn_utf8_decode(text.data, text.len, &code);
        if (len == 0)
            return tarn_fail(call->err, TARN_INVALID, "the text is not UTF-8");
        append_character(call->room,
                         lowers ? towlower_l(code, unicode) : towupper_l(code, unicode));
    }
    return give_room(call, out);
}

tarn_status tarn_function_trim(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    tarn_bytes unwanted = call->node->arg_count > 1 ? call->args[1].bytes : tarn_bytes_of(" ");

    while (tarn_invoked(call) != TARN_FUNCTION_RTRIM && text.len > 0 &&
           find(unwanted, (tarn_bytes){text.data, character_length(text)}))
        text = after(text, character_length(text));
    while (tarn_invoked(call) != TARN_FUNCTION_LTRIM && text.len > 0) {
        size_t last = tarn_order_shorten_lower(text, text.len - 1, true).len;
        if (!find(unwanted, after(text, last)))
            break;
        text.len = last;
    }
    out->bytes = text;
    return TARN_OK;
}

/* The bytes before a position, which counts from 1 and may lie outside the text. */
static size_t bytes_before(tarn_bytes text, tarn_int128 position)
{
    return position < 1 ? 0 : tarn_utf8_skip(text.data, text.len, (size_t)(position - 1));
}

tarn_status tarn_function_substring(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    tarn_int128 start = call->args[1].integer;
    tarn_int128 count = call->node->arg_count > 2 ? call->args[2].integer : INT64_MAX;

    /* Engines disagree on what these mean. */
    if (start < 0 || count < 0)
        return tarn_fail(call->err, TARN_INVALID, "substring takes no negative start or length");
    text.len = bytes_before(text, start + count);
    out->bytes = after(text, bytes_before(text, start));
    return TARN_OK;
}

tarn_status tarn_function_replace(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    tarn_bytes old = call->args[1].bytes;
    tarn_bytes new = call->args[2].bytes;
    const uint8_t *found = NULL;

    while (old.len > 0 && call->room->len <= RESULT_MAX_BYTES && (found = find(text, old))) {
        size_t kept = (size_t)(found - text.data);
        tarn_builder_append(call->room, text.data, kept);
        tarn_builder_append(call->room, new.data, new.len);
        text = after(text, kept + old.len);
    }
    tarn_builder_append(call->room, text.data, text.len);
    return give_room(call, out);
}

tarn_status tarn_function_concat(const tarn_invocation *call, tarn_value *out)
{
    for (size_t i = 0; i < call->node->arg_count && call->room->len <= RESULT_MAX_BYTES; i++)
        if (!call->args[i].is_null)
            tarn_builder_append(call->room, call->args[i].bytes.data, call->args[i].bytes.len);
    return give_room(call, out);
}

tarn_status tarn_function_search(const tarn_invocation *call, tarn_value *out)
{
    tarn_bytes text = call->args[0].bytes;
    tarn_bytes part = call->args[1].bytes;

    if (tarn_invoked(call) == TARN_FUNCTION_CONTAINS)
        out->integer = part.len == 0 || find(text, part);
    else if (tarn_invoked(call) == TARN_FUNCTION_STARTS_WITH)
        out->integer = starts_with(text, part);
    else
        out->integer = text.len >= part.len && starts_with(after(text, text.len - part.len), part);
    return TARN_OK;
}
