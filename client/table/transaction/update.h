/* Operations that depend on what they read: they take away the rows that pass a filter. */
#ifndef TARN_TABLE_TRANSACTION_UPDATE_H
#define TARN_TABLE_TRANSACTION_UPDATE_H

#include "client/table/scan/query.h"
#include "client/table/transaction/operation.h"

/* Lives in the operation's scratch arena. */
typedef struct {
    tarn_operation *operation;
    const char *where; /* NULL: every row */
    const tarn_expr *filter;
    tarn_plan plan; /* the files of partitions that the filter takes only part of */
} tarn_update;

/* Fixes the read version and the scope, targets the operation, and removes whole partitions. */
TARN_CHECKED tarn_status tarn_update_begin(tarn_operation *operation, const char *where,
                                           bool is_strict, tarn_update *out, tarn_error *err);

/* Takes away the other rows that pass: by key in a keyed table, and otherwise by rewriting. */
TARN_CHECKED tarn_status tarn_update_delete(const tarn_update *update, tarn_error *err);

#endif
