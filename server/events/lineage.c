#include "server/events/lineage.h"

#include "common/base/clock.h"
#include "server/log/log.h"
#include "server/pg/pool.h"

#include <event2/event.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#define REST_SECONDS 1
#define POSTGRES_TIMEOUT_MS 5000
#define TURN_MAX_VERSIONS 500
#define TURN_MS 5000 /* no version is begun later in a turn */
#define LEASE_MS (TURN_MS + 2 * TARN_RECEIVER_TIMEOUT_MS + POSTGRES_TIMEOUT_MS)

static const tarn_pg_statement ENABLE = {"enable_lineage", "SELECT enable_lineage($1::bool)"};
static const tarn_pg_statement BEGIN_TURN = {
    "begin_lineage_turn", "SELECT * FROM begin_lineage_turn($1::uuid, $2::int8, $3::int4)"};
static const tarn_pg_statement END_TURN = {
    "end_lineage_turn", "SELECT end_lineage_turn($1::uuid, $2::int8[], $3::text)"};
enum {
    NUMBER,
    STARTED,
    COMPLETED
};

struct tarn_lineage {
    struct event_base *loop;
    tarn_pg_pool *pool;
    tarn_receiver *receiver;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    sem_t stop;
};

static tarn_status deliver(tarn_lineage *self, const tarn_pg_rows *rows, tarn_pg_array *delivered,
                           tarn_error *err)
{
    int64_t until_ms = tarn_clock_steady_ms() + TURN_MS;

    for (size_t i = 0; i < tarn_pg_row_count(rows) && tarn_clock_steady_ms() < until_ms; i++) {
        TARN_TRY(tarn_receiver_post(self->receiver, tarn_pg_get_text(rows, i, STARTED), err));
        TARN_TRY(tarn_receiver_post(self->receiver, tarn_pg_get_text(rows, i, COMPLETED), err));
        tarn_pg_array_add(delivered, tarn_pg_int8(tarn_pg_get_int(rows, i, NUMBER)));
    }
    return TARN_OK;
}

/* Fails only for PostgreSQL's sake. *has_more says that another turn should follow at once. */
static tarn_status take_turn(tarn_lineage *self, tarn_pg_session *session, bool *has_more,
                             tarn_error *err)
{
    tarn_pg_array delivered = {.type = TARN_PG_INT8};
    tarn_error failure;
    tarn_uuid turn;

    TARN_TRY(tarn_uuid_new(&turn, err));
    tarn_pg_session_set_timeout(session, POSTGRES_TIMEOUT_MS);
    TARN_PG_QUEUE(session, &BEGIN_TURN, tarn_pg_uuid(&turn), tarn_pg_int8(LEASE_MS),
                  tarn_pg_int4(TURN_MAX_VERSIONS));
    TARN_TRY(tarn_pg_run(session, err));
    const tarn_pg_rows *rows = tarn_pg_result(session, 0);
    if (tarn_pg_row_count(rows) == 0)
        return TARN_OK;

    bool has_failed = deliver(self, rows, &delivered, &failure) != TARN_OK && !self->is_stopping;
    TARN_PG_QUEUE(session, &END_TURN, tarn_pg_uuid(&turn), tarn_pg_array_param(&delivered),
                  tarn_pg_text(has_failed ? failure.message : NULL));
    tarn_pg_array_free(&delivered);
    TARN_TRY(tarn_pg_run(session, err));
    if (has_failed && tarn_pg_get_int(tarn_pg_result(session, 0), 0, 0) == 1)
        tarn_log(TARN_LOG_WARNING, "cannot send lineage, and will keep trying: %s",
                 failure.message);
    *has_more = !has_failed;
    return TARN_OK;
}

static void rest(tarn_lineage *self)
{
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += REST_SECONDS;
    sem_clockwait(&self->stop, CLOCK_MONOTONIC, &until);
}

static void *send_outbox(void *context)
{
    tarn_lineage *self = context;
    bool was_failing = false;

    while (!self->is_stopping) {
        tarn_pg_session *session = tarn_pg_session_new(self->pool);
        bool has_more = false;
        tarn_error error;
        tarn_status status =
            session ? take_turn(self, session, &has_more, &error) : tarn_fail_no_memory(&error);
        bool is_failing = status != TARN_OK && status != TARN_UNAVAILABLE;

        if (is_failing && !was_failing)
            tarn_log(TARN_LOG_ERROR, "the lineage outbox: %s", error.message);
        was_failing = is_failing;
        tarn_pg_session_free(session);
        if (!has_more)
            rest(self);
    }
    return NULL;
}

static tarn_status enable(tarn_lineage *self, bool is_wanted, tarn_error *err)
{
    tarn_pg_session *session = tarn_pg_session_new(self->pool);

    if (!session)
        return tarn_fail_no_memory(err);
    TARN_PG_QUEUE(session, &ENABLE, tarn_pg_bool(is_wanted));
    tarn_status status = tarn_pg_run(session, err);
    tarn_pg_session_free(session);
    return status;
}

/* Signals are for the daemon's loop. */
static tarn_status start_thread(tarn_lineage *self, tarn_error *err)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = pthread_create(&self->thread, NULL, send_outbox, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure != 0)
        return tarn_fail_errno(err, TARN_IO, failure, "cannot start a thread for lineage");
    self->has_thread = true;
    return TARN_OK;
}

tarn_status tarn_lineage_start(const char *postgres_url, const tarn_receiver_options *options,
                               tarn_lineage **out, tarn_error *err)
{
    tarn_status status;

    *out = NULL;
    if (!options->url)
        return TARN_OK;
    bool is_wanted = strcmp(options->url, TARN_LINEAGE_OFF) != 0;
    tarn_lineage *self = calloc(1, sizeof *self);
    if (!self)
        return tarn_fail_no_memory(err);
    sem_init(&self->stop, 0, 0);
    self->loop = event_base_new();
    TARN_TRY_DONE(self->loop ? TARN_OK : tarn_fail_no_memory(err));
    TARN_TRY_DONE(tarn_pg_pool_new(self->loop, postgres_url, 1, &self->pool, err));
    TARN_TRY_DONE(enable(self, is_wanted, err));
    if (is_wanted) {
        TARN_TRY_DONE(tarn_receiver_new(options, &self->is_stopping, &self->receiver, err));
        TARN_TRY_DONE(start_thread(self, err));
        *out = self;
        self = NULL;
    }
done:
    tarn_lineage_stop(self);
    return status;
}

void tarn_lineage_stop(tarn_lineage *self)
{
    if (!self)
        return;
    self->is_stopping = true;
    sem_post(&self->stop);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    sem_destroy(&self->stop);
    tarn_receiver_free(self->receiver);
    tarn_pg_pool_free(self->pool);
    if (self->loop)
        event_base_free(self->loop);
    free(self);
}
