/* AWS Signature Version 4, for requests that carry it in the Authorization header. No I/O. */
#ifndef TARN_SIGV4_SIGV4_H
#define TARN_SIGV4_SIGV4_H

#include "common/base/bytes.h"

#define TARN_SIGV4_HASH_BYTES 65 /* SHA-256 in hexadecimal, with the NUL */
#define TARN_SIGV4_TIME_BYTES 17 /* 20130524T000000Z, with the NUL */
#define TARN_SIGV4_MAX_FIELDS 16
#define TARN_SIGV4_UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"

typedef struct {
    const char *name;
    const char *value;
} tarn_sigv4_field;

/* Headers or query parameters, in the order of their names. Start from {0}. */
typedef struct {
    tarn_sigv4_field items[TARN_SIGV4_MAX_FIELDS];
    size_t count;
} tarn_sigv4_fields;

/* Borrows both strings. The name needs no encoding and is new. A NULL value adds nothing. */
void tarn_sigv4_add(tarn_sigv4_fields *fields, const char *name, const char *value);

/* These append the one spelling that is both sent and signed. A path keeps its slashes. */
void tarn_sigv4_encode_path(tarn_builder *out, const char *path);
void tarn_sigv4_encode_query(tarn_builder *out, const tarn_sigv4_fields *query);

TARN_CHECKED tarn_status tarn_sigv4_hash(tarn_bytes bytes, char hash[TARN_SIGV4_HASH_BYTES],
                                         tarn_error *err);
void tarn_sigv4_time(int64_t unix_seconds, char text[TARN_SIGV4_TIME_BYTES]);

typedef struct {
    const char *method;
    const char *path;  /* encoded */
    const char *query; /* encoded; "" for none */
    /* Lower-case names, `host` and `x-amz-date` among them. Values have no spare spaces. */
    const tarn_sigv4_fields *headers;
    const char *payload_hash;
    const char *time;
    const char *region;
    const char *service;
} tarn_sigv4_request;

/* Appends the value of the Authorization header. */
TARN_CHECKED tarn_status tarn_sigv4_sign(const tarn_sigv4_request *request, const char *key_id,
                                         const char *secret, tarn_builder *out, tarn_error *err);

#endif
