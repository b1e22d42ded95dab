/* The periodic pass, which makes the jobs that depend on time. Daemons take it one at a time. */
#ifndef TARN_JOBS_PASS_H
#define TARN_JOBS_PASS_H

#include "server/pg/pool.h"

typedef struct tarn_pass tarn_pass;

TARN_CHECKED tarn_status tarn_pass_start(struct event_base *loop, tarn_pg_pool *pool,
                                         tarn_pass **out, tarn_error *err);
void tarn_pass_stop(tarn_pass *pass);

#endif
