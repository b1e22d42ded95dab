/* One libpq connection on the event loop: what the pool and the listener share. */
#ifndef TARN_PG_CONNECTION_H
#define TARN_PG_CONNECTION_H

#include "common/base/error.h"

#include <libpq-fe.h>
#include <stdbool.h>

struct event_base;

typedef struct tarn_pg_connection tarn_pg_connection;

/* Each is called from the loop, as the last thing in its turn, so it may free the connection. */
typedef struct {
    void (*ready)(void *context);                          /* connected, and the set-up has run */
    void (*readable)(void *context);                       /* libpq has taken in more input */
    void (*lost)(const tarn_error *reason, void *context); /* must free the connection */
} tarn_pg_connection_events;

#define TARN_PG_CONNECT_TIMEOUT_SECONDS 10

/* Connects with the daemon's defaults, which the URL overrides. NULL if out of memory. */
PGconn *tarn_pg_connect(const char *url, bool blocking);

/* `setup` is SQL to run first, and is borrowed. NULL if out of memory. */
tarn_pg_connection *tarn_pg_connection_new(struct event_base *loop, const char *url,
                                           const char *setup,
                                           const tarn_pg_connection_events *events, void *context);
void tarn_pg_connection_free(tarn_pg_connection *connection);
PGconn *tarn_pg_connection_handle(const tarn_pg_connection *connection);

/* Writes what libpq has buffered, now or as the socket allows. */
void tarn_pg_connection_flush(tarn_pg_connection *connection);
/* After a libpq call failed: `lost` follows, from the loop. */
void tarn_pg_connection_abandon(tarn_pg_connection *connection);

#endif
