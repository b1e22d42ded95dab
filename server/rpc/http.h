/* evhttp with the limits that it lacks: on connections, on buffered bytes and on slow senders. */
#ifndef TARN_RPC_HTTP_H
#define TARN_RPC_HTTP_H

#include "common/base/arithmetic.h"
#include "common/base/bytes.h"

struct event_base;

typedef struct tarn_http tarn_http;
/* Valid until it has been answered, exactly once, even if its connection has closed. */
typedef struct tarn_http_request tarn_http_request;

typedef struct {
    size_t max_connections;    /* more are closed at once */
    size_t max_body_bytes;     /* a larger one gets status 413 */
    size_t max_arriving_bytes; /* of unfinished requests together; past it the largest is cut off */
    int64_t timeout_ms;        /* for a request to arrive whole, and for a silent connection */
} tarn_http_limits;

#define TARN_HTTP_MAX_HEADER_BYTES (16 * TARN_KIB)

typedef void (*tarn_http_handler)(tarn_http_request *request, void *context);

/* An event loop for one thread, set up to suit evhttp. */
TARN_CHECKED tarn_status tarn_http_new_loop(struct event_base **out, tarn_error *err);

/* Takes the listening socket. */
TARN_CHECKED tarn_status tarn_http_new(struct event_base *loop, int fd,
                                       const tarn_http_limits *limits, tarn_http_handler handler,
                                       void *context, tarn_http **out, tarn_error *err);
/*
 * Stops accepting, and from now on closes each connection after its reply. Calls `drained`, perhaps
 * before returning, whenever every request has been answered and every reply written.
 */
void tarn_http_drain(tarn_http *http, void (*drained)(void *context), void *context);
bool tarn_http_is_draining(const tarn_http *http);
/* Every request must have been answered. */
void tarn_http_free(tarn_http *http);

bool tarn_http_is_post(const tarn_http_request *request);
/* Without the query. */
const char *tarn_http_path(const tarn_http_request *request);
/* "" if it is absent. */
const char *tarn_http_header(const tarn_http_request *request, const char *name);
tarn_bytes tarn_http_body(const tarn_http_request *request);

/* Calls `gone` at most once, if the client hangs up before the reply. NULL stops watching. */
void tarn_http_watch(tarn_http_request *request, void (*gone)(void *context), void *context);
void tarn_http_add_header(tarn_http_request *request, const char *name, const char *value);
/* Takes the builder's contents, and ends the request. */
void tarn_http_reply(tarn_http_request *request, int status, const char *content_type,
                     tarn_builder *body);

#endif
