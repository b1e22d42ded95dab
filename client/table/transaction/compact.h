/* Compaction as an operation: some files of each bucket, through the same merge as a read. */
#ifndef TARN_TABLE_TRANSACTION_COMPACT_H
#define TARN_TABLE_TRANSACTION_COMPACT_H

#include "client/table/transaction/operation.h"

/* Start from {0}, which leaves each bucket in as few files as it can. */
typedef struct {
    /*
     * Marks which of a bucket's files, oldest first, to compact. In a keyed table they must be
     * adjacent, and must not end between files of one position.
     */
    void (*choose)(void *context, const tarn_table_state *table, tarn_planned_file *const *files,
                   size_t count, bool *chosen);
    void *context;
    const tarn_bytes *partition; /* NULL: all */
    int64_t end_position;        /* if not 0, files from there on are left alone */
    void (*progress)(void *context, uint64_t rows_done, uint64_t rows);
    size_t input_count; /* set to the number of files chosen */
} tarn_compaction_policy;

/* A tarn_operation_body. The policy may be NULL. A clustered table's outputs are sorted. */
TARN_CHECKED tarn_status tarn_compact_perform(tarn_operation *operation, void *policy,
                                              tarn_error *err);

#endif
