/*
 * Keeps a long read's files from cleanup (G1). It is taken and renewed by the thread that reads,
 * and only once the read has proved long, so a small one never calls the daemon for it. A lease
 * that cannot be had fails nothing: the files are nearly always there anyway. Thread-safe.
 */
#ifndef TARN_TABLE_SCAN_LEASE_H
#define TARN_TABLE_SCAN_LEASE_H

#include "client/table/scan/plan.h"

#include <sys/types.h>

/* Private. */
typedef struct {
    tarn_client *client;
    const tarn_plan *plan;
    _Atomic int64_t due_us; /* whoever moves it makes the call */
    atomic_bool is_begun;
    bool is_shared;
    _Atomic int64_t shared_us;
    pid_t holder; /* the process that the id belongs to, or 0 */
    char id[TARN_ID_BYTES];
} tarn_lease;

/* Borrows both. The plan may be filled in later. */
void tarn_lease_init(tarn_lease *lease, tarn_client *client, const tarn_plan *plan);
void tarn_lease_end(tarn_lease *lease);

/* Takes or renews it if that is due. `is_long`: do not wait to see whether the read is. */
void tarn_lease_keep(tarn_lease *lease, bool is_long);
/* The same, due or not. */
void tarn_lease_renew(tarn_lease *lease);

/*
 * Splits share one lease on their version, which nobody ends, since nobody knows who is the last.
 * The first returns when it was renewed, or 0, for a split to carry to the second.
 */
int64_t tarn_lease_share(tarn_lease *lease);
void tarn_lease_join(tarn_lease *lease, int64_t leased_us);

/* Returns the status of a read, having said what a missing file means. */
TARN_CHECKED tarn_status tarn_lease_explain(const tarn_lease *lease, tarn_status status,
                                            tarn_error *err);

#endif
