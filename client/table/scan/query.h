/* The columns and the filter of a scan, bound to a table's schema. Lives in an arena. */
#ifndef TARN_TABLE_SCAN_QUERY_H
#define TARN_TABLE_SCAN_QUERY_H

#include "client/table/scan/adopted.h"
#include "client/table/table.h"
#include "common/expr/prune.h"
#include "common/types/schema_index.h"

/* A filter that may be applied to a file's rows before they are merged. */
typedef struct {
    const tarn_expr *filter;   /* NULL: none */
    const bool *reads;         /* for each of the table's columns */
    const tarn_points *points; /* for each of them too; NULL: do not prune by it */
} tarn_pushdown;

typedef struct {
    const tarn_table_state *table;
    tarn_schema_index stored_columns;
    tarn_adoption adoption;
    tarn_schema schema;    /* of the result */
    const size_t *columns; /* for each column of the result, the table's */
    const bool *projected; /* for each of the table's columns: whether the result has it */
    const bool *needed;    /* the same, and those that the filter reads */
    const tarn_expr *filter;
    /* Where no other file can hold the same keys, the whole filter; elsewhere, less (M2). */
    tarn_pushdown whole;
    tarn_pushdown on_keys;
    bool is_lookup; /* it names a few keys */
} tarn_query;

/* Of the options, only the columns, the filter and no_pruning count. */
TARN_CHECKED tarn_status tarn_query_bind(tarn_arena *arena, const tarn_table_state *table,
                                         const tarn_scan_options *options, tarn_query *out,
                                         tarn_error *err);

/* For a caller that has given a query its `filter`, which reads only columns that are needed. */
TARN_CHECKED tarn_status tarn_query_push_down(tarn_arena *arena, tarn_query *query, bool prunes,
                                              tarn_error *err);

#endif
