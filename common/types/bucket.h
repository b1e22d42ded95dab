/* tarn_order_bucket() inline, for loops over whole columns. Apart, since xxhash.h is large. */
#ifndef TARN_TYPES_BUCKET_H
#define TARN_TYPES_BUCKET_H

#include "common/types/order.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint32_t tarn_bucket_of(tarn_bytes key, uint32_t bucket_count)
{
    return (uint32_t)((XXH3_64bits(key.data, key.len) >> 32) * bucket_count >> 32);
}

/* For a key of one 8-byte column, from tarn_order_of_int64() or a uint64 as it is. */
static inline uint32_t tarn_bucket_of_word(uint64_t word, uint32_t bucket_count)
{
    uint8_t key[sizeof word];

    tarn_order_store_word(word, key);
    return tarn_bucket_of((tarn_bytes){key, sizeof key}, bucket_count);
}

#endif
