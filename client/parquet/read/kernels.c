#include "client/parquet/read/kernels.h"

#include "common/base/arithmetic.h"

#include <string.h>

#define INLINED static inline __attribute__((always_inline))

/* Calls kernel(width, ...) so that the compiler knows the width, if it is a common one. */
#define WITH_CONSTANT_WIDTH(kernel, width, ...) \
    ((width) == 8    ? kernel(8, __VA_ARGS__)   \
     : (width) == 4  ? kernel(4, __VA_ARGS__)   \
     : (width) == 16 ? kernel(16, __VA_ARGS__)  \
     : (width) == 2  ? kernel(2, __VA_ARGS__)   \
     : (width) == 1  ? kernel(1, __VA_ARGS__)   \
                     : kernel(width, __VA_ARGS__))

typedef uint64_t two_words __attribute__((vector_size(16)));

TARN_VECTORIZED static uint32_t highest(const uint32_t *ids, size_t count)
{
    uint32_t most = 0;

    for (size_t i = 0; i < count; i++)
        most = TARN_MAX(most, ids[i]);
    return most;
}

INLINED void gather(size_t width, const uint8_t *restrict dictionary, const uint32_t *restrict ids,
                    size_t count, uint8_t *restrict out)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, dictionary + ids[i] * width, width);
}

bool tarn_kernel_gather(const void *dictionary, size_t dictionary_count, size_t width,
                        const uint32_t *ids, size_t count, void *out)
{
    if (highest(ids, count) >= dictionary_count)
        return false;
    WITH_CONSTANT_WIDTH(gather, width, dictionary, ids, count, out);
    return true;
}

INLINED void join(size_t width, const uint8_t *restrict streams, size_t stride, size_t count,
                  uint8_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            out[i * width + k] = streams[k * stride + i];
}

TARN_VECTORIZED static void join_any(const uint8_t *restrict streams, size_t stride, size_t width,
                                     size_t count, uint8_t *restrict out)
{
    WITH_CONSTANT_WIDTH(join, width, streams, stride, count, out);
}

void tarn_kernel_join_streams(const uint8_t *streams, size_t stride, size_t width, size_t count,
                              void *out)
{
    join_any(streams, stride, width, count, out);
}

/* By a mask where it can, since nulls cannot be predicted. */
INLINED void move_or_zero(size_t width, const uint8_t *from, uint8_t keep, uint8_t *to)
{
    uint64_t mask = 0 - (uint64_t)keep;

    if (width <= sizeof mask) {
        uint64_t word = 0;
        memcpy(&word, from, width);
        word &= mask;
        memcpy(to, &word, width);
    } else if (width == sizeof(two_words)) {
        two_words words;
        memcpy(&words, from, sizeof words);
        words &= mask;
        memcpy(to, &words, sizeof words);
    } else if (keep) {
        memmove(to, from, width);
    } else {
        memset(to, 0, width);
    }
}

/* From the last row down, so that nothing is overwritten before it has moved. */
INLINED void spread(size_t width, uint8_t *values, const uint8_t *valid, size_t count,
                    size_t present)
{
#pragma GCC unroll 4
    for (size_t row = count; row-- > 0;) {
        uint8_t keep = valid[row];
        present -= keep;
        move_or_zero(width, values + present * width, keep, values + row * width);
    }
}

void tarn_kernel_spread(void *values, size_t width, const uint8_t *valid, size_t count,
                        size_t present)
{
    WITH_CONSTANT_WIDTH(spread, width, values, valid, count, present);
}
