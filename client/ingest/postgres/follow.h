/* Applies the slot's changes, and decides when they may be committed. */
#ifndef TARN_MIRROR_FOLLOW_H
#define TARN_MIRROR_FOLLOW_H

#include "client/ingest/postgres/mirror.h"
#include "client/ingest/postgres/route.h"

/*
 * Commits as it goes, until the job is finished or a new session is needed. What it has applied
 * since its last commit must then be discarded.
 */
TARN_CHECKED tarn_status mirror_follow(mirror *job, mirror_state *state, mirror_router *router,
                                       tarn_error *err);

/*
 * Commits nothing, and stops with state->position at `goal`, or where nothing has committed since.
 * If it stops short, it has added a table to job->stale.
 */
TARN_CHECKED tarn_status mirror_catch_up(mirror *job, mirror_state *state, mirror_router *router,
                                         uint64_t goal, tarn_error *err);

#endif
