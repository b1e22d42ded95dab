/* Part of tarn.h: reading. */
#ifndef TARN_SCAN_H
#define TARN_SCAN_H

#include "tarn_base.h"

typedef struct {
    const tarn_strings *columns; /* NULL: all */
    const char *where;           /* a SQL condition */
    const int64_t *version;      /* this or one of the next two, as in tarn_at; none: the latest */
    const char *tag;
    const char *as_of;
    const uint64_t *limit; /* NULL: none */
    bool no_pruning;       /* read everything and then filter, to check that pruning is sound */
} tarn_scan_options;

typedef struct {
    bool string_views; /* text and binary leave as Arrow views, which saves copying them */
    /* For a caller that keeps every row: read it all before returning, with no memory budget. */
    bool collect;
} tarn_read_options;

/* Fixes the version and finds its files. */
TARN_CALL tarn_scan_open(tarn_table *table, const tarn_scan_options *options, tarn_scan **out,
                         tarn_error *err);
TARN_API void tarn_scan_close(tarn_scan *scan);
TARN_API int64_t tarn_scan_version(const tarn_scan *scan);
TARN_CALL tarn_scan_schema(tarn_scan *scan, struct ArrowSchema *out, tarn_error *err);
/* The rows, in an order that is the same for every read of this version. Can be called again. */
TARN_CALL tarn_scan_read(tarn_scan *scan, const tarn_read_options *options,
                         struct ArrowArrayStream *out, tarn_error *err);
/* The files that it reads, in merge order: path, partition, bucket, rows, bytes, version. */
TARN_CALL tarn_scan_files(tarn_scan *scan, struct ArrowArrayStream *out, tarn_error *err);

/* Splits divide a scan's rows, in order, so that other processes can read them. */
TARN_API size_t tarn_scan_split_count(const tarn_scan *scan);
TARN_CALL tarn_scan_split(tarn_scan *scan, size_t index, tarn_blob *out, tarn_error *err);
/* A scan of one split. It needs storage, but never calls the daemon. */
TARN_CALL tarn_scan_open_split(tarn_client *client, const tarn_blob *split, tarn_scan **out,
                               tarn_error *err);

#endif
