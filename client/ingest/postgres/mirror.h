/* One mirror of a database. README.md explains how its sessions keep the lake consistent. */
#ifndef TARN_MIRROR_MIRROR_H
#define TARN_MIRROR_MIRROR_H

#include "client/ingest/job.h"
#include "client/ingest/postgres/catalog.h"

#include <stdatomic.h>

typedef struct {
    cli_call *call;
    ingest_options options;
    mirror_source source;
    bool runs_once;
    bool starts_over;

    ingest_pipeline *pipeline;
    tarn_builder checkpoint;  /* the state at the last boundary */
    _Atomic uint64_t durable; /* the position in the last commit */
    uint64_t stop_at;         /* with runs_once, the position to reach */
    bool is_finished;
    bool has_progressed; /* since the last failure */

    tarn_builder stale;   /* the oids of tables whose changes could not be followed */
    int64_t next_copy_ms; /* a copy that can wait does so until then */
    tarn_builder said;    /* notices that are not to be repeated, each with a NUL after it */
} mirror;

/* Puts everything since the last checkpoint in one commit, without waiting for it. */
TARN_CHECKED tarn_status mirror_checkpoint(mirror *job, const mirror_state *state, int64_t time_us,
                                           tarn_error *err);
void mirror_say_once(mirror *job, const char *format, ...) TARN_PRINTF(2, 3);
/* Once for each table that cannot be mirrored. */
void mirror_say_skipped(mirror *job, const mirror_catalog *catalog);

#endif
