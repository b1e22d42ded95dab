/* A read of part of a remote object, as it passes from the prefetcher to the cache to the server.
 */
#ifndef TARN_STORE_RANGE_H
#define TARN_STORE_RANGE_H

#include "common/base/bytes.h"

#include <stdatomic.h>

typedef struct {
    uint64_t offset;
    uint8_t *dst;
    size_t len;
    const atomic_bool *abandoned; /* set once nobody wants the bytes; may be NULL */
} tarn_range;

/* Fills all of the range or fails. Thread-safe. */
typedef struct {
    tarn_status (*read)(void *context, const tarn_range *range, tarn_error *err);
    void *context;
} tarn_range_source;

#endif
