/* A connection of its own that LISTENs on one channel, and comes back whenever it is lost. */
#ifndef TARN_PG_LISTENER_H
#define TARN_PG_LISTENER_H

#include "common/base/error.h"

struct event_base;

typedef struct tarn_pg_listener tarn_pg_listener;

/* Neither callback may free the listener. */
typedef struct {
    const char *channel;
    /* LISTEN has taken effect, at first or after a gap: read the state, as news may be missing. */
    void (*connected)(void *context);
    void (*notified)(const char *payload, void *context);
    void *context;
} tarn_pg_listener_options;

TARN_CHECKED tarn_status tarn_pg_listener_new(struct event_base *loop, const char *url,
                                              const tarn_pg_listener_options *options,
                                              tarn_pg_listener **out, tarn_error *err);
void tarn_pg_listener_free(tarn_pg_listener *listener);

#endif
