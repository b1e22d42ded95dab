/* A named writer: its epoch, which fences older instances, and its last checkpoint (C4). */
#ifndef TARN_TABLE_TRANSACTION_WRITER_H
#define TARN_TABLE_TRANSACTION_WRITER_H

#include "client/table/client.h"
#include "tarn/v1/catalog.pb-c.h"

/* Each reference ends with tarn_writer_close(). */
tarn_writer *tarn_writer_retain(tarn_writer *writer);

/* The checkpoint that a transaction with these options commits. It borrows the writer's name. */
TARN_CHECKED tarn_status tarn_writer_propose(tarn_arena *arena,
                                             const tarn_transaction_options *options,
                                             Tarn__V1__Checkpoint **out, tarn_error *err);

/* After that checkpoint has been committed. */
void tarn_writer_advance(tarn_writer *writer, const Tarn__V1__Checkpoint *checkpoint);

#endif
