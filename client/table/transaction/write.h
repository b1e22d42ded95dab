/* Appends, upserts, deletes by key and overwrites, as an operation. */
#ifndef TARN_TABLE_TRANSACTION_WRITE_H
#define TARN_TABLE_TRANSACTION_WRITE_H

#include "client/table/transaction/operation.h"
#include "client/table/write/replay.h"

typedef struct {
    struct ArrowArrayStream rows; /* taken when the operation reaches it */
    tarn_write_options options;
    /* Private. */
    tarn_replay replay;
    const tarn_table_state *known; /* stands for the latest, if the rows can be written again */
    bool is_guess;                 /* and the daemon must confirm that it is */
} tarn_write_request;

/* Takes the stream. The options may be NULL. */
tarn_write_request tarn_write_request_of(struct ArrowArrayStream *rows,
                                         const tarn_write_options *options);
void tarn_write_request_release(tarn_write_request *request);

/* A tarn_operation_body. */
TARN_CHECKED tarn_status tarn_write_perform(tarn_operation *operation, void *request,
                                            tarn_error *err);

#endif
