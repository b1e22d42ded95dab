/*
 * The changes of a slot, as they come. A thread of its own tells the source how far the lake has
 * come, so a caller that is busy for long is not taken for dead.
 */
#ifndef TARN_MIRROR_STREAM_H
#define TARN_MIRROR_STREAM_H

#include "client/ingest/postgres/pgoutput.h"

#include <stdatomic.h>

typedef struct mirror_stream mirror_stream;

typedef struct {
    const char *url;
    const char *slot;
    const char *publications; /* with commas between */
    uint64_t start;
    const _Atomic uint64_t *durable; /* the slot may let go of what is before this */
    /* Of an ordinary connection to the source. The stream is cut when the source closes that. */
    int companion_socket;
} mirror_stream_options;

TARN_CHECKED tarn_status mirror_stream_open(const mirror_stream_options *options,
                                            mirror_stream **out, tarn_error *err);
/* Reports *durable for the last time. */
void mirror_stream_close(mirror_stream *stream);

/* The next message, valid until the next call, or NULL if none has come. */
TARN_CHECKED tarn_status mirror_stream_next(mirror_stream *stream, const pgoutput_message **out,
                                            tarn_error *err);
TARN_CHECKED tarn_status mirror_stream_wait(mirror_stream *stream, int wait_ms, tarn_error *err);

#endif
