/*
 * The long polls that wait for a job. A notification wakes one that can do that kind, so idle
 * workers do not stampede. It is only a hint: each also looks again after a pause of its own.
 */
#ifndef TARN_JOBS_WAITERS_H
#define TARN_JOBS_WAITERS_H

#include "common/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct event_base;

typedef struct tarn_waiters tarn_waiters;

/* The caller provides the storage, and keeps it from tarn_waiters_add() until `wake`. */
typedef struct tarn_waiter {
    char *const *kinds;
    size_t kind_count;
    void (*wake)(void *context);
    void *context;

    /* Private. */
    uint64_t news_seen;
    bool is_woken;
    struct event *timer;
    tarn_waiters *owner;
    TAILQ_ENTRY(tarn_waiter) link;
} tarn_waiter;

/* Borrows the URL. It begins to listen only when somebody first waits. */
TARN_CHECKED tarn_status tarn_waiters_new(struct event_base *loop, const char *url,
                                          tarn_waiters **out, tarn_error *err);
/* Nobody may be waiting. */
void tarn_waiters_free(tarn_waiters *waiters);

/* Call before looking for a job, so that news between the look and the wait is not lost. */
void tarn_waiters_mark(const tarn_waiters *waiters, tarn_waiter *waiter);
/* Calls `wake` once, from the loop, on news or after the pause. False instead if draining. */
bool tarn_waiters_add(tarn_waiters *waiters, tarn_waiter *waiter, int64_t pause_ms);

void tarn_waiter_wake(tarn_waiter *waiter);
/* For jobs that became due without being new, which sends no notification. */
void tarn_waiters_wake_all(tarn_waiters *waiters);
/* Wakes everybody, and lets nobody wait again. */
void tarn_waiters_drain(tarn_waiters *waiters);

#endif
