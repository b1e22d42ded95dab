/* The way from a call that commits or prepares to the lane where it is decided. */
#ifndef TARN_COMMIT_COMMITTER_H
#define TARN_COMMIT_COMMITTER_H

#include "server/catalog/request.h"

typedef struct tarn_committer tarn_committer;

TARN_CHECKED tarn_status tarn_committer_new(struct event_base *loop, tarn_pg_pool *pool,
                                            tarn_committer **out, tarn_error *err);
/* Every call must have been answered. */
void tarn_committer_free(tarn_committer *committer);

/* Each is the first step of its request. */
tarn_status tarn_serve_prepare(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_commit(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_rollback(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_alter_table(tarn_request *request, tarn_error *err);

#endif
