/* A scan: one version's files and a query on them. Only its lease changes once it is open. */
#ifndef TARN_TABLE_SCAN_SCAN_H
#define TARN_TABLE_SCAN_SCAN_H

#include "client/arrow/stream.h"
#include "client/table/changes/changelog.h"
#include "client/table/scan/lease.h"
#include "client/table/scan/pieces.h"
#include "client/table/scan/reading.h"

struct tarn_scan {
    tarn_client *client;
    tarn_scan *parent; /* retained, if this scan borrows from it */
    tarn_arena arena;
    tarn_plan plan;
    tarn_query query;
    /* As they were given, for splits. */
    const char *where;
    bool no_pruning;
    uint64_t limit; /* UINT64_MAX: none */
    /* The same on every machine. The scan of a split, or of changes, reads exactly these. */
    tarn_pieces pieces;
    bool is_split;
    bool cuts_evenly;   /* as in tarn_reading */
    size_t *split_ends; /* in the pieces */
    size_t split_count;
    tarn_lease lease; /* unused if it has a parent */
    /* Private. */
    atomic_size_t references;
};

/* A scan with only its client and arena, for the caller to give a plan and then bind. */
TARN_CHECKED tarn_status tarn_scan_new(tarn_client *client, tarn_scan **out, tarn_error *err);
TARN_CHECKED tarn_status tarn_scan_bind(tarn_scan *scan, const tarn_scan_options *options,
                                        tarn_error *err);

/* Between the two: makes it a scan of changes, from the first three fields of `log`. */
TARN_CHECKED tarn_status tarn_scan_make_changelog(tarn_scan *scan, tarn_changelog log,
                                                  tarn_error *err);

/* What its columns and its filter refer to. */
static inline const tarn_table_state *tarn_scan_source(const tarn_scan *scan)
{
    return scan->plan.changelog ? &scan->plan.changelog->view : scan->plan.table;
}

/* A copy that borrows everything, for the caller to change before anyone else sees it. */
TARN_CHECKED tarn_status tarn_scan_derive(tarn_scan *parent, tarn_scan **out, tarn_error *err);
/* The same with only these pieces, which it borrows too, as one split. */
TARN_CHECKED tarn_status tarn_scan_of_pieces(tarn_scan *parent, tarn_pieces pieces, tarn_scan **out,
                                             tarn_error *err);

/* Ends a function that makes a scan: gives it to *out on success, and otherwise closes it. */
static inline tarn_status tarn_scan_yield(tarn_scan *scan, tarn_status status, tarn_scan **out)
{
    if (status == TARN_OK)
        *out = scan;
    else
        tarn_scan_close(scan);
    return status;
}

/* A scan and all that derive from it hold one lease. */
tarn_lease *tarn_scan_lease(tarn_scan *scan);

/* Whether every row of its files is a row of the result, up to the limit. */
static inline bool tarn_scan_is_plain(const tarn_scan *scan)
{
    return !scan->query.filter && !tarn_table_is_keyed(scan->plan.table) && !scan->plan.changelog;
}

/* How to read some of its pieces. A budget of 0 is for collecting. The caller frees the pool. */
TARN_CHECKED tarn_status tarn_scan_reading(tarn_scan *scan, tarn_pieces pieces, size_t memory_bytes,
                                           tarn_reading *out, tarn_error *err);

/* The rows in order. The stream keeps the scan alive. */
TARN_CHECKED tarn_status tarn_scan_stream(tarn_scan *scan, size_t memory_bytes, tarn_stream **out,
                                          tarn_error *err);

#endif
