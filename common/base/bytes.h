/* Borrowed byte strings, and a growing array to build them in. */
#ifndef TARN_BASE_BYTES_H
#define TARN_BASE_BYTES_H

#include "common/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t len;
} tarn_bytes;

static inline tarn_bytes tarn_bytes_of(const char *text)
{
    return (tarn_bytes){(const uint8_t *)text, strlen(text)};
}

/* Unsigned and lexicographic; a prefix sorts first. */
static inline int tarn_bytes_compare(tarn_bytes a, tarn_bytes b)
{
    size_t shared = a.len < b.len ? a.len : b.len;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool tarn_bytes_equal(tarn_bytes a, tarn_bytes b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/*
 * Start from {0}. A failed allocation sets `failed` and turns later appends into no-ops, so a
 * caller appends freely and calls tarn_builder_check() once.
 */
typedef struct {
    uint8_t *data;
    size_t len;
    size_t capacity;
    bool failed;
} tarn_builder;

uint8_t *tarn_builder_grow(tarn_builder *builder, size_t extra);

/* Room for `extra` more bytes, which the caller fills and adds to len. NULL on failure. */
static inline uint8_t *tarn_builder_reserve(tarn_builder *builder, size_t extra)
{
    if (builder->capacity - builder->len > extra && !builder->failed)
        return builder->data + builder->len;
    return tarn_builder_grow(builder, extra);
}

static inline void tarn_builder_append(tarn_builder *builder, const void *data, size_t len)
{
    uint8_t *room = tarn_builder_reserve(builder, len);
    if (room && len > 0) {
        memcpy(room, data, len);
        builder->len += len;
    }
}

static inline void tarn_builder_byte(tarn_builder *builder, uint8_t byte)
{
    tarn_builder_append(builder, &byte, 1);
}

static inline void tarn_builder_text(tarn_builder *builder, const char *text)
{
    tarn_builder_append(builder, text, strlen(text));
}

static inline tarn_bytes tarn_builder_bytes(const tarn_builder *builder)
{
    return (tarn_bytes){builder->data, builder->len};
}

TARN_CHECKED static inline tarn_status tarn_builder_check(const tarn_builder *builder,
                                                          tarn_error *err)
{
    return builder->failed ? tarn_fail_no_memory(err) : TARN_OK;
}

void tarn_builder_printf(tarn_builder *builder, const char *format, ...) TARN_PRINTF(2, 3);
/* Lower-case hexadecimal. */
void tarn_builder_hex(tarn_builder *builder, tarn_bytes bytes);
/* Between two of `quote`, which is doubled inside, as in SQL. */
void tarn_builder_quoted(tarn_builder *builder, tarn_bytes text, char quote);
/* The contents with a NUL after them, valid until the next change; "" after a failure. */
const char *tarn_builder_string(tarn_builder *builder);
/* Leaves the builder empty and usable. */
void tarn_builder_free(tarn_builder *builder);

/*
 * Makes room for one more item in a malloc'd array. Pass the address of the array's pointer.
 * On failure the array is unchanged.
 */
TARN_CHECKED tarn_status tarn_array_reserve(void *array, size_t count, size_t *capacity,
                                            size_t item_size, tarn_error *err);

#endif
