/* A scan: one version's files and a query on them. Only its lease changes once it is open. */
#ifndef TARN_TABLE_SCAN_SCAN_H
#define TARN_TABLE_SCAN_SCAN_H

#include "client/arrow/stream.h"
#include "client/table/scan/lease.h"
#include "client/table/scan/pieces.h"
#include "client/table/scan/query.h"

struct tarn_scan {
    tarn_client *client;
    tarn_arena arena;
    tarn_plan plan;
    tarn_query query;
    /* As they were given, for splits. */
    const char *where;
    bool no_pruning;
    uint64_t limit; /* UINT64_MAX: none */
    /* The same on every machine. The scan of a split reads exactly these. */
    tarn_pieces pieces;
    bool is_split;
    size_t *split_ends; /* in the pieces */
    size_t split_count;
    tarn_lease lease;
    /* Private. */
    atomic_size_t references;
};

/* A scan with only its client and arena, for the caller to give a plan and then bind. */
TARN_CHECKED tarn_status tarn_scan_new(tarn_client *client, tarn_scan **out, tarn_error *err);
TARN_CHECKED tarn_status tarn_scan_bind(tarn_scan *scan, const tarn_scan_options *options,
                                        tarn_error *err);

/* The rows in order. The stream keeps the scan alive. */
TARN_CHECKED tarn_status tarn_scan_stream(tarn_scan *scan, size_t memory_bytes, tarn_stream **out,
                                          tarn_error *err);

#endif
