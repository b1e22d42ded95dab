/*
 * Bit-packed integers, least significant bit first. Each function starts at the value numbered
 * `first`, and may run up to TARN_UNPACK_SLACK bytes past the end of its input and its output.
 */
#ifndef TARN_PARQUET_READ_UNPACK_H
#define TARN_PARQUET_READ_UNPACK_H

#include <stddef.h>
#include <stdint.h>

#define TARN_UNPACK_SLACK 64

/* Widths of up to 7 bits. */
void tarn_unpack_8(const uint8_t *packed, unsigned width, size_t first, size_t count, uint8_t *out);
void tarn_unpack_32(const uint8_t *packed, unsigned width, size_t first, size_t count,
                    uint32_t *out);
void tarn_unpack_64(const uint8_t *packed, unsigned width, size_t first, size_t count,
                    uint64_t *out);

/* The bits that it takes to write every number up to max_value. */
static inline unsigned tarn_unpack_width(uint32_t max_value)
{
    return max_value ? 32 - (unsigned)__builtin_clz(max_value) : 0;
}

#endif
