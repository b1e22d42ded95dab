/* Physical values, one after another with no nulls: a page's, or a dictionary's. */
#ifndef TARN_PARQUET_WRITE_VALUES_H
#define TARN_PARQUET_WRITE_VALUES_H

#include "common/base/bytes.h"

/* Loops may read or write this far past the end of the values, and of any encoder's input. */
#define TARN_VALUES_PADDING 64

#define TARN_ALWAYS_INLINE static inline __attribute__((always_inline))

static inline uint64_t tarn_load_word(const uint8_t *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return word;
}

typedef struct {
    size_t width; /* 0 for byte arrays */
    size_t count;
    tarn_builder data;
    tarn_builder offsets; /* of byte arrays: count + 1 uint32s, from 0 */
} tarn_page_values;

static inline void tarn_page_values_reset(tarn_page_values *values, size_t width)
{
    const uint32_t start = 0;

    values->width = width;
    values->count = values->data.len = values->offsets.len = 0;
    tarn_builder_reserve(&values->data, TARN_VALUES_PADDING);
    tarn_builder_append(&values->offsets, &start, sizeof start);
}

static inline const uint32_t *tarn_page_values_offsets(const tarn_page_values *values)
{
    return (const uint32_t *)values->offsets.data;
}

static inline tarn_bytes tarn_page_values_at(const tarn_page_values *values, size_t index)
{
    const uint32_t *offsets = tarn_page_values_offsets(values);

    if (values->width)
        return (tarn_bytes){values->data.data + index * values->width, values->width};
    return (tarn_bytes){values->data.data + offsets[index], offsets[index + 1] - offsets[index]};
}

/* False if memory runs out. */
static inline bool tarn_page_values_append(tarn_page_values *values, tarn_bytes value)
{
    uint32_t end = (uint32_t)(values->data.len + value.len);

    if (!tarn_builder_reserve(&values->data, value.len + TARN_VALUES_PADDING))
        return false;
    if (values->width == 0)
        tarn_builder_append(&values->offsets, &end, sizeof end);
    if (values->offsets.failed)
        return false;
    tarn_builder_append(&values->data, value.data, value.len);
    values->count++;
    return true;
}

/* About their size in the PLAIN encoding. */
static inline size_t tarn_page_values_size(const tarn_page_values *values)
{
    return values->data.len + (values->width ? 0 : values->count * sizeof(uint32_t));
}

static inline bool tarn_page_values_failed(const tarn_page_values *values)
{
    return values->data.failed || values->offsets.failed;
}

static inline void tarn_page_values_free(tarn_page_values *values)
{
    tarn_builder_free(&values->data);
    tarn_builder_free(&values->offsets);
}

#endif
