#include "client/table/write/replay.h"

/* Beside writing more than this, one call to the daemon costs nothing. */
#define SMALL_BYTES TARN_MIB

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    tarn_replay *self = (tarn_replay *)stream;

    *out = NULL;
    if (self->given < TARN_COUNT(self->ahead) && self->ahead[self->given]) {
        tarn_batch **held = &self->ahead[self->given++];
        *out = self->is_whole ? tarn_column_retain(*held) : *held;
        *held = self->is_whole ? *held : NULL;
        return TARN_OK;
    }
    if (self->failure.status != TARN_OK)
        return tarn_error_copy(err, &self->failure);
    return self->is_whole ? TARN_OK : self->source->next(self->source, out, err);
}

static void close_replay(tarn_stream *stream)
{
    tarn_replay *self = (tarn_replay *)stream;

    for (size_t i = 0; i < TARN_COUNT(self->ahead); i++)
        tarn_column_release(self->ahead[i]);
    tarn_stream_close(self->source);
    *self = (tarn_replay){0};
}

void tarn_replay_open(tarn_stream *source, tarn_replay *out)
{
    *out = (tarn_replay){.stream = {source->schema, next_batch, close_replay}, .source = source};
    for (size_t i = 0; i < TARN_COUNT(out->ahead); i++) {
        tarn_batch *batch = NULL;
        out->failure.status = source->next(source, &batch, &out->failure);
        if (out->failure.status != TARN_OK)
            return;
        out->ahead[i] = batch;
        out->is_whole = !batch;
        if (!batch || tarn_column_size(batch) > SMALL_BYTES)
            return;
    }
}

void tarn_replay_rewind(tarn_replay *replay)
{
    replay->given = 0;
}
