/* What a scan of changes has that others do not. README.md in this folder explains the whole. */
#ifndef TARN_TABLE_CHANGES_CHANGELOG_H
#define TARN_TABLE_CHANGES_CHANGELOG_H

#include "client/arrow/stream.h"
#include "client/table/scan/pieces.h"
#include "client/table/scan/reading.h"

/* Lives in an arena, and never changes. */
typedef struct tarn_changelog {
    int64_t since; /* for a snapshot, its own version */
    bool is_snapshot;
    bool is_raw;
    /* The changelog as a table with no key, which the scan's own query is bound to. */
    tarn_table_state view;
    size_t change; /* where its columns are, after the table's */
    size_t version;
    size_t absent;       /* or TARN_NO_COLUMN */
    tarn_query of_table; /* these two ask for everything */
    tarn_query of_view;
    bool has_operators;
} tarn_changelog;

/* The caller sets the first three fields. */
TARN_CHECKED tarn_status tarn_changelog_init(tarn_arena *arena, const tarn_table_state *table,
                                             tarn_changelog *log, tarn_error *err);

/* Whether it can have pieces of a kind, which may be any number. */
bool tarn_changelog_has_kind(const tarn_changelog *log, uint32_t kind);

/* As tarn_piece_open(): filtered batches of the view, with at least the columns that are needed. */
TARN_CHECKED tarn_status tarn_changelog_open_piece(const tarn_reading *reading,
                                                   const tarn_piece *piece, tarn_stream **out,
                                                   tarn_error *err);

/* How a piece of a changelog reads the table's own rows, with `lane_bytes` of its memory. */
static inline tarn_reading tarn_changelog_reading(const tarn_reading *reading, size_t lane_bytes)
{
    tarn_reading inner = *reading;

    inner.query = &reading->plan->changelog->of_table;
    /* For sharing out descriptors: a span has lanes of its own. */
    inner.lanes = TARN_MAX(reading->lanes, tarn_pool_threads(reading->pool));
    inner.lane_bytes = lane_bytes;
    inner.limit = UINT64_MAX;
    inner.skips_key = false;
    return inner;
}

#endif
