/* As many of a write's rows as memory holds, divided into groups that can each be put in order. */
#ifndef TARN_COMPUTE_LOAD_H
#define TARN_COMPUTE_LOAD_H

#include "client/compute/fold.h"
#include "client/compute/groups.h"
#include "client/compute/run.h"
#include "client/compute/sink.h"

/* Set the first two, and zero the rest. */
typedef struct {
    const tarn_fold_goal *goal; /* every batch has exactly the wanted columns */
    tarn_pool *pool;
    uint64_t rows_before; /* in earlier loads, for messages */
    size_t rows;
    size_t bytes; /* counting what dividing and sorting will take */
    /* Private. */
    struct tarn_load_part *parts;
    size_t part_count;
    size_t part_capacity;
    tarn_batch *joined; /* in a keyed table, folded and in order */
    tarn_column *keys;
    tarn_buffer *order; /* without a key: the rows of `joined`, group by group */
    size_t *group_ends;
} tarn_load;

/* Retains the batch's columns. */
TARN_CHECKED tarn_status tarn_load_add(tarn_load *load, const tarn_batch *batch, tarn_error *err);

/* Ends the adding, and finds each row's group. In a keyed table, sorts and folds each group. */
TARN_CHECKED tarn_status tarn_load_divide(tarn_load *load, tarn_groups *groups, tarn_error *err);
size_t tarn_load_group_rows(const tarn_load *load, size_t group);

/* Writes a group's rows in batches of batch_rows. Different groups can go at once. */
TARN_CHECKED tarn_status tarn_load_write(const tarn_load *load, size_t group, size_t batch_rows,
                                         tarn_sink *sink, tarn_error *err);

/* A keyed table's group as a run, which borrows the load. */
TARN_CHECKED tarn_status tarn_load_open_run(const tarn_load *load, size_t group, tarn_run **out,
                                            tarn_error *err);

/* Frees the rows, and leaves the load ready for more. */
void tarn_load_clear(tarn_load *load);

#endif
