#include "server/jobs/waiters.h"

#include "common/base/clock.h"
#include "server/pg/listener.h"

#include <event2/event.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define CHANNEL "tarn_jobs"

struct tarn_waiters {
    struct event_base *loop;
    const char *url;
    tarn_pg_listener *listener;
    bool is_draining;
    uint64_t news_count; /* of what found nobody waiting for it */
    TAILQ_HEAD(, tarn_waiter) list;
};

tarn_status tarn_waiters_new(struct event_base *loop, const char *url, tarn_waiters **out,
                             tarn_error *err)
{
    tarn_waiters *waiters = malloc(sizeof *waiters);

    if (!waiters)
        return tarn_fail_no_memory(err);
    *waiters = (tarn_waiters){.loop = loop, .url = url};
    TAILQ_INIT(&waiters->list);
    *out = waiters;
    return TARN_OK;
}

void tarn_waiters_free(tarn_waiters *waiters)
{
    if (waiters)
        tarn_pg_listener_free(waiters->listener);
    free(waiters);
}

void tarn_waiter_wake(tarn_waiter *waiter)
{
    waiter->is_woken = true;
    event_active(waiter->timer, EV_TIMEOUT, 0);
}

void tarn_waiters_wake_all(tarn_waiters *waiters)
{
    tarn_waiter *waiter;

    waiters->news_count++;
    TAILQ_FOREACH(waiter, &waiters->list, link)
    tarn_waiter_wake(waiter);
}

static tarn_waiter *find_waiter(const tarn_waiters *waiters, const char *kind)
{
    tarn_waiter *waiter;

    TAILQ_FOREACH(waiter, &waiters->list, link)
    {
        for (size_t i = 0; !waiter->is_woken && i < waiter->kind_count; i++) {
            if (strcmp(waiter->kinds[i], kind) == 0)
                return waiter;
        }
    }
    return NULL;
}

static void on_notified(const char *payload, void *context)
{
    tarn_waiters *waiters = context;
    json_t *job = json_loads(payload, 0, NULL);
    const char *kind = json_string_value(json_object_get(job, "kind"));
    tarn_waiter *waiter = kind ? find_waiter(waiters, kind) : NULL;

    if (waiter)
        tarn_waiter_wake(waiter);
    else
        waiters->news_count++;
    json_decref(job);
}

static void on_connected(void *waiters)
{
    tarn_waiters_wake_all(waiters);
}

void tarn_waiters_mark(const tarn_waiters *waiters, tarn_waiter *waiter)
{
    waiter->news_seen = waiters->news_count;
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    tarn_waiter *waiter = context;

    TAILQ_REMOVE(&waiter->owner->list, waiter, link);
    event_free(waiter->timer);
    waiter->wake(waiter->context);
}

static bool is_listening(tarn_waiters *waiters)
{
    const tarn_pg_listener_options options = {
        .channel = CHANNEL, .connected = on_connected, .notified = on_notified, .context = waiters};

    return waiters->listener || tarn_pg_listener_new(waiters->loop, waiters->url, &options,
                                                     &waiters->listener, NULL) == TARN_OK;
}

bool tarn_waiters_add(tarn_waiters *waiters, tarn_waiter *waiter, int64_t pause_ms)
{
    const struct timeval pause = tarn_clock_interval(pause_ms);

    if (waiters->is_draining || !is_listening(waiters))
        return false;
    waiter->timer = evtimer_new(waiters->loop, on_timer, waiter);
    if (!waiter->timer)
        return false;
    waiter->owner = waiters;
    waiter->is_woken = false;
    TAILQ_INSERT_TAIL(&waiters->list, waiter, link);
    if (waiter->news_seen != waiters->news_count || evtimer_add(waiter->timer, &pause) != 0)
        tarn_waiter_wake(waiter);
    return true;
}

void tarn_waiters_drain(tarn_waiters *waiters)
{
    waiters->is_draining = true;
    tarn_waiters_wake_all(waiters);
}
