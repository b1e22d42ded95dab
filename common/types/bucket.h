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

#endif
