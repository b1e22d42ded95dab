/* A stream that looks ahead, so that an input of one small batch can be read again. */
#ifndef TARN_TABLE_WRITE_REPLAY_H
#define TARN_TABLE_WRITE_REPLAY_H

#include "client/arrow/stream.h"

typedef struct {
    tarn_stream stream;
    bool is_whole; /* its source has ended, and will not be asked for more */
    /* Private. */
    tarn_stream *source;
    tarn_batch *ahead[2];
    size_t given;
    tarn_error failure; /* of the source, which follows the batches before it */
} tarn_replay;

/* Takes the source. Closing the stream leaves *out {0}. */
void tarn_replay_open(tarn_stream *source, tarn_replay *out);
/* Only if it is whole. */
void tarn_replay_rewind(tarn_replay *replay);

#endif
