#include "client/table/changes/bucket.h"

#include "client/table/changes/compare.h"
#include "client/table/changes/stack.h"

#include <stdlib.h>

typedef struct {
    tarn_stream stream;
    const tarn_reading *reading;
    tarn_files files;
    tarn_arena arena;
    tarn_events unread;
    tarn_stream *stretch;
} bucket;

/* As many versions as went on top of each other, or else one to be compared. */
static tarn_status open_stretch(bucket *self, tarn_error *err)
{
    tarn_events writes = {self->unread.items, 0};

    for (tarn_events rest = self->unread; rest.count > 0; self->unread = rest) {
        tarn_events version = tarn_events_take_version(&rest);
        if (!tarn_events_stack(version, self->files))
            break;
        writes.count += version.count;
    }
    if (writes.count > 0)
        return tarn_stack_open(self->reading, self->files, writes, &self->stretch, err);
    return tarn_compare_open(self->reading, self->files,
                             tarn_events_take_version(&self->unread).items->version, &self->stretch,
                             err);
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    bucket *self = (bucket *)stream;

    for (*out = NULL; !*out && (self->stretch || self->unread.count > 0);) {
        if (!self->stretch)
            TARN_TRY(open_stretch(self, err));
        TARN_TRY(self->stretch->next(self->stretch, out, err));
        if (!*out) {
            tarn_stream_close(self->stretch);
            self->stretch = NULL;
        }
    }
    return TARN_OK;
}

static void close_bucket(tarn_stream *stream)
{
    bucket *self = (bucket *)stream;

    tarn_stream_close(self->stretch);
    tarn_arena_free(&self->arena);
    free(self);
}

tarn_status tarn_bucket_changes_open(const tarn_reading *reading, const tarn_piece *piece,
                                     tarn_stream **out, tarn_error *err)
{
    bucket *self = malloc(sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    *self =
        (bucket){.stream = {&reading->plan->changelog->of_view.schema, next_batch, close_bucket},
                 .reading = reading,
                 .files = tarn_files_of(piece)};
    tarn_status status = tarn_events_list(&self->arena, self->files, piece->change.since,
                                          piece->change.until, &self->unread, err);
    return tarn_stream_yield(&self->stream, status, out);
}
