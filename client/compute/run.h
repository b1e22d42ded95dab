/*
 * A run is stored rows from one place: a file, a spill or a sort. In a keyed table it is in key
 * order, with each key once. It hands out chunks that hold the columns needed first, and reads the
 * others only for rows that turn out to matter.
 */
#ifndef TARN_COMPUTE_RUN_H
#define TARN_COMPUTE_RUN_H

#include "client/arrow/column.h"

typedef struct {
    tarn_batch *batch; /* stored; NULL at the end of the run */
    /* For the run's own use: where the rows are, to read more of their columns. */
    uint64_t first_row;
    tarn_buffer *selection;
} tarn_chunk;

/* The first member of each implementation's own struct. */
typedef struct tarn_run {
    const bool *has; /* for each of the table's columns; true for the key and the sequence */
    /* About `rows` more rows, and at least one unless the run has ended. */
    tarn_status (*next)(struct tarn_run *, size_t rows, tarn_chunk *out, tarn_error *);
    /*
     * Rows of a column that the run has but the chunk's batch leaves NULL. A column's calls only
     * move forward, and different columns can be read from different threads at once.
     */
    tarn_status (*read)(struct tarn_run *, const tarn_chunk *, size_t column, size_t start,
                        size_t count, tarn_column **out, tarn_error *);
    void (*close)(struct tarn_run *);
} tarn_run;

static inline void tarn_run_close(tarn_run *run)
{
    if (run)
        run->close(run);
}

static inline void tarn_chunk_release(tarn_chunk *chunk)
{
    tarn_column_release(chunk->batch);
    tarn_buffer_release(chunk->selection);
    *chunk = (tarn_chunk){0};
}

#endif
