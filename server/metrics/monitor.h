/* /healthz, /readyz and /metrics. None of them names a table or a user. */
#ifndef TARN_METRICS_MONITOR_H
#define TARN_METRICS_MONITOR_H

#include "server/metrics/calls.h"
#include "server/pg/pool.h"
#include "server/rpc/connect.h"

typedef struct tarn_monitor tarn_monitor;

/* What is watched. It is borrowed, and read at each request. */
typedef struct {
    const tarn_connect_service *service; /* judges a scraper's token */
    const tarn_call_meter *calls;
    const tarn_pg_pool *pool;
    const tarn_httpd *http;
    const tarn_tls *tls; /* or NULL */
    uint64_t shed_requests;
    bool is_stopping;
} tarn_monitor_subject;

/* It opens a connection of its own when first asked, so that a busy pool does not look dead. */
TARN_CHECKED tarn_status tarn_monitor_new(struct event_base *loop, const char *postgres_url,
                                          const tarn_monitor_subject *subject, tarn_monitor **out,
                                          tarn_error *err);
/* Every request has been answered. */
void tarn_monitor_free(tarn_monitor *monitor);

/* If the request is one of its own, answers it now or later and returns true. */
bool tarn_monitor_serve(tarn_monitor *monitor, tarn_httpd_request *request);

#endif
