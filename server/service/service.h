/* The Catalog service: how the daemon starts it, calls it and stops it. */
#ifndef TARN_SERVICE_SERVICE_H
#define TARN_SERVICE_SERVICE_H

#include "server/pg/pool.h"
#include "server/rpc/call.h"

typedef struct tarn_service tarn_service;

/* Everything here outlives the service. */
typedef struct {
    struct event_base *loop;
    tarn_pg_pool *pool;
    const char *postgres_url; /* for a listener */
    const char *warehouse;    /* an absolute directory or s3://BUCKET/PREFIX, with no final slash */
    bool warehouse_is_default; /* the operator named none, so one in the catalog may stand */
    bool postgres_is_private;
    struct tarn_lender *lender; /* may be NULL */
    int64_t audit_retention_ms; /* 0: the catalog's stands */
    /*
     * This data directory's tokens, the same at every start. The service adds their hashes to the
     * catalog, and accepts every token there, so daemons accept each other's.
     */
    const char *admin_token;
    const char *worker_token;
} tarn_service_options;

/* Called after the migrations and before the loop runs, so it may use tarn_pg_run(). */
TARN_CHECKED tarn_status tarn_service_open(const tarn_service_options *options, tarn_service **out,
                                           tarn_error *err);
/* Authorizes the call and answers it, now or later. */
void tarn_service_handle(tarn_service *service, tarn_call *call);
/* No more calls will come: answers the long polls now. Other calls run to their end. */
void tarn_service_drain(tarn_service *service);
/* Called once every call has been answered, and before the pool is freed. */
void tarn_service_close(tarn_service *service);

#endif
