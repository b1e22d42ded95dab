/* The daemon's HTTP server: it sends each request to the monitor, Iceberg or Connect, or sheds it.
 */
#ifndef TARN_SERVER_ROUTER_H
#define TARN_SERVER_ROUTER_H

#include "server/options.h"
#include "server/rpc/tls.h"
#include "server/service/service.h"

typedef struct tarn_router tarn_router;

/* Everything here outlives the router. */
typedef struct {
    struct event_base *loop;
    const tarn_options *options;
    const tarn_tls *tls; /* or NULL */
    tarn_service *service;
    const tarn_pg_pool *pool;
    const char *postgres_url;
} tarn_router_parts;

/* Takes the listening socket. */
TARN_CHECKED tarn_status tarn_router_new(const tarn_router_parts *parts, int fd, tarn_router **out,
                                         tarn_error *err);
/* It goes on serving, but no longer says that it is ready. */
void tarn_router_retire(tarn_router *router);
/* Refuses new calls. Calls `drained`, perhaps before returning, once the others have ended. */
void tarn_router_drain(tarn_router *router, void (*drained)(void *context), void *context);
void tarn_router_free(tarn_router *router);

#endif
