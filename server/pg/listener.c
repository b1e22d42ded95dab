#include "server/pg/listener.h"

#include "common/base/arithmetic.h"
#include "common/base/clock.h"
#include "server/pg/connection.h"

#include <assert.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_RETRY_MS 20
#define LONGEST_RETRY_MS 1000

struct tarn_pg_listener {
    struct event_base *loop;
    char *url;
    char command[80];
    tarn_pg_listener_options options;
    tarn_pg_connection *connection; /* NULL while waiting to retry */
    struct event *retry;
    int64_t retry_ms;
};

static void on_readable(void *context)
{
    tarn_pg_listener *listener = context;
    PGnotify *note = NULL;

    while ((note = PQnotifies(tarn_pg_connection_handle(listener->connection)))) {
        listener->options.notified(note->extra, listener->options.context);
        PQfreemem(note);
    }
}

static void on_ready(void *context)
{
    tarn_pg_listener *listener = context;

    listener->retry_ms = FIRST_RETRY_MS;
    listener->options.connected(listener->options.context);
    on_readable(listener);
}

static void retry_later(tarn_pg_listener *listener)
{
    const struct timeval pause = tarn_clock_interval(listener->retry_ms);

    event_add(listener->retry, &pause);
    listener->retry_ms = TARN_MIN(2 * listener->retry_ms, LONGEST_RETRY_MS);
}

static void on_lost(const tarn_error *reason, void *context)
{
    (void)reason;
    tarn_pg_listener *listener = context;

    tarn_pg_connection_free(listener->connection);
    listener->connection = NULL;
    retry_later(listener);
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    static const tarn_pg_connection_events EVENTS = {on_ready, on_readable, on_lost};
    (void)fd;
    (void)what;
    tarn_pg_listener *listener = context;

    listener->connection =
        tarn_pg_connection_new(listener->loop, listener->url, listener->command, &EVENTS, listener);
    if (!listener->connection)
        retry_later(listener);
}

tarn_status tarn_pg_listener_new(struct event_base *loop, const char *url,
                                 const tarn_pg_listener_options *options, tarn_pg_listener **out,
                                 tarn_error *err)
{
    tarn_pg_listener *listener = malloc(sizeof *listener);

    if (!listener)
        return tarn_fail_no_memory(err);
    *listener = (tarn_pg_listener){.loop = loop,
                                   .url = strdup(url),
                                   .options = *options,
                                   .retry = evtimer_new(loop, on_retry, listener),
                                   .retry_ms = FIRST_RETRY_MS};
    if (!listener->url || !listener->retry) {
        tarn_pg_listener_free(listener);
        return tarn_fail_no_memory(err);
    }
    assert(strlen(options->channel) < 64 && !strchr(options->channel, '"'));
    snprintf(listener->command, sizeof listener->command, "LISTEN \"%s\"", options->channel);
    event_active(listener->retry, EV_TIMEOUT, 0);
    *out = listener;
    return TARN_OK;
}

void tarn_pg_listener_free(tarn_pg_listener *listener)
{
    if (!listener)
        return;
    tarn_pg_connection_free(listener->connection);
    if (listener->retry)
        event_free(listener->retry);
    free(listener->url);
    free(listener);
}
