/* Streams of batches, and their passage through the Arrow C stream interface. */
#ifndef TARN_ARROW_STREAM_H
#define TARN_ARROW_STREAM_H

#include "client/arrow/column.h"
#include "client/include/tarn_arrow.h"
#include "common/base/pool.h"

/* The first member of each implementation's own struct. One thread uses a stream at a time. */
typedef struct tarn_stream {
    const tarn_schema *schema; /* batches borrow it, so it lives until close */
    /* *out is NULL at the end, and never an empty batch. */
    tarn_status (*next)(struct tarn_stream *, tarn_batch **out, tarn_error *);
    void (*close)(struct tarn_stream *);
} tarn_stream;

static inline void tarn_stream_close(tarn_stream *stream)
{
    if (stream)
        stream->close(stream);
}

/* Ends a function that opens a stream: gives it to *out on success, and otherwise closes it. */
static inline tarn_status tarn_stream_yield(tarn_stream *stream, tarn_status status,
                                            tarn_stream **out)
{
    if (status == TARN_OK)
        *out = stream;
    else
        stream->close(stream);
    return status;
}

/*
 * Takes the Arrow stream, even on failure. Large arrays come out in slices of at most 65,536 rows
 * and about 16 MiB, converted a column to a task. Fixed-width values and text are not copied. A
 * stream that tarn_stream_export() made is unwrapped, so its errors keep their status.
 */
TARN_CHECKED tarn_status tarn_stream_import(struct ArrowArrayStream *arrow, tarn_pool *pool,
                                            tarn_stream **out, tarn_error *err);

/*
 * Takes the stream, even on failure. Text and binary leave in their type's layout, or as views if
 * string_views is set. Arrays outlive the stream.
 */
TARN_CHECKED tarn_status tarn_stream_export(tarn_stream *stream, bool string_views,
                                            struct ArrowArrayStream *out, tarn_error *err);

/* A stream of one batch, or of none if it is empty. Takes the batch and the arena of its schema. */
TARN_CHECKED tarn_status tarn_stream_of_batch(tarn_arena *arena, tarn_batch *batch,
                                              tarn_stream **out, tarn_error *err);

#endif
