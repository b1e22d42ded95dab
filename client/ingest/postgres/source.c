#include "client/ingest/postgres/source.h"

#include "client/cli/console.h"
#include "client/ingest/postgres/pgoutput.h"
#include "common/base/ascii.h"
#include "common/base/clock.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define OLDEST_RELEASE 15
#define STEM_MAX_BYTES 40
#define RELEASE_WAIT_MS 3000 /* for the sessions of an instance that has just ended */
#define RELEASE_POLL_MS 5

void mirror_source_name(mirror_source *source, const char *job)
{
    char stem[STEM_MAX_BYTES + sizeof "_12345678"] = "";
    size_t len = 0;

    for (; job[len] && len < STEM_MAX_BYTES; len++) {
        bool is_plain = tarn_ascii_is_letter(job[len]) || tarn_ascii_is_digit(job[len]);
        stem[len] = (char)(is_plain ? tarn_ascii_lower(job[len]) : '_');
    }
    if (strcmp(stem, job) != 0)
        snprintf(stem + len, sizeof stem - len, "_%08x", (unsigned)XXH3_64bits(job, strlen(job)));
    snprintf(source->slot, sizeof source->slot, "tarn_%s", stem);
    snprintf(source->inserts_publication, sizeof source->inserts_publication, "tarninserts_%s",
             stem);
    snprintf(source->copy_slot, sizeof source->copy_slot, "tarncopy_%s", stem);
}

/* Runs a query until it gives no row. *holder is then 0, and otherwise the last row's number. */
static tarn_status await_release(PGconn *pg, const char *query, int64_t *holder, tarn_error *err)
{
    int64_t deadline_ms = tarn_clock_steady_ms() + RELEASE_WAIT_MS;

    for (;; tarn_clock_sleep(RELEASE_POLL_MS)) {
        PGresult *result;
        TARN_TRY(mirror_run(pg, &result, err, "%s", query));
        *holder = PQntuples(result) > 0 ? mirror_integer(result, 0, 0) : 0;
        PQclear(result);
        if (*holder == 0 || tarn_clock_steady_ms() > deadline_ms)
            return TARN_OK;
    }
}

tarn_status mirror_source_lock(mirror_source *source, tarn_error *err)
{
    char query[128];
    int64_t holder;

    snprintf(query, sizeof query, "SELECT 1 WHERE NOT pg_try_advisory_lock(%" PRIu64 ")",
             (uint64_t)XXH3_64bits(source->slot, strlen(source->slot)) >> 1);
    TARN_TRY(await_release(source->pg, query, &holder, err));
    if (holder != 0)
        return tarn_fail(err, TARN_UNAVAILABLE,
                         "the mirror with the slot %s is already running: stop it, or give this "
                         "one another --name",
                         source->slot);
    return TARN_OK;
}

tarn_status mirror_source_await_slots(const mirror_source *source, tarn_error *err)
{
    char query[256];
    int64_t holder;

    snprintf(
        query, sizeof query,
        "SELECT active_pid FROM pg_replication_slots WHERE active AND slot_name IN ('%s', '%s')",
        source->slot, source->copy_slot);
    TARN_TRY(await_release(source->pg, query, &holder, err));
    if (holder != 0)
        return tarn_fail(err, TARN_UNAVAILABLE,
                         "process %" PRId64 " of the source is using the slot %s or %s", holder,
                         source->slot, source->copy_slot);
    return TARN_OK;
}

static tarn_status check_settings(mirror_source *source, tarn_error *err)
{
    enum {
        WAL_LEVEL,
        IS_STANDBY,
        COUNTS,
        MISSING_SLOTS,
        DATABASE
    };
    tarn_status status = TARN_OK;
    PGresult *result;

    if (PQserverVersion(source->pg) < OLDEST_RELEASE * 10000)
        return tarn_fail(err, TARN_UNSUPPORTED, "the source must be PostgreSQL %d or later, not %s",
                         OLDEST_RELEASE, PQparameterStatus(source->pg, "server_version"));
    TARN_TRY(mirror_run(source->pg, &result, err,
                        "SELECT current_setting('wal_level'), pg_is_in_recovery(),"
                        " current_setting('track_counts')::bool,"
                        " (SELECT 2 + count(*) - current_setting('max_replication_slots')::int"
                        "  FROM pg_replication_slots WHERE slot_name NOT IN ('%s', '%s')), oid"
                        " FROM pg_database WHERE datname = current_database()",
                        source->slot, source->copy_slot));
    if (strcmp(PQgetvalue(result, 0, WAL_LEVEL), "logical") != 0)
        status = tarn_fail(err, TARN_UNSUPPORTED,
                           "the source's wal_level is %s: run ALTER SYSTEM SET wal_level = logical "
                           "there, and restart it",
                           PQgetvalue(result, 0, WAL_LEVEL));
    else if (mirror_is_true(result, 0, IS_STANDBY))
        status = tarn_fail(err, TARN_UNSUPPORTED, "the source is a standby: give its primary");
    else if (!mirror_is_true(result, 0, COUNTS))
        status = tarn_fail(err, TARN_UNSUPPORTED, "the source's track_counts is off: turn it on");
    else if (mirror_integer(result, 0, MISSING_SLOTS) > 0)
        status =
            tarn_fail(err, TARN_TOO_LARGE,
                      "a mirror needs one replication slot, and another while it copies: raise "
                      "the source's max_replication_slots by %s, or drop slots that are unused",
                      PQgetvalue(result, 0, MISSING_SLOTS));
    source->origin.database = (uint32_t)mirror_integer(result, 0, DATABASE);
    PQclear(result);
    return status;
}

tarn_status mirror_source_inspect(mirror_source *source, tarn_error *err)
{
    PGconn *replication;
    PGresult *result;

    TARN_TRY(check_settings(source, err));
    tarn_status status = mirror_connect(source->url, MIRROR_FOR_REPLICATION, &replication, err);
    if (status != TARN_OK) {
        tarn_error_prefix(err, "replication needs a role with REPLICATION, and a free WAL sender");
        return status;
    }
    TARN_TRY_DONE(mirror_run(replication, &result, err, "IDENTIFY_SYSTEM"));
    source->origin.system = strtoull(PQgetvalue(result, 0, 0), NULL, 10);
    source->origin.timeline = (uint32_t)mirror_integer(result, 0, 1);
    PQclear(result);
done:
    PQfinish(replication);
    return status;
}

static tarn_status check_origin(const mirror_origin *now, const mirror_origin *before,
                                tarn_error *err)
{
    if (now->system != before->system || now->database != before->database)
        return tarn_fail(err, TARN_INVALID,
                         "the URL leads to another %s than the one that was mirrored. Correct it, "
                         "or use another --name. " MIRROR_START_OVER,
                         now->system != before->system ? "cluster" : "database");
    if (now->timeline != before->timeline)
        return tarn_fail(err, TARN_INVALID,
                         "the source has gone from timeline %u to %u, by a failover or a restore, "
                         "and may have lost what was mirrored. " MIRROR_START_OVER,
                         before->timeline, now->timeline);
    return TARN_OK;
}

static tarn_status check_slot(const char *name, const PGresult *slot, uint64_t position,
                              tarn_error *err)
{
    enum {
        IS_LOST,
        CONFIRMED,
        FLUSHED
    };

    if (PQntuples(slot) == 0)
        return tarn_fail(err, TARN_INVALID,
                         "the source no longer has the slot %s. " MIRROR_START_OVER, name);
    if (mirror_is_true(slot, 0, IS_LOST))
        return tarn_fail(
            err, TARN_INVALID,
            "the source has invalidated the slot %s, and removed changes that were not "
            "mirrored: see its max_slot_wal_keep_size. " MIRROR_START_OVER,
            name);
    if (pgoutput_position_parse(PQgetvalue(slot, 0, CONFIRMED)) > position)
        return tarn_fail(
            err, TARN_INVALID,
            "the slot %s has been advanced to %s, past the lake's %s. " MIRROR_START_OVER, name,
            PQgetvalue(slot, 0, CONFIRMED), pgoutput_position_format(position).text);
    if (pgoutput_position_parse(PQgetvalue(slot, 0, FLUSHED)) < position)
        return tarn_fail(err, TARN_INVALID,
                         "the source has gone back to %s, before the lake's %s. " MIRROR_START_OVER,
                         PQgetvalue(slot, 0, FLUSHED), pgoutput_position_format(position).text);
    return TARN_OK;
}

tarn_status mirror_source_check(const mirror_source *source, const mirror_state *state,
                                tarn_error *err)
{
    PGresult *slot;

    TARN_TRY(check_origin(&source->origin, &state->origin, err));
    if (state->position == 0)
        return TARN_OK;
    TARN_TRY(
        mirror_run(source->pg, &slot, err,
                   "SELECT wal_status = 'lost', confirmed_flush_lsn, pg_current_wal_flush_lsn()"
                   " FROM pg_replication_slots"
                   " WHERE slot_name = '%s' AND database = current_database()",
                   source->slot));
    tarn_status status = check_slot(source->slot, slot, state->position, err);
    PQclear(slot);
    return status;
}

tarn_status mirror_source_check_unused(const mirror_source *source, tarn_error *err)
{
    PGresult *slot;

    TARN_TRY(mirror_run(source->pg, &slot, err,
                        "SELECT FROM pg_replication_slots WHERE slot_name = '%s'", source->slot));
    bool exists = PQntuples(slot) > 0;
    PQclear(slot);
    if (exists)
        return tarn_fail(
            err, TARN_EXISTS,
            "the source has a slot %s that this lake did not make: use another --name, "
            "or --remove if nothing needs that slot",
            source->slot);
    return TARN_OK;
}

tarn_status mirror_source_drop_slot(const mirror_source *source, tarn_error *err)
{
    return mirror_run(source->pg, NULL, err,
                      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
                      " WHERE slot_name = '%s' AND database = current_database()",
                      source->slot);
}

tarn_status mirror_source_say_other_slots(const mirror_source *source, tarn_error *err)
{
    PGresult *slots;

    TARN_TRY(
        mirror_run(source->pg, &slots, err,
                   "SELECT slot_name FROM pg_replication_slots"
                   " WHERE starts_with(slot_name, 'tarn_') AND database = current_database()"));
    for (int row = 0; row < PQntuples(slots); row++)
        cli_say("It still has the slot %s, of a mirror with another --name.",
                PQgetvalue(slots, row, 0));
    PQclear(slots);
    return TARN_OK;
}

/* Taking a transaction id writes a commit after that position, which the source then flushes. */
tarn_status mirror_source_now(const mirror_source *source, uint64_t *out, tarn_error *err)
{
    PGresult *result;

    TARN_TRY(mirror_run(source->pg, &result, err,
                        "SELECT pg_current_wal_insert_lsn(), pg_current_xact_id()"));
    *out = pgoutput_position_parse(PQgetvalue(result, 0, 0));
    PQclear(result);
    return TARN_OK;
}
