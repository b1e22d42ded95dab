/*
 * Lanes take the pieces in turn. Each reads a load of batches as a job on the pool, then waits. The
 * caller takes the load of the lane with the earliest piece, which at once begins its next.
 */
#include "client/table/scan/ordered.h"

#include "client/arrow/select.h"

#include <stdlib.h>

/* The first rows come soon, and a small table never starts a thread. */
#define FIRST_LOAD_BYTES TARN_MIB
#define COLUMN_OVERHEAD_BYTES 256

typedef struct {
    tarn_batch **items;
    size_t count;
    size_t capacity;
} batch_list;

typedef struct {
    const tarn_reading *reading;
    const tarn_piece *piece; /* NULL: none is left */
    tarn_stream *rows;       /* NULL before the piece's first load and after its last */
    size_t load_bytes;
    batch_list load;
    tarn_job job;
} lane;

typedef struct {
    tarn_stream stream;
    tarn_reading reading;
    const tarn_interrupt *callers_interrupt;
    tarn_interrupt interrupt;
    atomic_bool is_closing;
    tarn_pool *ahead; /* NULL: a load is read only once it is needed */
    tarn_pieces waiting;
    uint64_t rows_left;
    bool is_started;
    tarn_error failure;
    batch_list ready;
    size_t ready_at;
    size_t head;
    lane lanes[];
} ordered;

static bool should_stop(void *context)
{
    const ordered *self = context;
    return self->is_closing || tarn_interrupt_check(self->callers_interrupt, NULL) != TARN_OK;
}

static tarn_status read_load(void *context, size_t index, tarn_error *err)
{
    lane *at = context;
    batch_list *load = &at->load;

    (void)index;
    if (!at->rows)
        TARN_TRY(tarn_result_open(at->reading, at->piece, &at->rows, err));
    for (size_t bytes = 0, rows = 0; bytes < at->load_bytes && rows < at->reading->limit;) {
        tarn_batch *batch = NULL;
        TARN_TRY(tarn_array_reserve(&load->items, load->count, &load->capacity,
                                    sizeof(tarn_batch *), err));
        TARN_TRY(at->rows->next(at->rows, &batch, err));
        if (!batch) {
            tarn_stream_close(at->rows);
            at->rows = NULL;
            break;
        }
        load->items[load->count++] = batch;
        rows += batch->length;
        bytes += tarn_column_size(batch) + (batch->child_count + 1) * COLUMN_OVERHEAD_BYTES;
    }
    return TARN_OK;
}

/* One load is with the caller while every lane reads another. */
static size_t full_load_bytes(const tarn_reading *reading)
{
    return reading->lane_bytes * reading->lanes / (reading->lanes + 1) + 1;
}

static void take_piece(ordered *self, lane *at)
{
    at->piece = self->waiting.count > 0 ? self->waiting.items++ : NULL;
    self->waiting.count -= at->piece != NULL;
}

static void start_lanes(ordered *self)
{
    for (size_t i = 0; i < self->reading.lanes; i++) {
        lane *at = &self->lanes[i];
        at->reading = &self->reading;
        at->load_bytes = full_load_bytes(&self->reading);
        take_piece(self, at);
        if (i == 0)
            at->load_bytes = TARN_MIN(at->load_bytes, FIRST_LOAD_BYTES);
        else if (at->piece)
            tarn_pool_start(self->ahead, &at->job, read_load, at, 1);
    }
}

static tarn_status take_load(ordered *self, tarn_error *err)
{
    lane *at = &self->lanes[self->head];
    batch_list spent = {self->ready.items, 0, self->ready.capacity};

    TARN_TRY(self->is_started ? tarn_pool_finish(self->ahead, &at->job, err)
                              : read_load(at, 0, err));
    self->is_started = true;
    self->ready = at->load;
    self->ready_at = 0;
    at->load = spent;
    at->load_bytes = TARN_MIN(4 * at->load_bytes, full_load_bytes(&self->reading));
    if (!at->rows) {
        take_piece(self, at);
        self->head = (self->head + 1) % self->reading.lanes;
    }
    if (at->piece)
        tarn_pool_start(self->ahead, &at->job, read_load, at, 1);
    return TARN_OK;
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    ordered *self = (ordered *)stream;

    *out = NULL;
    if (self->rows_left == 0)
        return TARN_OK;
    if (!self->is_started && self->failure.status == TARN_OK)
        start_lanes(self);
    while (self->failure.status == TARN_OK && self->ready_at == self->ready.count) {
        if (!self->lanes[self->head].piece)
            return TARN_OK;
        self->failure.status = take_load(self, &self->failure);
    }
    if (self->failure.status != TARN_OK)
        return tarn_error_copy(err, &self->failure);

    tarn_batch *batch = self->ready.items[self->ready_at++];
    size_t length = (size_t)TARN_MIN(batch->length, self->rows_left);
    tarn_status status = tarn_column_slice(batch, 0, length, out, err);
    tarn_column_release(batch);
    self->rows_left -= length;
    self->is_closing = self->rows_left == 0;
    return status;
}

static void release_from(batch_list *list, size_t first)
{
    for (size_t i = first; i < list->count; i++)
        tarn_column_release(list->items[i]);
    free(list->items);
}

static void close_ordered(tarn_stream *stream)
{
    ordered *self = (ordered *)stream;

    self->is_closing = true;
    for (size_t i = 0; i < self->reading.lanes; i++) {
        tarn_pool_abandon(self->ahead, &self->lanes[i].job);
        tarn_stream_close(self->lanes[i].rows);
        release_from(&self->lanes[i].load, 0);
    }
    release_from(&self->ready, self->ready_at);
    free(self);
}

tarn_status tarn_ordered_open(const tarn_reading *reading, tarn_pieces pieces, tarn_stream **out,
                              tarn_error *err)
{
    ordered *self = calloc(1, sizeof *self + reading->lanes * sizeof(lane));
    bool needs_little = !reading->query->filter && reading->limit <= FIRST_LOAD_BYTES / 16;

    if (!self)
        return tarn_fail_no_memory(err);
    self->stream = (tarn_stream){&reading->query->schema, next_batch, close_ordered};
    self->reading = *reading;
    self->reading.interrupt = &self->interrupt;
    self->callers_interrupt = reading->interrupt;
    self->interrupt = (tarn_interrupt){should_stop, self};
    self->ahead = needs_little ? NULL : reading->pool;
    self->waiting = pieces;
    self->rows_left = reading->limit;
    *out = &self->stream;
    return TARN_OK;
}
