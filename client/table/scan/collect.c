#include "client/table/scan/collect.h"

#include "client/arrow/export.h"
#include "client/compute/sink.h"
#include "client/table/scan/ordered.h"

#include <errno.h>
#include <stdlib.h>

/* Each batch is exported by the thread that read it, while it is still in that one's cache. */
typedef struct {
    tarn_sink sink;
    const tarn_schema *schema;
    bool string_views;
    struct ArrowArray *arrays;
    size_t count;
    size_t capacity;
    size_t given;
} shelf;

typedef struct {
    tarn_arena arena;
    tarn_schema schema;
    bool string_views;
    shelf *shelves;
    size_t count;
    size_t at;
    tarn_error failure;
} collection;

typedef struct {
    const tarn_reading *reading;
    tarn_pieces pieces;
    shelf *shelves;
} collecting;

static tarn_status shelve(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    shelf *self = (shelf *)sink;

    TARN_TRY(
        tarn_array_reserve(&self->arrays, self->count, &self->capacity, sizeof *self->arrays, err));
    TARN_TRY(tarn_export_column(batch, self->schema, self->string_views, &self->arrays[self->count],
                                err));
    self->count++;
    return TARN_OK;
}

static tarn_status collect_piece(void *context, size_t index, tarn_error *err)
{
    const collecting *job = context;
    tarn_stream *rows = NULL;

    /* Only a read in order knows when it has reached a limit. */
    if (job->reading->limit < UINT64_MAX)
        TARN_TRY(tarn_ordered_open(job->reading, job->pieces, &rows, err));
    else
        TARN_TRY(tarn_result_open(job->reading, &job->pieces.items[index], &rows, err));
    tarn_status status = tarn_sink_fill(&job->shelves[index].sink, rows, err);
    tarn_stream_close(rows);
    return status;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    collection *self = stream->private_data;

    if (tarn_export_schema(&self->schema, self->string_views, out, &self->failure) != TARN_OK)
        return ENOMEM;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    collection *self = stream->private_data;

    out->release = NULL;
    for (; self->at < self->count; self->at++) {
        shelf *from = &self->shelves[self->at];
        if (from->given < from->count) {
            *out = from->arrays[from->given++];
            break;
        }
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((const collection *)stream->private_data)->failure.message;
}

static void release(struct ArrowArrayStream *stream)
{
    collection *self = stream->private_data;

    for (shelf *from = self->shelves; from < self->shelves + self->count; from++) {
        for (size_t i = from->given; i < from->count; i++)
            from->arrays[i].release(&from->arrays[i]);
        free(from->arrays);
    }
    tarn_arena_free(&self->arena);
    free(self);
    stream->release = NULL;
}

static tarn_status fill(collection *self, const tarn_reading *reading, tarn_pieces pieces,
                        tarn_error *err)
{
    size_t count = reading->limit < UINT64_MAX ? 1 : pieces.count;

    self->shelves = TARN_ARENA_NEW(&self->arena, shelf, count);
    if (!self->shelves)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_type_copy(&self->arena, &reading->query->schema, &self->schema, err));
    for (; self->count < count; self->count++)
        self->shelves[self->count] = (shelf){
            .sink.write = shelve, .schema = &self->schema, .string_views = self->string_views};
    return tarn_pool_run_lanes(reading->pool, reading->lanes, collect_piece,
                               &(collecting){reading, pieces, self->shelves}, count, err);
}

tarn_status tarn_collect(const tarn_reading *reading, tarn_pieces pieces, bool string_views,
                         struct ArrowArrayStream *out, tarn_error *err)
{
    collection *self = calloc(1, sizeof *self);
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release, self};

    if (!self)
        return tarn_fail_no_memory(err);
    self->string_views = string_views;
    tarn_status status = fill(self, reading, pieces, err);
    if (status == TARN_OK)
        *out = stream;
    else
        release(&stream);
    return status;
}
