/* Stands in for a server below the prefetcher or the cache: it gives noise, and counts. */
#ifndef TARN_TESTS_RANGE_SOURCE_H
#define TARN_TESTS_RANGE_SOURCE_H

#include "client/store/range.h"
#include "tests/support/store.h"

typedef struct {
    size_t reads;
    size_t bytes;
    bool failing;
} test_source;

static inline tarn_status test_source_read(void *context, const tarn_range *range, tarn_error *err)
{
    test_source *source = context;

    if (source->failing)
        return tarn_fail(err, TARN_IO, "injected fault");
    source->reads++;
    source->bytes += range->len;
    memcpy(range->dst, test_store_noise(range->offset + range->len).data + range->offset,
           range->len);
    return TARN_OK;
}

static inline bool test_source_gave(uint64_t offset, const uint8_t *data, size_t len)
{
    return memcmp(data, test_store_noise(offset + len).data + offset, len) == 0;
}

#endif
