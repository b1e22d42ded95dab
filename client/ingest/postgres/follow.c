#include "client/ingest/postgres/follow.h"

#include "client/cli/console.h"
#include "client/ingest/postgres/catalog.h"
#include "client/ingest/postgres/plan.h"
#include "client/ingest/postgres/stream.h"
#include "common/base/arithmetic.h"
#include "common/base/clock.h"
#include "common/base/interrupt.h"

#define LOOK_MS 1000    /* between looks at the catalog of a quiet source */
#define LOOK_SPACING 20 /* and at least this many times as long as a look takes */
/* Between commits of a position alone, which let the source drop WAL. */
#define IDLE_COMMIT_MS 5000

typedef struct {
    mirror *job;
    mirror_state *state;
    mirror_router *router;
    mirror_stream *stream;
    uint64_t goal; /* 0: commit along the way */
    bool has_ended;

    bool in_transaction;
    uint32_t xid;
    bool has_changes; /* since the last commit */
    int64_t time_us;  /* when the source committed the last of them */
    uint64_t committed_position;
    int64_t committed_ms;

    mirror_catalog catalog;
    int64_t looked_ms;
    int64_t look_spacing_ms;
    tarn_builder describers; /* the xids that have described a table since the last look */
    bool awaits_describers;  /* the last look could not see them all */
    uint64_t awaited_xid;    /* a copy that can wait does so until those before this have ended */
} follower;

static bool sees_describers(const follower *in)
{
    for (size_t at = 0; at < in->describers.len; at += sizeof in->xid) {
        uint32_t xid;
        memcpy(&xid, in->describers.data + at, sizeof xid);
        if (!mirror_catalog_sees(&in->catalog, xid))
            return false;
    }
    return true;
}

static tarn_status read_catalog(follower *in, mirror_difference *out, tarn_error *err)
{
    const mirror_source *source = &in->job->source;
    int64_t start_ms = tarn_clock_steady_ms();

    TARN_TRY(mirror_catalog_read(source, source->pg, &in->catalog, err));
    in->looked_ms = tarn_clock_steady_ms();
    in->look_spacing_ms = TARN_MAX(in->looked_ms - start_ms, 1) * LOOK_SPACING;
    *out = mirror_plan_compare(&in->state->tables, &in->catalog.tables);
    return TARN_OK;
}

/* A snapshot waits for every transaction that is writing, and the mirror with it. */
static bool is_time_to_copy(follower *in)
{
    if (in->awaited_xid == 0)
        in->awaited_xid = in->catalog.next_xid;
    return in->catalog.oldest_running >= in->awaited_xid && in->looked_ms >= in->job->next_copy_ms;
}

/* Sets has_ended if the source's tables have changed. */
static tarn_status look(follower *in, bool *may_commit, tarn_error *err)
{
    mirror_difference difference;

    TARN_TRY(read_catalog(in, &difference, err));
    mirror_say_skipped(in->job, &in->catalog);
    if (difference == MIRROR_URGENT) {
        in->has_ended = true;
        *may_commit = false;
        return TARN_OK;
    }
    mirror_plan_absorb(&in->state->tables, &in->catalog.tables);
    /* To have waited for a while on a source that is idle counts too. */
    in->job->has_progressed |= in->looked_ms - in->committed_ms > LOOK_MS;
    if (difference == MIRROR_SAME)
        in->awaited_xid = 0;
    else if (!in->job->runs_once)
        in->has_ended = is_time_to_copy(in);

    /* A transaction is sent once it is flushed, which is a little before others can see it. */
    TARN_TRY(tarn_builder_check(&in->describers, err));
    *may_commit = sees_describers(in);
    in->awaits_describers = !*may_commit;
    if (*may_commit)
        in->describers.len = 0;
    return TARN_OK;
}

static int64_t commit_due_ms(const follower *in)
{
    if (in->has_changes)
        return in->committed_ms + in->job->options.interval_ms;
    return in->state->position > in->committed_position ? in->committed_ms + IDLE_COMMIT_MS
                                                        : INT64_MAX;
}

static tarn_status commit_if_due(follower *in, tarn_error *err)
{
    mirror *job = in->job;
    int64_t now_ms = tarn_clock_steady_ms();
    bool is_last = job->runs_once && in->state->position >= job->stop_at;
    bool is_due = is_last || now_ms >= commit_due_ms(in);
    bool may_commit = !in->awaits_describers;
    bool must_look = is_due && may_commit && (is_last || in->describers.len > 0);

    if (must_look || now_ms >= in->looked_ms + TARN_MAX(in->look_spacing_ms, is_due ? 0 : LOOK_MS))
        TARN_TRY(look(in, &may_commit, err));
    if (!may_commit || !(is_due || in->has_ended))
        return TARN_OK;

    TARN_TRY(mirror_checkpoint(job, in->state, in->time_us, err));
    in->has_changes = false;
    in->time_us = 0;
    in->committed_position = in->state->position;
    in->committed_ms = now_ms;
    job->has_progressed = true;
    job->is_finished = is_last;
    in->has_ended |= is_last;
    return TARN_OK;
}

/* Between transactions, with all that committed before `position` applied. */
static tarn_status rest_at(follower *in, uint64_t position, tarn_error *err)
{
    in->state->position = TARN_MAX(in->state->position, position);
    if (in->goal == 0)
        return commit_if_due(in, err);
    in->has_ended = in->state->position >= in->goal;
    return TARN_OK;
}

static tarn_status describe(follower *in, const pgoutput_message *message, tarn_error *err)
{
    const mirror_table *misfit = mirror_router_describe(in->router, message);
    mirror_difference difference = MIRROR_SAME;

    if (!misfit) {
        tarn_builder_append(&in->describers, &in->xid, sizeof in->xid);
        return TARN_OK;
    }
    /* The next session may be able to make sense of it, if the catalog has more to tell. */
    in->has_ended = true;
    if (in->goal == 0)
        TARN_TRY(read_catalog(in, &difference, err));
    if (difference != MIRROR_URGENT)
        tarn_builder_append(&in->job->stale, &misfit->oid, sizeof misfit->oid);
    return tarn_builder_check(&in->job->stale, err);
}

static tarn_status handle(follower *in, const pgoutput_message *message, tarn_error *err)
{
    switch (message->kind) {
    case PGOUTPUT_KEEPALIVE:
        return in->in_transaction ? TARN_OK : rest_at(in, message->position, err);
    case PGOUTPUT_BEGIN:
        if (message->position < in->state->position)
            return tarn_fail(err, TARN_CORRUPT, "the source sent the transaction at %s again",
                             pgoutput_position_format(message->position).text);
        TARN_TRY(rest_at(in, message->position, err));
        in->in_transaction = true;
        in->xid = message->xid;
        return ingest_locate(in->job->pipeline, in->job->options.name, message->xid, err);
    case PGOUTPUT_COMMIT:
        in->in_transaction = false;
        in->has_changes = true;
        in->time_us = message->time_us;
        return rest_at(in, message->position, err);
    case PGOUTPUT_RELATION:
        return describe(in, message, err);
    case PGOUTPUT_REMARK:
        return TARN_OK;
    default:
        return mirror_router_apply(in->router, message, err);
    }
}

static tarn_status idle(follower *in, tarn_error *err)
{
    int64_t most_ms = TARN_INTERRUPT_POLL_MS;
    int wait_ms;

    if (cli_signal_caught())
        return tarn_fail(err, TARN_CANCELLED, "interrupted");
    if (!in->in_transaction && in->goal == 0) {
        TARN_TRY(commit_if_due(in, err));
        int64_t left_ms = commit_due_ms(in) - tarn_clock_steady_ms();
        most_ms = TARN_MIN(most_ms, TARN_MAX(left_ms, 1));
    }
    if (in->has_ended)
        return TARN_OK;
    TARN_TRY(ingest_idle(in->job->pipeline, &wait_ms, err));
    return mirror_stream_wait(in->stream, (int)TARN_MIN(wait_ms, most_ms), err);
}

static tarn_status run(follower *in, tarn_error *err)
{
    mirror_source *source = &in->job->source;
    char publications[2 * MIRROR_NAME_BYTES];
    mirror_stream_options options = {.url = source->url,
                                     .slot = source->slot,
                                     .publications = publications,
                                     .start = in->state->position,
                                     .durable = &in->job->durable,
                                     .companion_socket = PQsocket(source->pg)};
    tarn_status status;

    snprintf(publications, sizeof publications, "%s,%s", source->slot, source->inserts_publication);
    TARN_TRY_DONE(mirror_stream_open(&options, &in->stream, err));
    /* A stream starts wherever its slot is, and only now can nobody else move that. */
    TARN_TRY_DONE(mirror_source_check(source, in->state, err));
    while (!in->has_ended) {
        const pgoutput_message *message;
        TARN_TRY_DONE(mirror_stream_next(in->stream, &message, err));
        TARN_TRY_DONE(message ? handle(in, message, err) : idle(in, err));
    }
    /* So that the slot hears of the last commit. */
    if (in->job->is_finished)
        status = ingest_sync(in->job->pipeline, err);
done:
    mirror_stream_close(in->stream);
    mirror_catalog_free(&in->catalog);
    tarn_builder_free(&in->describers);
    return status;
}

tarn_status mirror_follow(mirror *job, mirror_state *state, mirror_router *router, tarn_error *err)
{
    return run(&(follower){.job = job,
                           .state = state,
                           .router = router,
                           .committed_position = state->position,
                           .committed_ms = tarn_clock_steady_ms()},
               err);
}

tarn_status mirror_catch_up(mirror *job, mirror_state *state, mirror_router *router, uint64_t goal,
                            tarn_error *err)
{
    return run(&(follower){.job = job, .state = state, .router = router, .goal = goal}, err);
}
