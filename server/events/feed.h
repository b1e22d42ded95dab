/*
 * Tells long polls when a table may have a new version. It is only a hint: a waiter that wakes
 * reads the catalog.
 *
 * Daemons tell each other with NOTIFY, in a transaction of its own after the commit, because a
 * transaction that notifies holds a cluster-wide lock through its flush. A sweep of the watched
 * tables catches whatever that misses.
 */
#ifndef TARN_EVENTS_FEED_H
#define TARN_EVENTS_FEED_H

#include "server/pg/pool.h"

#include <sys/queue.h>

typedef struct tarn_feed tarn_feed;

/* The caller provides the storage, and keeps it from tarn_feed_wait() until `wake`. */
typedef struct tarn_feed_waiter {
    int64_t table_id;
    int64_t after;       /* the last version seen */
    int64_t deadline_ms; /* on the steady clock */
    void (*wake)(void *context);
    void *context;

    /* Private. */
    uint64_t news_seen;
    struct event *timer;
    LIST_ENTRY(tarn_feed_waiter) link;
} tarn_feed_waiter;

TARN_CHECKED tarn_status tarn_feed_new(struct event_base *loop, tarn_pg_pool *pool, const char *url,
                                       tarn_feed **out, tarn_error *err);
/* Nobody may be waiting. */
void tarn_feed_free(tarn_feed *feed);

/* Call once the version is durable. */
void tarn_feed_announce(tarn_feed *feed, int64_t table_id, int64_t version);

/* Call before reading the table, so that news between the read and the wait is not lost. */
void tarn_feed_mark(const tarn_feed *feed, tarn_feed_waiter *waiter);
/*
 * Calls `wake` once, from the loop, on news or at the deadline. Returns false instead if the
 * deadline has passed or the feed is draining.
 */
bool tarn_feed_wait(tarn_feed *feed, tarn_feed_waiter *waiter);
/* Makes a waiter's deadline now. */
void tarn_feed_give_up(tarn_feed_waiter *waiter);
/* Wakes everybody, and lets nobody wait again. */
void tarn_feed_drain(tarn_feed *feed);

#endif
