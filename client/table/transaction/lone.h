/* Commits to one table that the daemon carries out by itself: Rollback and AlterTable. */
#ifndef TARN_TABLE_TRANSACTION_LONE_H
#define TARN_TABLE_TRANSACTION_LONE_H

#include "client/table/client.h"

/* Sends the request, and settles it like any commit if the reply is lost. `result` may be NULL. */
TARN_CHECKED tarn_status tarn_lone_commit(tarn_client *client, tarn_arena *arena,
                                          const char id[TARN_ID_BYTES],
                                          const ProtobufCMessage *request, tarn_result *result,
                                          tarn_error *err);

#endif
