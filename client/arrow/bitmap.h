/* Between Arrow's bitmaps and a column's one byte a row. */
#ifndef TARN_ARROW_BITMAP_H
#define TARN_ARROW_BITMAP_H

#include <stddef.h>
#include <stdint.h>

/* Writes 1 or 0 for each of the bits [start, start + count). */
void tarn_bitmap_unpack(const uint8_t *bits, size_t start, size_t count, uint8_t *bytes);
/* Takes each byte's lowest bit. The unused bits of the last byte written are 0. */
void tarn_bitmap_pack(const uint8_t *bytes, size_t count, uint8_t *bits);

#endif
