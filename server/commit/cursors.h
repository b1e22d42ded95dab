/* Consumers' cursors, which move in the same transaction as a commit's data (C7). */
#ifndef TARN_COMMIT_CURSORS_H
#define TARN_COMMIT_CURSORS_H

#include "server/catalog/request.h"

#define TARN_COMMIT_MAX_CURSORS 1000

/* Checks a consumer's name, and reads its instance. */
TARN_CHECKED tarn_status tarn_consumer_identify(const char *name, const char *instance,
                                                tarn_uuid *out, tarn_error *err);

/* They must come by table id and then by name, which is the order of their locks (P2). */
TARN_CHECKED tarn_status tarn_cursors_check(Tarn__V1__Cursor *const *cursors, size_t count,
                                            tarn_error *err);

/* Queues a statement that takes a checked cursor's fields in order. Returns its index. */
size_t tarn_cursor_queue(tarn_pg_session *session, const tarn_pg_statement *statement,
                         const Tarn__V1__Cursor *cursor);

/* Queues one statement for each cursor, which locks it and says whether it may move. */
void tarn_cursors_lock(tarn_pg_session *session, const Tarn__V1__Manifest *manifest);
/* After that round, whose first such statement is given. Fails with the first refusal. */
TARN_CHECKED tarn_status tarn_cursors_judge(const tarn_pg_session *session, size_t statement,
                                            const Tarn__V1__Manifest *manifest, tarn_error *err);
/* After the commit's versions have been queued, whose inputs they and the declared ones become. */
void tarn_cursors_move(tarn_pg_session *session, const Tarn__V1__Manifest *manifest,
                       const Tarn__V1__CommitResponse *response);

#endif
