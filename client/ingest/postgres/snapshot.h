/* The source as it was at one position in its WAL, by way of a temporary slot, and copies from it.
 */
#ifndef TARN_MIRROR_SNAPSHOT_H
#define TARN_MIRROR_SNAPSHOT_H

#include "client/ingest/postgres/catalog.h"
#include "client/ingest/postgres/route.h"

/* Start from {0}, and close it even after a failure. */
typedef struct {
    PGconn *exporter;
    PGconn *reader;
    uint64_t position; /* it has the transactions that committed before this, and no others */
} mirror_snapshot;

/*
 * Waits for the transactions that are writing to end. *catalog must have just been read, and
 * becomes the snapshot's.
 */
TARN_CHECKED tarn_status mirror_snapshot_open(const mirror_source *source, mirror_catalog *catalog,
                                              mirror_snapshot *snapshot, tarn_error *err);
void mirror_snapshot_close(mirror_snapshot *snapshot);

/*
 * Keeps the tables that are to be copied from being altered. TARN_UNAVAILABLE if it is too late, as
 * a snapshot does not see through a rewrite or a truncation.
 */
TARN_CHECKED tarn_status mirror_snapshot_lock(const mirror_source *source,
                                              const mirror_snapshot *snapshot,
                                              const mirror_router *router, tarn_error *err);
/* Replaces the rows of those tables. */
TARN_CHECKED tarn_status mirror_snapshot_copy(const mirror_snapshot *snapshot,
                                              mirror_router *router, tarn_error *err);
/* Makes the mirror's slot, at the snapshot's position. */
TARN_CHECKED tarn_status mirror_snapshot_keep_slot(const mirror_source *source, tarn_error *err);

#endif
