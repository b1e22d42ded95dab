/* The records of a file or a pipe: one a line, or one object laid out from `{` to `}`. gzip and
 * zstd are unpacked. */
#ifndef TARN_INGEST_DEBEZIUM_LINES_H
#define TARN_INGEST_DEBEZIUM_LINES_H

#include "common/base/unpack.h"

/* Set the first two, and zero the rest. */
typedef struct {
    int descriptor;
    const char *name;
    bool has_ended; /* no more will be read, though some records may be left */
    /* Private. */
    tarn_builder buffer;
    size_t start;
    size_t searched; /* bytes after the start that are known not to end the record */
    int64_t lines;
    tarn_unpacker *unpacker; /* NULL: it is not packed */
    tarn_builder packed;
    tarn_bytes unused; /* the end of that */
    bool is_drained;   /* the descriptor has no more */
    bool is_backed_up; /* the unpacker may have more without it */
} ingest_lines;

typedef struct {
    tarn_bytes key; /* what comes before a tab, or empty */
    tarn_bytes value;
    tarn_bytes whole;
    int64_t line;
    bool may_be_cut; /* the input ends in it */
} ingest_record;

/* The next that has been read whole, if any. It lasts until the next fill. Skips empty lines. */
bool ingest_lines_next(ingest_lines *lines, ingest_record *out);
/* Reads more, or finds the end. *is_idle is set if nothing came within wait_ms. */
TARN_CHECKED tarn_status ingest_lines_fill(ingest_lines *lines, int wait_ms, bool *is_idle,
                                           tarn_error *err);
void ingest_lines_free(ingest_lines *lines);

#endif
