/* One HTTP exchange at a time for each calling thread, on connections that are kept for reuse. */
#ifndef TARN_AWS_HTTP_H
#define TARN_AWS_HTTP_H

#include "common/base/interrupt.h"
#include "common/sigv4/sigv4.h"

#define TARN_HTTP_HEADER_BYTES 128
/* Marks an object with the upload that made it. */
#define TARN_HTTP_UPLOADER_HEADER "x-amz-meta-tarn-upload"

typedef struct tarn_http tarn_http;

typedef struct {
    const char *method;
    const char *url;
    const tarn_sigv4_fields *headers;
    tarn_bytes body;
    uint8_t *dst; /* if set, a successful reply's body goes here, up to dst_len bytes */
    size_t dst_len;
    const tarn_interrupt *interrupt;
} tarn_http_request;

/* Start from {0}. A header that is missing, or too long, is empty. */
typedef struct {
    long status;       /* 0: no reply came */
    size_t received;   /* into dst */
    tarn_builder body; /* the caller frees it */
    char content_length[TARN_HTTP_HEADER_BYTES];
    char content_range[TARN_HTTP_HEADER_BYTES];
    char date[TARN_HTTP_HEADER_BYTES];
    char etag[TARN_HTTP_HEADER_BYTES];
    char region[TARN_HTTP_HEADER_BYTES];
    char server[TARN_HTTP_HEADER_BYTES];
    char uploader[TARN_HTTP_HEADER_BYTES];
} tarn_http_response;

/* Borrows `ca_bundle`, which is NULL for the system's certificates. */
TARN_CHECKED tarn_status tarn_http_new(const char *ca_bundle, tarn_http **out, tarn_error *err);
void tarn_http_free(tarn_http *http);

/*
 * Succeeds if a whole reply came, whatever its status. Even on failure, the response holds what
 * did come. TARN_UNAVAILABLE means that trying again may work. Redirects are not followed.
 */
TARN_CHECKED tarn_status tarn_http_send(tarn_http *http, const tarn_http_request *request,
                                        tarn_http_response *response, tarn_error *err);

#endif
