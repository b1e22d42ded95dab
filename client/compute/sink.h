/* Where stored batches go. */
#ifndef TARN_COMPUTE_SINK_H
#define TARN_COMPUTE_SINK_H

#include "client/arrow/stream.h"

/* The first member of each implementation's own struct. Closing it unfinished discards the rows. */
typedef struct tarn_sink {
    tarn_status (*write)(struct tarn_sink *, const tarn_batch *, tarn_error *);
    tarn_status (*finish)(struct tarn_sink *, tarn_error *);
    void (*close)(struct tarn_sink *);
} tarn_sink;

/* Writes every batch of the stream. */
TARN_CHECKED static inline tarn_status tarn_sink_fill(tarn_sink *sink, tarn_stream *rows,
                                                      tarn_error *err)
{
    for (;;) {
        tarn_batch *batch = NULL;
        TARN_TRY(rows->next(rows, &batch, err));
        if (!batch)
            return TARN_OK;
        tarn_status status = sink->write(sink, batch, err);
        tarn_column_release(batch);
        TARN_TRY(status);
    }
}

/* Finishes the sink if `status` says that all went well so far, and closes it either way. */
TARN_CHECKED static inline tarn_status tarn_sink_end(tarn_sink *sink, tarn_status status,
                                                     tarn_error *err)
{
    if (status == TARN_OK)
        status = sink->finish(sink, err);
    sink->close(sink);
    return status;
}

#endif
