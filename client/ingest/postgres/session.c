#include "client/ingest/postgres/session.h"

#include "client/ingest/postgres/follow.h"
#include "client/ingest/postgres/lake.h"
#include "client/ingest/postgres/plan.h"
#include "client/ingest/postgres/publication.h"
#include "client/ingest/postgres/snapshot.h"
#include "common/base/arithmetic.h"
#include "common/base/clock.h"

/* After a copy, the next that can wait does so for this many times as long, within reason. */
#define COPY_SPACING 4
#define COPY_SPACING_MAX_MS 300000

typedef struct {
    mirror *job;
    tarn_arena arena;
    bool is_first;
    mirror_state before; /* the checkpoint's */
    mirror_catalog catalog;
    mirror_snapshot snapshot;
    mirror_router router;
} session;

static tarn_status commit(session *in, const mirror_tables *tables, uint64_t position,
                          tarn_error *err)
{
    mirror_state state = {in->job->source.origin, position, *tables};

    TARN_TRY(mirror_checkpoint(in->job, &state, 0, err));
    TARN_TRY(ingest_sync(in->job->pipeline, err));
    in->job->stale.len = 0;
    in->job->has_progressed = true;
    return TARN_OK;
}

static void mark_stale(session *in)
{
    const tarn_builder *stale = &in->job->stale;

    for (size_t at = 0; at < stale->len; at += sizeof(uint32_t)) {
        uint32_t oid;
        memcpy(&oid, stale->data + at, sizeof oid);
        mirror_table *table = mirror_tables_find(&in->before.tables, oid);
        if (table)
            table->stale_reason = "it was altered in a way that its changes cannot be matched to";
    }
    for (size_t i = 0; in->before.position == 0 && i < in->before.tables.count; i++)
        in->before.tables.items[i].stale_reason = "the mirror is starting";
}

static tarn_status resume(session *in, tarn_error *err)
{
    mirror *job = in->job;
    tarn_bytes checkpoint = ingest_resume_position(job->pipeline);

    in->is_first = checkpoint.len == 0;
    if (!in->is_first)
        TARN_TRY(mirror_state_decode(&in->arena, checkpoint, &in->before, err));
    TARN_TRY(mirror_source_await_slots(&job->source, err));
    if (in->is_first || (job->starts_over && in->before.origin.system != job->source.origin.system))
        TARN_TRY(mirror_source_check_unused(&job->source, err));
    if (!in->is_first && job->starts_over) {
        in->before.position = 0;
        TARN_TRY(commit(in, &in->before.tables, 0, err));
    } else if (!in->is_first) {
        TARN_TRY(mirror_source_check(&job->source, &in->before, err));
    }
    job->starts_over = false;
    job->durable = in->before.position;
    mark_stale(in);
    return mirror_lake_settle(job, &in->before.tables, err);
}

/* A new table that could not be published yet is left for a later session, if there will be one. */
static tarn_status omit_unpublished(session *in, tarn_error *err)
{
    mirror_tables *tables = &in->catalog.tables;
    size_t kept = 0;

    for (size_t i = 0; i < tables->count; i++) {
        const mirror_table *table = &tables->items[i];
        if (table->membership != 0)
            tables->items[kept++] = *table;
        else if (in->job->runs_once || mirror_tables_find(&in->before.tables, table->oid))
            return tarn_fail(err, TARN_UNAVAILABLE, "%s is locked or being altered",
                             table->sql_name);
    }
    tables->count = kept;
    return TARN_OK;
}

static void give_notices(session *in)
{
    mirror_say_skipped(in->job, &in->catalog);
    for (size_t i = 0; i < in->catalog.tables.count; i++) {
        const mirror_table *table = &in->catalog.tables.items[i];
        if (table->generated)
            mirror_say_once(in->job, "%s is mirrored without its generated columns: %s.",
                            table->sql_name, table->generated);
        if (table->is_watched)
            mirror_say_once(
                in->job,
                "%s has no replica identity, so an UPDATE or DELETE there shows late, by "
                "a new copy of the table. A primary key avoids that%s.",
                table->sql_name, table->is_partitioned ? "" : ", as does --full-identity");
    }
}

/* Whatever can be refused is, before the source is changed. */
static tarn_status survey(session *in, tarn_error *err)
{
    const mirror_source *source = &in->job->source;

    TARN_TRY(mirror_catalog_read(source, source->pg, &in->catalog, err));
    if (in->is_first && source->include.count > 0 && in->catalog.tables.count == 0)
        return tarn_fail(err, TARN_INVALID,
                         "no table of the source passes --include and --exclude");
    TARN_TRY(mirror_lake_check_names(in->job, &in->before.tables, &in->catalog.tables, err));
    TARN_TRY(mirror_publish(source, &in->before, &in->catalog, err));
    TARN_TRY(omit_unpublished(in, err));
    give_notices(in);
    return mirror_catalog_probe(source->pg, &in->before.tables, &in->catalog, err);
}

static bool needs_copy(const session *in)
{
    for (size_t i = 0; i < in->catalog.tables.count; i++) {
        const mirror_table *table = &in->catalog.tables.items[i];
        if (mirror_plan_copy_reason(mirror_tables_find(&in->before.tables, table->oid), table))
            return true;
    }
    return in->before.position == 0;
}

static tarn_status make_routes(session *in, tarn_error *err)
{
    const mirror_tables *before = &in->before.tables, *after = &in->catalog.tables;

    in->router.pipeline = in->job->pipeline;
    TARN_TRY(mirror_lake_check_names(in->job, before, after, err));
    return mirror_router_init(&in->router, &in->arena, before, after, err);
}

/* Every table is made, empty, so that the first copy can fill them all in one commit. */
static tarn_status create_tables(session *in, tarn_error *err)
{
    TARN_TRY(make_routes(in, err));
    TARN_TRY(mirror_lake_prepare(in->job, &in->router, err));
    return commit(in, &in->catalog.tables, 0, err);
}

/* Takes the tables that were not copied to where the catalog was read, and commits them all. */
static tarn_status commit_at(session *in, uint64_t goal, tarn_error *err)
{
    mirror_state state = {in->before.origin, in->before.position, in->catalog.tables};

    if (state.position == 0) {
        state.position = goal;
    } else {
        TARN_TRY(mirror_catch_up(in->job, &state, &in->router, goal, err));
        if (state.position < goal)
            return TARN_OK;
    }
    TARN_TRY(mirror_lake_retire(in->job, &in->before.tables, &state.tables, err));
    return commit(in, &state.tables, state.position, err);
}

static tarn_status copy(session *in, tarn_error *err)
{
    const mirror_source *source = &in->job->source;

    if (in->before.position == 0)
        TARN_TRY(mirror_source_drop_slot(source, err));
    TARN_TRY(mirror_snapshot_open(source, &in->catalog, &in->snapshot, err));
    TARN_TRY(omit_unpublished(in, err));
    TARN_TRY(mirror_catalog_probe(source->pg, &in->before.tables, &in->catalog, err));
    TARN_TRY(make_routes(in, err));
    TARN_TRY(mirror_snapshot_lock(source, &in->snapshot, &in->router, err));
    TARN_TRY(mirror_lake_prepare(in->job, &in->router, err));
    TARN_TRY(mirror_snapshot_copy(&in->snapshot, &in->router, err));
    if (in->before.position == 0)
        TARN_TRY(mirror_snapshot_keep_slot(source, err));
    mirror_snapshot_close(&in->snapshot);
    return commit_at(in, in->snapshot.position, err);
}

/* With no snapshot, a position is good for the catalog if that is the same on both sides of it. */
static tarn_status alter(session *in, tarn_error *err)
{
    const mirror_source *source = &in->job->source;
    mirror_catalog again = {0};
    uint64_t goal;

    TARN_TRY(mirror_source_now(source, &goal, err));
    tarn_status status = mirror_catalog_read(source, source->pg, &again, err);
    bool has_moved = status == TARN_OK &&
                     mirror_plan_compare(&in->catalog.tables, &again.tables) == MIRROR_URGENT;
    mirror_catalog_free(&again);
    if (status != TARN_OK || has_moved)
        return status;
    TARN_TRY(make_routes(in, err));
    TARN_TRY(mirror_lake_prepare(in->job, &in->router, err));
    return commit_at(in, goal, err);
}

static tarn_status follow(session *in, tarn_error *err)
{
    mirror_state state = {in->before.origin, in->before.position, in->catalog.tables};

    TARN_TRY(make_routes(in, err));
    TARN_TRY(mirror_lake_prepare(in->job, &in->router, err));
    return mirror_follow(in->job, &state, &in->router, err);
}

static tarn_status run(session *in, tarn_error *err)
{
    int64_t start_ms = tarn_clock_steady_ms();

    TARN_TRY(resume(in, err));
    TARN_TRY(survey(in, err));
    if (in->is_first)
        return create_tables(in, err);
    if (needs_copy(in)) {
        bool is_routine = in->before.position > 0;
        TARN_TRY(copy(in, err));
        int64_t now_ms = tarn_clock_steady_ms();
        if (is_routine)
            in->job->next_copy_ms =
                now_ms + TARN_MIN((now_ms - start_ms) * COPY_SPACING, COPY_SPACING_MAX_MS);
        return TARN_OK;
    }
    return mirror_plan_compare(&in->before.tables, &in->catalog.tables) == MIRROR_URGENT
               ? alter(in, err)
               : follow(in, err);
}

tarn_status mirror_session_run(mirror *job, tarn_error *err)
{
    session in = {.job = job};
    tarn_status status = run(&in, err);

    mirror_snapshot_close(&in.snapshot);
    mirror_router_free(&in.router);
    mirror_catalog_free(&in.catalog);
    tarn_arena_free(&in.arena);
    return status;
}
