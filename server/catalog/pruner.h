/* Which of a table's files a filter can leave unread (M2). No I/O. */
#ifndef TARN_CATALOG_PRUNER_H
#define TARN_CATALOG_PRUNER_H

#include "common/expr/prune.h"
#include "tarn/v1/catalog.pb-c.h"

/* Lives in an arena, and borrows the definition and the last partition that it was shown. */
typedef struct {
    const tarn_definition *definition;
    const tarn_expr *filter;
    const tarn_expr *key_filter; /* what the filter says of key columns alone, or NULL */
    tarn_points keys;
    bool *buckets; /* if the keys are finite, those that they hash to */
    bool has_partition;
    tarn_bytes partition;
    tarn_match partition_match;
} tarn_pruner;

TARN_CHECKED tarn_status tarn_pruner_init(tarn_pruner *pruner, tarn_arena *arena,
                                          const tarn_definition *definition,
                                          const tarn_expr *filter, tarn_error *err);

/*
 * `bounds` are the file's, packed. It `stands_alone` if no other file can hold its keys: only then
 * do the bounds of other columns say anything about the merged rows.
 */
TARN_CHECKED tarn_status tarn_pruner_keeps(tarn_pruner *pruner, const Tarn__V1__PlannedFile *file,
                                           tarn_bytes bounds, bool stands_alone, bool *out,
                                           tarn_error *err);

#endif
