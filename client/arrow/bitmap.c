#include "client/arrow/bitmap.h"

#include <string.h>

#define LOW_BITS 0x0101010101010101U

static uint8_t bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

void tarn_bitmap_unpack(const uint8_t *bits, size_t start, size_t count, uint8_t *bytes)
{
    size_t i = 0;

    for (; i < count && (start + i) % 8 != 0; i++)
        bytes[i] = bit_at(bits, start + i);
    for (; i + 8 <= count; i += 8) {
        /* Byte k keeps bit k of its copy, and the sum carries any bit to the byte's top. */
        uint64_t spread = bits[(start + i) / 8] * LOW_BITS & 0x8040201008040201U;
        uint64_t word = (spread + 0x7f * LOW_BITS) >> 7 & LOW_BITS;
        memcpy(bytes + i, &word, sizeof word);
    }
    for (; i < count; i++)
        bytes[i] = bit_at(bits, start + i);
}

/* The product lines up each byte's lowest bit in its top byte. */
static uint8_t pack_eight(const uint8_t *bytes, size_t count)
{
    uint64_t word = 0;
    memcpy(&word, bytes, count);
    return (uint8_t)((word & LOW_BITS) * 0x0102040810204080U >> 56);
}

void tarn_bitmap_pack(const uint8_t *bytes, size_t count, uint8_t *bits)
{
    size_t whole = count / 8;

    for (size_t i = 0; i < whole; i++)
        bits[i] = pack_eight(bytes + i * 8, 8);
    if (count % 8 != 0)
        bits[whole] = pack_eight(bytes + whole * 8, count % 8);
}
