#include "server/events/feed.h"

#include "common/base/clock.h"
#include "server/pg/listener.h"

#include <event2/event.h>
#include <stdlib.h>

#define CHANNEL "tarn_versions"
#define SLOT_COUNT 1024
#define ANNOUNCE_DELAY_MS 10 /* versions within it share one notification */
#define ANNOUNCE_MAX_TABLES 4096
#define SWEEP_PERIOD_MS 1000

static const tarn_pg_statement NOTIFY = {
    "feed_notify", "SELECT pg_notify('" CHANNEL "', id || ' ' || max(version))"
                   " FROM unnest($1::int8[], $2::int8[]) n (id, version) GROUP BY id"};
static const tarn_pg_statement HEADS = {"feed_heads",
                                        "SELECT id, (SELECT version FROM live_head(id))"
                                        " FROM (SELECT DISTINCT unnest($1::int8[])) t (id)"};

/* Tables share a slot by their ids, which at worst wakes a waiter for nothing. */
typedef struct {
    uint64_t news_count;
    LIST_HEAD(, tarn_feed_waiter) waiters;
} feed_slot;

struct tarn_feed {
    struct event_base *loop;
    tarn_pg_pool *pool;
    tarn_pg_listener *listener;
    bool draining;

    struct event *announce_timer;
    tarn_pg_session *announcing; /* NULL unless a round is in flight */
    tarn_pg_array news_ids;
    tarn_pg_array news_versions;

    struct event *sweep_timer;
    tarn_pg_session *sweeping;

    feed_slot slots[SLOT_COUNT];
};

static size_t slot_of(int64_t table_id)
{
    return (uint64_t)table_id % SLOT_COUNT;
}

static void wake_waiters(tarn_feed *feed, int64_t table_id, int64_t version)
{
    feed_slot *slot = &feed->slots[slot_of(table_id)];
    tarn_feed_waiter *waiter;

    slot->news_count++;
    LIST_FOREACH (waiter, &slot->waiters, link) {
        if (waiter->table_id == table_id && waiter->after < version)
            event_active(waiter->timer, EV_TIMEOUT, 0);
    }
}

static void end_round(tarn_pg_session **session)
{
    tarn_pg_session_free(*session);
    *session = NULL;
}

static void announce_soon(tarn_feed *feed)
{
    const struct timeval delay = tarn_clock_interval(ANNOUNCE_DELAY_MS);

    if (feed->news_ids.count > 0 && !feed->announcing &&
        !evtimer_pending(feed->announce_timer, NULL))
        evtimer_add(feed->announce_timer, &delay);
}

static void on_announced(tarn_pg_session *session, const tarn_pg_failure *failure, void *context)
{
    (void)session;
    (void)failure;
    tarn_feed *feed = context;

    end_round(&feed->announcing);
    announce_soon(feed);
}

static void on_announce_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    tarn_feed *feed = context;

    feed->announcing = tarn_pg_session_new(feed->pool);
    if (feed->announcing) {
        TARN_PG_QUEUE(feed->announcing, &NOTIFY, tarn_pg_array_param(&feed->news_ids),
                      tarn_pg_array_param(&feed->news_versions));
        tarn_pg_send(feed->announcing, on_announced, feed);
    }
    tarn_pg_array_clear(&feed->news_ids);
    tarn_pg_array_clear(&feed->news_versions);
}

void tarn_feed_announce(tarn_feed *feed, int64_t table_id, int64_t version)
{
    wake_waiters(feed, table_id, version);
    if (feed->news_ids.count < ANNOUNCE_MAX_TABLES) {
        tarn_pg_array_add(&feed->news_ids, tarn_pg_int8(table_id));
        tarn_pg_array_add(&feed->news_versions, tarn_pg_int8(version));
    }
    announce_soon(feed);
}

static void on_notified(const char *payload, void *feed)
{
    char *rest = NULL;
    int64_t table_id = strtoll(payload, &rest, 10);

    wake_waiters(feed, table_id, strtoll(rest, NULL, 10));
}

static void on_swept(tarn_pg_session *session, const tarn_pg_failure *failure, void *context)
{
    tarn_feed *feed = context;
    const tarn_pg_rows *rows = failure ? NULL : tarn_pg_result(session, 0);

    for (size_t i = 0; rows && i < tarn_pg_row_count(rows); i++) {
        bool dropped = tarn_pg_is_null(rows, i, 1);
        wake_waiters(feed, tarn_pg_get_int(rows, i, 0),
                     dropped ? INT64_MAX : tarn_pg_get_int(rows, i, 1));
    }
    end_round(&feed->sweeping);
}

static void sweep(void *context)
{
    tarn_feed *feed = context;
    tarn_pg_array ids = {.type = TARN_PG_INT8};
    const tarn_feed_waiter *waiter;

    for (size_t i = 0; i < SLOT_COUNT; i++) {
        LIST_FOREACH (waiter, &feed->slots[i].waiters, link)
            tarn_pg_array_add(&ids, tarn_pg_int8(waiter->table_id));
    }
    if (ids.count > 0 && !feed->sweeping && (feed->sweeping = tarn_pg_session_new(feed->pool))) {
        TARN_PG_QUEUE(feed->sweeping, &HEADS, tarn_pg_array_param(&ids));
        tarn_pg_send(feed->sweeping, on_swept, feed);
    }
    tarn_pg_array_free(&ids);
}

static void on_sweep_timer(evutil_socket_t fd, short what, void *feed)
{
    (void)fd;
    (void)what;
    sweep(feed);
}

static tarn_status start(tarn_feed *feed, const char *url, tarn_error *err)
{
    const struct timeval period = tarn_clock_interval(SWEEP_PERIOD_MS);
    const tarn_pg_listener_options options = {
        .channel = CHANNEL, .connected = sweep, .notified = on_notified, .context = feed};

    feed->news_ids.type = feed->news_versions.type = TARN_PG_INT8;
    feed->announce_timer = evtimer_new(feed->loop, on_announce_timer, feed);
    feed->sweep_timer = event_new(feed->loop, -1, EV_PERSIST, on_sweep_timer, feed);
    if (!feed->announce_timer || !feed->sweep_timer || event_add(feed->sweep_timer, &period) != 0)
        return tarn_fail_no_memory(err);
    return tarn_pg_listener_new(feed->loop, url, &options, &feed->listener, err);
}

tarn_status tarn_feed_new(struct event_base *loop, tarn_pg_pool *pool, const char *url,
                          tarn_feed **out, tarn_error *err)
{
    tarn_feed *feed = calloc(1, sizeof *feed);

    if (!feed)
        return tarn_fail_no_memory(err);
    feed->loop = loop;
    feed->pool = pool;
    tarn_status status = start(feed, url, err);
    if (status == TARN_OK)
        *out = feed;
    else
        tarn_feed_free(feed);
    return status;
}

void tarn_feed_free(tarn_feed *feed)
{
    if (!feed)
        return;
    tarn_pg_listener_free(feed->listener);
    tarn_pg_session_free(feed->announcing);
    tarn_pg_session_free(feed->sweeping);
    if (feed->announce_timer)
        event_free(feed->announce_timer);
    if (feed->sweep_timer)
        event_free(feed->sweep_timer);
    tarn_pg_array_free(&feed->news_ids);
    tarn_pg_array_free(&feed->news_versions);
    free(feed);
}

void tarn_feed_mark(const tarn_feed *feed, tarn_feed_waiter *waiter)
{
    waiter->news_seen = feed->slots[slot_of(waiter->table_id)].news_count;
}

static void on_waiter_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    tarn_feed_waiter *waiter = context;

    LIST_REMOVE(waiter, link);
    event_free(waiter->timer);
    waiter->wake(waiter->context);
}

bool tarn_feed_wait(tarn_feed *feed, tarn_feed_waiter *waiter)
{
    feed_slot *slot = &feed->slots[slot_of(waiter->table_id)];
    int64_t left_ms = waiter->deadline_ms - tarn_clock_steady_ms();

    if (left_ms <= 0 || feed->draining)
        return false;
    waiter->timer = evtimer_new(feed->loop, on_waiter_timer, waiter);
    if (!waiter->timer)
        return false;

    const struct timeval delay = tarn_clock_interval(left_ms);
    LIST_INSERT_HEAD(&slot->waiters, waiter, link);
    if (waiter->news_seen != slot->news_count || evtimer_add(waiter->timer, &delay) != 0)
        event_active(waiter->timer, EV_TIMEOUT, 0);
    return true;
}

void tarn_feed_give_up(tarn_feed_waiter *waiter)
{
    waiter->deadline_ms = 0;
    event_active(waiter->timer, EV_TIMEOUT, 0);
}

void tarn_feed_drain(tarn_feed *feed)
{
    tarn_feed_waiter *waiter;

    feed->draining = true;
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        LIST_FOREACH (waiter, &feed->slots[i].waiters, link)
            tarn_feed_give_up(waiter);
    }
}
