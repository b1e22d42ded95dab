/* Writes an operation's bad rows to a quarantine table, for the same commit. */
#ifndef TARN_TABLE_TRANSACTION_QUARANTINE_H
#define TARN_TABLE_TRANSACTION_QUARANTINE_H

#include "client/table/transaction/operation.h"

/* Start from {0}, which is also how one that was never opened is closed. */
typedef struct {
    tarn_table *table;
    tarn_rejects *rejects;
} tarn_quarantine;

/* For an operation that has its target. */
TARN_CHECKED tarn_status tarn_quarantine_begin(const tarn_operation *operation, const char *name,
                                               tarn_quarantine *out, tarn_error *err);
/* After the operation's own rows have been written: makes its `aside`, if any row was bad. */
TARN_CHECKED tarn_status tarn_quarantine_finish(tarn_quarantine *quarantine,
                                                tarn_operation *operation, tarn_error *err);
void tarn_quarantine_close(tarn_quarantine *quarantine);

#endif
