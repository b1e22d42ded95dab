/* Compaction as an operation: some files of each bucket, through the same merge as a read. */
#ifndef TARN_TABLE_TRANSACTION_COMPACT_H
#define TARN_TABLE_TRANSACTION_COMPACT_H

#include "client/table/transaction/operation.h"

/*
 * Marks which of a bucket's files, oldest first, to compact. In a keyed table they must be
 * adjacent, and must not end between files of one position.
 */
typedef struct {
    void (*choose)(void *context, const tarn_table_state *table, tarn_planned_file *const *files,
                   size_t count, bool *chosen);
    void *context;
} tarn_compaction_policy;

/* A tarn_operation_body. With no policy, it leaves each bucket in as few files as it can. */
TARN_CHECKED tarn_status tarn_compact_perform(tarn_operation *operation, void *policy,
                                              tarn_error *err);

#endif
