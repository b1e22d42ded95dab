/* Parquet's encodings. Each appends to `out`, and may read TARN_VALUES_PADDING past its input. */
#ifndef TARN_PARQUET_WRITE_ENCODE_H
#define TARN_PARQUET_WRITE_ENCODE_H

#include "client/parquet/write/values.h"

/* The RLE and bit-packing hybrid, with no length in front. Nothing if max_level is 0. */
void tarn_encode_levels(tarn_bytes levels, uint8_t max_level, tarn_builder *out);
/* RLE_DICTIONARY. */
void tarn_encode_ids(const uint16_t *ids, size_t count, size_t dictionary_count, tarn_builder *out);

/* DELTA_BINARY_PACKED of INT32s or INT64s; of byte arrays, their lengths. */
void tarn_encode_deltas(const tarn_page_values *values, tarn_builder *out);

/* PLAIN. Other types are in that encoding already. */
void tarn_encode_bools(const tarn_page_values *values, tarn_builder *out);
void tarn_encode_byte_arrays(const tarn_page_values *values, tarn_builder *out);

static inline unsigned tarn_encode_bit_width(uint64_t max_value)
{
    return max_value ? 64 - (unsigned)__builtin_clzll(max_value) : 0;
}

#endif
