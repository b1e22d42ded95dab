/* One S3 operation: signed, sent, and repeated until it succeeds or cannot. */
#ifndef TARN_STORE_S3_REQUEST_H
#define TARN_STORE_S3_REQUEST_H

#include "client/store/s3/session.h"
#include "common/aws/reply.h"

/* A range of an object. After a cut, only the rest is asked for. */
typedef struct {
    uint64_t offset;
    uint8_t *dst;
    size_t len;
    /* Sees each reply's idea of the object before any of its bytes count. */
    tarn_status (*check)(void *context, uint64_t size, const char *etag, tarn_error *);
    void *context;
} tarn_s3_download;

typedef struct {
    const char *method;
    const char *key; /* below the prefix; NULL: the bucket */
    tarn_sigv4_fields query;
    tarn_sigv4_fields headers;
    tarn_bytes body;
    bool body_has_checksum; /* in a header, so the signature need not hash the body again */
    const char *document;   /* the root element of the reply, if it must have one */
    tarn_s3_download download;
    const atomic_bool *abandoned; /* may be NULL */
    bool lingers; /* it runs on briefly when interrupted or abandoned, so as to leave no litter */

    /* What came back last, also after a failure. */
    tarn_http_response response;
    tarn_s3_reply reply;
} tarn_s3_request;

/* The caller adds to the message what it was doing. A request can be sent again. */
TARN_CHECKED tarn_status tarn_s3_request_send(tarn_s3_session *session, tarn_s3_request *request,
                                              tarn_error *err);
void tarn_s3_request_free(tarn_s3_request *request);

/* The status for one of S3's error codes, which may be NULL. TARN_UNAVAILABLE may pass. */
tarn_status tarn_s3_classify(long http_status, const char *code);
/* The wait before another attempt: it doubles with each failure, and part of it is random. */
TARN_CHECKED tarn_status tarn_s3_back_off(uint64_t failures, const tarn_interrupt *interrupt,
                                          tarn_error *err);

#endif
