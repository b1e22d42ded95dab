#include "client/parquet/read/unpack.h"

#include "common/base/arithmetic.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A value starts at most 7 bits into a byte, so this many always fit in a 32-bit lane. */
#define MAX_LANE_WIDTH 25

typedef uint64_t four_words __attribute__((vector_size(32)));

static inline uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t low_bits(unsigned width)
{
    return width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX;
}

/* Each word holds eight values. Three steps move them apart: in fours, in twos, then singly. */
TARN_VECTORIZED static void spread_bytes(const uint8_t *packed, unsigned width, unsigned phase,
                                         size_t count, uint8_t *out)
{
    const uint64_t fours = low_bits(4 * width);
    const uint64_t twos = low_bits(2 * width) * 0x0000000100000001U;
    const uint64_t ones = low_bits(width) * 0x0001000100010001U;
    const size_t step = width;

    for (size_t i = 0; i < count; i += sizeof(four_words), packed += 4 * step) {
        four_words words = {word_at(packed), word_at(packed + step), word_at(packed + 2 * step),
                            word_at(packed + 3 * step)};
        words >>= phase;
        words = (words & fours) | (words >> 4 * width & fours) << 32;
        words = (words & twos) | (words >> 2 * width & twos) << 16;
        words = (words & ones) | (words >> width & ones) << 8;
        memcpy(out + i, &words, sizeof words);
    }
}

void tarn_unpack_8(const uint8_t *packed, unsigned width, size_t first, size_t count, uint8_t *out)
{
    size_t bit = first * width;
    spread_bytes(packed + bit / 8, width, bit % 8, count, out);
}

#ifdef __x86_64__
/* Eight values take `width` whole bytes, so one shuffle and one set of shifts serve every eight. */
__attribute__((target("avx2"))) static void
unpack_lanes(const uint8_t *packed, unsigned width, unsigned phase, size_t count, uint32_t *out)
{
    unsigned middle = phase + 4 * width;
    __m256i steps = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                       _mm256_set1_epi32((int)width));
    __m256i bits = _mm256_add_epi32(
        steps, _mm256_setr_m128i(_mm_set1_epi32((int)phase), _mm_set1_epi32((int)(middle % 8))));
    __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((int)low_bits(width));

    for (size_t i = 0; i < count; i += 8, packed += width) {
        __m256i bytes =
            _mm256_loadu2_m128i((const void *)(packed + middle / 8), (const void *)packed);
        __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        _mm256_storeu_si256((void *)(out + i), _mm256_and_si256(values, mask));
    }
}
#endif

void tarn_unpack_32(const uint8_t *packed, unsigned width, size_t first, size_t count,
                    uint32_t *out)
{
    size_t bit = first * width;
    uint64_t mask = low_bits(width);

#ifdef __x86_64__
    if (width <= MAX_LANE_WIDTH && __builtin_cpu_supports("avx2")) {
        unpack_lanes(packed + bit / 8, width, bit % 8, count, out);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++, bit += width)
        out[i] = (uint32_t)(word_at(packed + bit / 8) >> bit % 8 & mask);
}

void tarn_unpack_64(const uint8_t *packed, unsigned width, size_t first, size_t count,
                    uint64_t *out)
{
    size_t bit = first * width;
    uint64_t mask = low_bits(width);

    for (size_t i = 0; i < count; i++, bit += width) {
        const uint8_t *at = packed + bit / 8;
        out[i] = (word_at(at) >> bit % 8 | word_at(at + 1) << (8 - bit % 8)) & mask;
    }
}
