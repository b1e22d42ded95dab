#include "common/types/syntax.h"

#include "common/base/ascii.h"
#include "common/base/utf8.h"

#define EXCERPT_BYTES 40

static bool is_word_byte(char c)
{
    return tarn_ascii_is_letter(c) || tarn_ascii_is_digit(c) || c == '_' || (uint8_t)c >= 0x80;
}

char tarn_syntax_peek(const char **at)
{
    while (tarn_ascii_is_space(**at))
        ++*at;
    return **at;
}

tarn_bytes tarn_syntax_word(const char **at)
{
    tarn_syntax_peek(at);
    const char *start = *at;
    while (is_word_byte(**at))
        ++*at;
    return (tarn_bytes){(const uint8_t *)start, (size_t)(*at - start)};
}

bool tarn_syntax_accept(const char **at, char symbol)
{
    if (tarn_syntax_peek(at) != symbol)
        return false;
    ++*at;
    return true;
}

bool tarn_syntax_accept_words(const char **at, const char *phrase)
{
    tarn_syntax_peek(at);
    const char *next = *at;

    for (; *phrase; phrase++) {
        if (*phrase == ' ' && tarn_ascii_is_space(*next))
            tarn_syntax_peek(&next);
        else if (tarn_ascii_lower(*next++) != tarn_ascii_lower(*phrase))
            return false;
    }
    if (is_word_byte(*next))
        return false;
    *at = next;
    return true;
}

void tarn_syntax_set_error(const char *at, const char *what, tarn_error *err)
{
    if (tarn_syntax_peek(&at) == '\0') {
        tarn_error_set(err, TARN_INVALID, "expected %s at the end", what);
        return;
    }
    size_t len = tarn_utf8_valid_prefix((const uint8_t *)at, strnlen(at, EXCERPT_BYTES));
    tarn_error_set(err, TARN_INVALID, "expected %s at `%.*s%s`", what, (int)len, at,
                   at[len] ? "..." : "");
}

tarn_status tarn_syntax_expect(const char **at, char symbol, tarn_error *err)
{
    const char what[] = {'`', symbol, '`', '\0'};
    return tarn_syntax_accept(at, symbol) ? TARN_OK : tarn_syntax_fail(*at, what, err);
}

tarn_status tarn_syntax_count(const char **at, int *out, tarn_error *err)
{
    int64_t count = 0;

    tarn_syntax_peek(at);
    const char *next = *at;
    for (; tarn_ascii_is_digit(*next) && count <= INT32_MAX; next++)
        count = count * 10 + (*next - '0');
    if (next == *at || count > INT32_MAX)
        return tarn_syntax_fail(*at, "a whole number up to 2147483647", err);
    *at = next;
    *out = (int)count;
    return TARN_OK;
}

tarn_status tarn_syntax_quoted(tarn_arena *arena, const char **at, const char **out,
                               tarn_error *err)
{
    char quote = tarn_syntax_peek(at);
    const char *start = *at + 1;
    const char *end = strchr(start, quote);

    while (end && end[1] == quote)
        end = strchr(end + 2, quote);
    if (!end)
        return tarn_syntax_fail(*at, "a closing quote for the text", err);

    char *text = tarn_arena_alloc(arena, (size_t)(end - start) + 1);
    if (!text)
        return tarn_fail_no_memory(err);
    *out = text;
    for (; start < end; start += *start == quote ? 2 : 1)
        *text++ = *start;
    *at = end + 1;
    return TARN_OK;
}

tarn_status tarn_syntax_name(tarn_arena *arena, const char **at, const char **out, tarn_error *err)
{
    char first = tarn_syntax_peek(at);
    if (first == '"' || first == '`')
        return tarn_syntax_quoted(arena, at, out, err);

    tarn_bytes word = tarn_syntax_word(at);
    if (word.len == 0)
        return tarn_syntax_fail(*at, "a name", err);
    const char *name = tarn_arena_copy(arena, word.data, word.len);
    if (!name)
        return tarn_fail_no_memory(err);
    *out = name;
    return TARN_OK;
}

void tarn_syntax_format_name(const char *name, tarn_builder *out)
{
    const char *end = name;

    while (is_word_byte(*end))
        end++;
    if (end > name && *end == '\0' && !tarn_ascii_is_digit(*name))
        tarn_builder_text(out, name);
    else
        tarn_builder_quoted(out, tarn_bytes_of(name), '"');
}
