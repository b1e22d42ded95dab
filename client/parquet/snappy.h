/*
 * A Snappy decoder. Most Parquet files use this codec, and Debian 12's library, which calls memmove
 * for every few bytes, would take most of the time of reading them.
 */
#ifndef TARN_PARQUET_SNAPPY_H
#define TARN_PARQUET_SNAPPY_H

#include "common/base/bytes.h"

/* Fills exactly out_len bytes or returns false. Neither side needs padding. */
bool tarn_snappy_decode(tarn_bytes in, uint8_t *out, size_t out_len);

#endif
