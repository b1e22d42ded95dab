/* Turns one remote object's reads into few requests, made early and side by side. Thread-safe. */
#ifndef TARN_STORE_PREFETCH_H
#define TARN_STORE_PREFETCH_H

#include "client/store/range.h"
#include "client/store/store.h"
#include "common/base/pool.h"

/* The most that one request asks for. */
#define TARN_PREFETCH_SPAN_BYTES ((size_t)4 << 20)
/* Reading through a gap this wide takes less time than another request. */
#define TARN_PREFETCH_GAP_BYTES ((size_t)256 << 10)

typedef struct tarn_prefetcher tarn_prefetcher;

TARN_CHECKED tarn_status tarn_prefetcher_new(tarn_range_source source, tarn_pool *pool,
                                             tarn_prefetcher **out, tarn_error *err);
/* Stops the requests that are under way. */
void tarn_prefetcher_free(tarn_prefetcher *prefetcher);

/* Only a hint: without memory it does nothing, and a failure shows when the bytes are read. */
void tarn_prefetcher_want(tarn_prefetcher *prefetcher, const tarn_extent *extents, size_t count);
/* Wanted bytes can be forgotten in any pieces. */
void tarn_prefetcher_forget(tarn_prefetcher *prefetcher, tarn_extent extent);
/* Any bytes, wanted or not. */
TARN_CHECKED tarn_status tarn_prefetcher_read(tarn_prefetcher *prefetcher, uint64_t offset,
                                              uint8_t *dst, size_t len, tarn_error *err);

#endif
