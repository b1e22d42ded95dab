#include "client/table/scan/result.h"

#include "client/arrow/select.h"
#include "client/table/changes/changelog.h"

#include <stdlib.h>

/* Smaller batches are joined, from small files or a narrow filter. */
#define ENOUGH_ROWS 8192
#define MAX_PARTS 256

typedef struct {
    tarn_stream stream;
    tarn_reading reading;
    tarn_stream *stored;
} result;

static tarn_status next_projected(const result *self, tarn_batch **out, tarn_error *err)
{
    const tarn_query *query = self->reading.query;
    tarn_batch *stored = NULL;

    *out = NULL;
    TARN_TRY(self->stored->next(self->stored, &stored, err));
    if (!stored)
        return TARN_OK;
    tarn_status status = tarn_column_new(&query->schema, stored->length, out, err);
    for (size_t i = 0; status == TARN_OK && i < query->schema.child_count; i++)
        (*out)->children[i] = tarn_column_retain(stored->children[query->columns[i]]);
    tarn_column_release(stored);
    return status;
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    const result *self = (result *)stream;
    size_t enough_rows = (size_t)TARN_MIN(ENOUGH_ROWS, self->reading.limit);
    size_t enough_bytes = TARN_MIN(self->reading.lane_bytes / 16, TARN_MIB);
    tarn_batch *parts[MAX_PARTS];
    size_t count = 0;
    size_t rows = 0;
    size_t bytes = 0;
    tarn_status status = TARN_OK;

    while (count < MAX_PARTS && bytes < enough_bytes) {
        TARN_TRY_DONE(next_projected(self, &parts[count], err));
        if (!parts[count])
            break;
        rows += parts[count++]->length;
        if (rows >= enough_rows)
            break;
        bytes += tarn_column_size(parts[count - 1]);
    }
    *out = NULL;
    if (count > 0)
        status = tarn_column_concat(parts, count, out, err);
done:
    while (count > 0)
        tarn_column_release(parts[--count]);
    return status;
}

static void close_result(tarn_stream *stream)
{
    tarn_stream_close(((result *)stream)->stored);
    free(stream);
}

tarn_status tarn_result_open(const tarn_reading *reading, const tarn_piece *piece,
                             tarn_stream **out, tarn_error *err)
{
    result *self = malloc(sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    *self = (result){{&reading->query->schema, next_batch, close_result}, *reading, NULL};
    self->reading.skips_key = true;
    tarn_status status = reading->plan->changelog
                             ? tarn_changelog_open_piece(&self->reading, piece, &self->stored, err)
                             : tarn_piece_open(&self->reading, piece, &self->stored, err);
    if (status == TARN_OK)
        *out = &self->stream;
    else
        free(self);
    return status;
}
