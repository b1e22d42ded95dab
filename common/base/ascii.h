/* Character classes and case that no locale can change, unlike those of <ctype.h>. */
#ifndef TARN_BASE_ASCII_H
#define TARN_BASE_ASCII_H

#include "common/base/bytes.h"

static inline bool tarn_ascii_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool tarn_ascii_is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool tarn_ascii_is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline int tarn_ascii_lower(int c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

/* Like strcasecmp(). */
static inline int tarn_ascii_compare_caseless(const char *a, const char *b)
{
    for (;; a++, b++) {
        int order = tarn_ascii_lower((uint8_t)*a) - tarn_ascii_lower((uint8_t)*b);
        if (order != 0 || *a == '\0')
            return order;
    }
}

/* Whether the text is the word, in any case. */
static inline bool tarn_ascii_spells(tarn_bytes text, const char *word)
{
    size_t i = 0;

    for (; i < text.len; i++)
        if (!word[i] || tarn_ascii_lower(text.data[i]) != tarn_ascii_lower(word[i]))
            return false;
    return word[i] == '\0';
}

static inline tarn_bytes tarn_ascii_trim(tarn_bytes text)
{
    while (text.len > 0 && tarn_ascii_is_space(text.data[0]))
        text = (tarn_bytes){text.data + 1, text.len - 1};
    while (text.len > 0 && tarn_ascii_is_space(text.data[text.len - 1]))
        text.len--;
    return text;
}

#endif
