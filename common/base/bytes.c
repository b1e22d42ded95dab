#include "common/base/bytes.h"

#include "common/base/arithmetic.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

uint8_t *tarn_builder_grow(tarn_builder *builder, size_t extra)
{
    if (builder->failed || extra > SIZE_MAX / 4 - builder->len) {
        builder->failed = true;
        return NULL;
    }
    size_t capacity = TARN_MAX(builder->len + extra + 64, 2 * builder->capacity);
    uint8_t *data = realloc(builder->data, capacity);
    if (!data) {
        builder->failed = true;
        return NULL;
    }
    builder->data = data;
    builder->capacity = capacity;
    return data + builder->len;
}

void tarn_builder_printf(tarn_builder *builder, const char *format, ...)
{
    size_t needed = 0;

    while (tarn_builder_reserve(builder, needed)) {
        size_t room = builder->capacity - builder->len;
        va_list arguments;
        va_start(arguments, format);
        int written = vsnprintf((char *)builder->data + builder->len, room, format, arguments);
        va_end(arguments);
        builder->failed = written < 0;
        needed = (size_t)written;
        if (needed < room) {
            builder->len += needed;
            return;
        }
    }
}

void tarn_builder_hex(tarn_builder *builder, tarn_bytes bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";
    uint8_t *room = tarn_builder_reserve(builder, 2 * bytes.len);

    if (!room)
        return;
    for (size_t i = 0; i < bytes.len; i++) {
        room[2 * i] = digits[bytes.data[i] >> 4];
        room[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    builder->len += 2 * bytes.len;
}

void tarn_builder_quoted(tarn_builder *builder, tarn_bytes text, char quote)
{
    tarn_builder_byte(builder, (uint8_t)quote);
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == (uint8_t)quote)
            tarn_builder_byte(builder, text.data[i]);
        tarn_builder_byte(builder, text.data[i]);
    }
    tarn_builder_byte(builder, (uint8_t)quote);
}

const char *tarn_builder_string(tarn_builder *builder)
{
    uint8_t *end = tarn_builder_reserve(builder, 0);

    if (!end)
        return "";
    *end = '\0';
    return (const char *)builder->data;
}

void tarn_builder_free(tarn_builder *builder)
{
    free(builder->data);
    *builder = (tarn_builder){0};
}

tarn_status tarn_array_reserve(void *array, size_t count, size_t *capacity, size_t item_size,
                               tarn_error *err)
{
    if (count < *capacity)
        return TARN_OK;

    void *items = NULL;
    size_t grown = TARN_MAX(2 * count, 8);
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return tarn_fail_no_memory(err);
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return TARN_OK;
}
