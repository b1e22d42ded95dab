/*
 * Threads for one operation. They start on first need and end with the pool, so nothing is left
 * to repair after fork(). Tasks may start and finish jobs of their own on the same pool.
 *
 * Everywhere, a NULL pool means "on the calling thread".
 */
#ifndef TARN_BASE_POOL_H
#define TARN_BASE_POOL_H

#include "common/base/interrupt.h"

#include <stdbool.h>

typedef struct tarn_pool tarn_pool;

typedef tarn_status (*tarn_task)(void *context, size_t index, tarn_error *err);

/* The caller provides the storage and leaves it in place from start to finish. Private. */
typedef struct tarn_job {
    tarn_task task;
    void *context;
    size_t count;
    size_t claimed;
    size_t running;
    size_t failed_index;
    struct tarn_job *next;
    tarn_error error;
} tarn_job;

/* The processors that this process may run on. */
size_t tarn_pool_default_threads(void);

TARN_CHECKED tarn_status tarn_pool_new(size_t threads, tarn_pool **out, tarn_error *err);
/* Every job must have been finished. */
void tarn_pool_free(tarn_pool *pool);
size_t tarn_pool_threads(const tarn_pool *pool);
/*
 * A thread that waits for a job then polls this, for a program that can notice a signal only on
 * that thread. It is still the tasks that stop. Call it before any job starts.
 */
void tarn_pool_poll_while_waiting(tarn_pool *pool, tarn_interrupt interrupt);

/* Queues task(context, i) for each i below count. Indexes, and jobs, begin in order. */
void tarn_pool_start(tarn_pool *pool, tarn_job *job, tarn_task task, void *context, size_t count);
/*
 * Helps to run the job, then waits for it. After a failure no more of its tasks begin, and the
 * failure with the lowest index is the one returned. A zeroed or finished job returns TARN_OK.
 */
TARN_CHECKED tarn_status tarn_pool_finish(tarn_pool *pool, tarn_job *job, tarn_error *err);
/* Like finish, but drops the tasks that have not begun, and any failure. */
void tarn_pool_abandon(tarn_pool *pool, tarn_job *job);
/* Start, then finish. */
TARN_CHECKED tarn_status tarn_pool_run(tarn_pool *pool, tarn_task task, void *context, size_t count,
                                       tarn_error *err);
/* The same with at most `lanes` of the tasks at once, which leaves other threads to their jobs. */
TARN_CHECKED tarn_status tarn_pool_run_lanes(tarn_pool *pool, size_t lanes, tarn_task task,
                                             void *context, size_t count, tarn_error *err);

#endif
