#include "client/store/prefetch.h"

#include "client/arrow/buffer.h"
#include "common/base/arithmetic.h"

#include <pthread.h>
#include <stdlib.h>

/* One request. Spans never overlap, so each wanted byte counts in just one. */
typedef struct span {
    tarn_prefetcher *prefetcher;
    tarn_extent extent;
    tarn_buffer *bytes; /* malloc would keep what each of the many threads had freed */
    atomic_bool abandoned;
    tarn_job job;

    /* Under the prefetcher's lock. */
    uint64_t wanted_bytes; /* and not yet forgotten; a byte that was wanted twice counts twice */
    size_t references;     /* one for each reader, and one for being listed */
    bool started;
    struct span *next;

    pthread_mutex_t finishing; /* one reader at a time waits for the job */
    tarn_error failure;
} span;

struct tarn_prefetcher {
    tarn_range_source source;
    tarn_pool *pool;
    pthread_mutex_t lock;
    span *spans; /* ascending */
};

typedef struct {
    tarn_range_source source;
    tarn_range range;
} direct_read;

static uint64_t end_of(tarn_extent extent)
{
    return extent.offset + extent.len;
}

static uint64_t overlap(tarn_extent a, tarn_extent b)
{
    uint64_t start = TARN_MAX(a.offset, b.offset);
    uint64_t end = TARN_MIN(end_of(a), end_of(b));
    return end > start ? end - start : 0;
}

tarn_status tarn_prefetcher_new(tarn_range_source source, tarn_pool *pool, tarn_prefetcher **out,
                                tarn_error *err)
{
    tarn_prefetcher *prefetcher = calloc(1, sizeof *prefetcher);

    if (!prefetcher)
        return tarn_fail_no_memory(err);
    prefetcher->source = source;
    prefetcher->pool = pool;
    pthread_mutex_init(&prefetcher->lock, NULL);
    *out = prefetcher;
    return TARN_OK;
}

/* All are told to stop before any is waited for. */
static void free_spans(span *list)
{
    for (span *item = list; item; item = item->next)
        item->abandoned = true;
    while (list) {
        span *item = list;
        list = item->next;
        tarn_pool_abandon(item->prefetcher->pool, &item->job);
        pthread_mutex_destroy(&item->finishing);
        tarn_buffer_release(item->bytes);
        free(item);
    }
}

void tarn_prefetcher_free(tarn_prefetcher *prefetcher)
{
    if (!prefetcher)
        return;
    free_spans(prefetcher->spans);
    pthread_mutex_destroy(&prefetcher->lock);
    free(prefetcher);
}

static tarn_status fetch_span(void *context, size_t index, tarn_error *err)
{
    span *item = context;
    tarn_range_source source = item->prefetcher->source;

    (void)index;
    item->bytes = tarn_buffer_new(item->extent.len);
    if (!item->bytes)
        return tarn_fail_no_memory(err);
    tarn_range range = {item->extent.offset, item->bytes->data, item->extent.len, &item->abandoned};
    return source.read(source.context, &range, err);
}

/* Whether a span that has not been asked for yet can grow to take in the byte at `offset`. */
static bool can_reach(const span *item, uint64_t offset)
{
    return !item->started && offset - end_of(item->extent) <= TARN_PREFETCH_GAP_BYTES &&
           offset - item->extent.offset < TARN_PREFETCH_SPAN_BYTES;
}

/* The span that holds the first of these bytes, grown or made to hold as many as it can. */
static span *span_for(tarn_prefetcher *prefetcher, tarn_extent wanted)
{
    span **link = &prefetcher->spans;
    span *item = NULL;

    for (; *link && (*link)->extent.offset <= wanted.offset; link = &(*link)->next)
        item = *link;
    if (item && wanted.offset < end_of(item->extent))
        return item;

    if (!item || !can_reach(item, wanted.offset)) {
        item = calloc(1, sizeof *item);
        if (!item)
            return NULL;
        item->prefetcher = prefetcher;
        item->extent.offset = wanted.offset;
        item->references = 1;
        pthread_mutex_init(&item->finishing, NULL);
        item->next = *link;
        *link = item;
    }
    uint64_t end = TARN_MIN(end_of(wanted), item->extent.offset + TARN_PREFETCH_SPAN_BYTES);
    if (item->next)
        end = TARN_MIN(end, item->next->extent.offset);
    item->extent.len = end - item->extent.offset;
    return item;
}

void tarn_prefetcher_want(tarn_prefetcher *prefetcher, const tarn_extent *extents, size_t count)
{
    pthread_mutex_lock(&prefetcher->lock);
    for (size_t i = 0; i < count; i++) {
        tarn_extent rest = extents[i];
        for (span *item; rest.len > 0 && (item = span_for(prefetcher, rest));) {
            uint64_t taken = overlap(rest, item->extent);
            item->wanted_bytes += taken;
            rest = (tarn_extent){rest.offset + taken, rest.len - taken};
        }
    }
    for (span *item = prefetcher->spans; item; item = item->next) {
        if (!item->started)
            tarn_pool_start(prefetcher->pool, &item->job, fetch_span, item, 1);
        item->started = true;
    }
    pthread_mutex_unlock(&prefetcher->lock);
}

void tarn_prefetcher_forget(tarn_prefetcher *prefetcher, tarn_extent extent)
{
    span *unused = NULL;

    pthread_mutex_lock(&prefetcher->lock);
    for (span **link = &prefetcher->spans; *link && (*link)->extent.offset < end_of(extent);) {
        span *item = *link;
        uint64_t shared = overlap(item->extent, extent);
        item->wanted_bytes -= TARN_MIN(shared, item->wanted_bytes);
        if (item->wanted_bytes > 0) {
            link = &item->next;
            continue;
        }
        *link = item->next;
        item->next = NULL;
        if (--item->references == 0) {
            item->next = unused;
            unused = item;
        }
    }
    pthread_mutex_unlock(&prefetcher->lock);
    free_spans(unused);
}

static tarn_status read_piece(void *context, size_t index, tarn_error *err)
{
    const direct_read *read = context;
    size_t skipped = index * TARN_PREFETCH_SPAN_BYTES;
    tarn_range piece = {.offset = read->range.offset + skipped,
                        .dst = read->range.dst + skipped,
                        .len = TARN_MIN(read->range.len - skipped, TARN_PREFETCH_SPAN_BYTES)};

    return read->source.read(read->source.context, &piece, err);
}

static tarn_status read_directly(const tarn_prefetcher *prefetcher, tarn_range range,
                                 tarn_error *err)
{
    direct_read read = {prefetcher->source, range};
    size_t pieces = tarn_divide_up(range.len, TARN_PREFETCH_SPAN_BYTES);

    return tarn_pool_run(pieces > 1 ? prefetcher->pool : NULL, read_piece, &read, pieces, err);
}

/* If the request is still queued, the reader makes it itself. */
static tarn_status read_span(span *item, tarn_range range, tarn_error *err)
{
    pthread_mutex_lock(&item->finishing);
    if (item->failure.status == TARN_OK)
        item->failure.status = tarn_pool_finish(item->prefetcher->pool, &item->job, &item->failure);
    tarn_status status = item->failure.status;
    pthread_mutex_unlock(&item->finishing);

    /* The interrupt that stopped it may have been meant for another operation. */
    if (status == TARN_CANCELLED)
        return read_directly(item->prefetcher, range, err);
    if (status != TARN_OK)
        return tarn_error_copy(err, &item->failure);
    memcpy(range.dst, item->bytes->data + (range.offset - item->extent.offset), range.len);
    return TARN_OK;
}

/* Cuts the range at the next edge of a span. Returns that span, referenced, if it holds the range.
 */
static span *find_span(tarn_prefetcher *prefetcher, tarn_range *range)
{
    pthread_mutex_lock(&prefetcher->lock);
    span *item = prefetcher->spans;
    while (item && end_of(item->extent) <= range->offset)
        item = item->next;
    if (item && item->extent.offset <= range->offset) {
        range->len = TARN_MIN(range->len, end_of(item->extent) - range->offset);
        item->references++;
    } else if (item) {
        range->len = TARN_MIN(range->len, item->extent.offset - range->offset);
        item = NULL;
    }
    pthread_mutex_unlock(&prefetcher->lock);
    return item;
}

static void release_span(span *item)
{
    pthread_mutex_lock(&item->prefetcher->lock);
    bool unused = --item->references == 0;
    pthread_mutex_unlock(&item->prefetcher->lock);
    if (unused)
        free_spans(item);
}

tarn_status tarn_prefetcher_read(tarn_prefetcher *prefetcher, uint64_t offset, uint8_t *dst,
                                 size_t len, tarn_error *err)
{
    tarn_status status = TARN_OK;

    for (size_t done = 0; done < len && status == TARN_OK;) {
        tarn_range range = {.offset = offset + done, .dst = dst + done, .len = len - done};
        span *item = find_span(prefetcher, &range);
        status = item ? read_span(item, range, err) : read_directly(prefetcher, range, err);
        if (item)
            release_span(item);
        done += range.len;
    }
    return status;
}
