#include "server/metrics/probe.h"

#include "common/base/clock.h"

#define FRESH_MS 1000
#define TIMEOUT_MS 2000

static void on_answer(tarn_pg_session *session, const tarn_pg_failure *failure, void *context)
{
    tarn_probe *probe = context;

    probe->rows = failure ? NULL : tarn_pg_result(session, 0);
    probe->fresh_until_ms = tarn_clock_steady_ms() + FRESH_MS;
    while (!SLIST_EMPTY(&probe->waiters)) {
        const tarn_probe_waiter *waiter = SLIST_FIRST(&probe->waiters);
        SLIST_REMOVE_HEAD(&probe->waiters, link);
        waiter->done(probe->rows, waiter->context);
    }
}

static bool send_question(tarn_probe *probe)
{
    tarn_probe_free(probe);
    if (!(probe->session = tarn_pg_session_new(probe->pool)))
        return false;
    tarn_pg_session_set_timeout(probe->session, TIMEOUT_MS);
    tarn_pg_queue(probe->session, probe->statement, NULL, 0);
    tarn_pg_send(probe->session, on_answer, probe);
    return true;
}

void tarn_probe_ask(tarn_probe *probe, tarn_probe_waiter *waiter)
{
    if (tarn_clock_steady_ms() >= probe->fresh_until_ms &&
        (!SLIST_EMPTY(&probe->waiters) || send_question(probe)))
        SLIST_INSERT_HEAD(&probe->waiters, waiter, link);
    else
        waiter->done(probe->rows, waiter->context);
}

void tarn_probe_free(tarn_probe *probe)
{
    tarn_pg_session_free(probe->session);
    probe->session = NULL;
    probe->rows = NULL;
}
