/* Parquet's split-block bloom filter. A probe needs only one block of it. */
#ifndef TARN_PARQUET_BLOOM_H
#define TARN_PARQUET_BLOOM_H

#include "common/base/bytes.h"

#define TARN_BLOOM_BLOCK_BYTES 32

/* Of a value's PLAIN encoding, without the length that a byte array has there. */
uint64_t tarn_bloom_hash(const void *value, size_t len);

/* Which of a filter's blocks holds the hash. */
static inline size_t tarn_bloom_block(uint64_t hash, size_t block_count)
{
    return (size_t)(((hash >> 32) * block_count) >> 32);
}

/* False if the hash was never inserted. The block need not be aligned. */
bool tarn_bloom_probe(const uint8_t *block, uint64_t hash);

/* The size of a filter for this many distinct values, with about 1% of false positives. */
size_t tarn_bloom_block_count(size_t values);
/* A filter starts as zeros. */
void tarn_bloom_insert(uint8_t *filter, size_t block_count, const uint64_t *hashes, size_t count);

#endif
