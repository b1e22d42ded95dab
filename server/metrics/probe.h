/* A question for PostgreSQL whose answer is shared: it is asked at most once a second. */
#ifndef TARN_METRICS_PROBE_H
#define TARN_METRICS_PROBE_H

#include "server/pg/pool.h"

#include <sys/queue.h>

/* `rows` is NULL if PostgreSQL did not answer in time. */
typedef void (*tarn_probe_done)(const tarn_pg_rows *rows, void *context);

typedef struct tarn_probe_waiter {
    tarn_probe_done done;
    void *context;
    SLIST_ENTRY(tarn_probe_waiter) link;
} tarn_probe_waiter;

/* Set the first two, and leave the rest zero. */
typedef struct {
    tarn_pg_pool *pool;
    const tarn_pg_statement *statement;

    tarn_pg_session *session;
    const tarn_pg_rows *rows;
    int64_t fresh_until_ms;
    SLIST_HEAD(, tarn_probe_waiter) waiters;
} tarn_probe;

/* Calls the waiter once, perhaps before returning. It is borrowed until then. */
void tarn_probe_ask(tarn_probe *probe, tarn_probe_waiter *waiter);
/* Nobody may be waiting. */
void tarn_probe_free(tarn_probe *probe);

#endif
