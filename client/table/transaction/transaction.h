/* A transaction gathers operations' edits, table by table, and commits them as one manifest. */
#ifndef TARN_TABLE_TRANSACTION_TRANSACTION_H
#define TARN_TABLE_TRANSACTION_TRANSACTION_H

#include "client/table/transaction/compact.h"

/* Runs an operation and adds its edit. If it fails, the transaction is as it was. */
TARN_CHECKED tarn_status tarn_transaction_perform(tarn_transaction *transaction,
                                                  const tarn_table *table, tarn_operation_body body,
                                                  void *context, tarn_error *err);

/* Gives the commit an operation's message, which may be NULL, unless it has one. */
TARN_CHECKED tarn_status tarn_transaction_offer_message(tarn_transaction *transaction,
                                                        const char *message, tarn_error *err);

/* An operation in a transaction of its own, which it commits. `result` may be NULL. */
TARN_CHECKED tarn_status tarn_table_perform(const tarn_table *table, const char *message,
                                            tarn_operation_body body, void *context,
                                            tarn_result *result, tarn_error *err);

#endif
