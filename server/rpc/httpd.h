/* evhttp with the limits that it lacks: on connections, on buffered bytes and on slow senders. */
#ifndef TARN_RPC_HTTPD_H
#define TARN_RPC_HTTPD_H

#include "common/base/arithmetic.h"
#include "common/base/bytes.h"

struct event_base;

typedef struct tarn_httpd tarn_httpd;
/* Valid until it has been answered, exactly once, even if its connection has closed. */
typedef struct tarn_httpd_request tarn_httpd_request;

typedef struct {
    size_t max_connections;    /* more are closed at once */
    size_t max_body_bytes;     /* a larger one gets status 413 */
    size_t max_arriving_bytes; /* of unfinished requests together; past it the largest is cut off */
    int64_t timeout_ms;        /* for a request to arrive whole, and for a silent connection */
} tarn_httpd_limits;

#define TARN_HTTPD_MAX_HEADER_BYTES (16 * TARN_KIB)

typedef void (*tarn_httpd_handler)(tarn_httpd_request *request, void *context);

/* An event loop for one thread, set up to suit evhttp. */
TARN_CHECKED tarn_status tarn_httpd_new_loop(struct event_base **out, tarn_error *err);

/* Takes the listening socket. */
TARN_CHECKED tarn_status tarn_httpd_new(struct event_base *loop, int fd,
                                        const tarn_httpd_limits *limits, tarn_httpd_handler handler,
                                        void *context, tarn_httpd **out, tarn_error *err);
/*
 * Stops accepting, and from now on closes each connection after its reply. Calls `drained`, perhaps
 * before returning, whenever every request has been answered and every reply written.
 */
void tarn_httpd_drain(tarn_httpd *http, void (*drained)(void *context), void *context);
bool tarn_httpd_is_draining(const tarn_httpd *http);
/* Every request must have been answered. */
void tarn_httpd_free(tarn_httpd *http);

/* GET, HEAD, POST or DELETE. Any other has been refused. */
const char *tarn_httpd_verb(const tarn_httpd_request *request);
/* Without the query. */
const char *tarn_httpd_path(const tarn_httpd_request *request);
/* Each is "" if it is absent. */
const char *tarn_httpd_query(const tarn_httpd_request *request);
const char *tarn_httpd_header(const tarn_httpd_request *request, const char *name);
tarn_bytes tarn_httpd_body(const tarn_httpd_request *request);

/* Calls `gone` at most once, if the client hangs up before the reply. NULL stops watching. */
void tarn_httpd_watch(tarn_httpd_request *request, void (*gone)(void *context), void *context);
void tarn_httpd_add_header(tarn_httpd_request *request, const char *name, const char *value);
/* Takes the builder's contents, and ends the request. */
void tarn_httpd_reply(tarn_httpd_request *request, int status, const char *content_type,
                      tarn_builder *body);

#endif
