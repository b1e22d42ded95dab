/*
 * A bucket's fixed settings, and all that changes while one process talks to it. A child of fork()
 * starts a new session and never touches the old one, whose locks, threads and sockets are not its.
 */
#ifndef TARN_STORE_S3_SESSION_H
#define TARN_STORE_S3_SESSION_H

#include "client/store/s3/endpoint.h"
#include "client/store/store.h"
#include "common/base/pool.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct tarn_s3_config {
    tarn_aws_settings settings;
    tarn_s3_endpoint endpoint;
    tarn_credentials_provider provider;
    tarn_interrupt interrupt;
    uint64_t max_attempts;
    struct tarn_s3_config *lender; /* of threads and connections; may be NULL */
    struct tarn_s3_session *_Atomic session;
} tarn_s3_config;

/* What a request is signed with. */
typedef struct {
    tarn_credentials credentials;
    uint64_t generation; /* counts changes of credentials */
    char region[TARN_S3_REGION_BYTES];
    int64_t clock_offset_ms; /* the server's clock less ours */
} tarn_s3_identity;

typedef struct tarn_s3_session {
    const tarn_s3_config *config;
    pid_t owner;
    struct tarn_s3_session *inherited; /* the parent process's */
    tarn_http *http;
    tarn_pool *pool;            /* its threads wait on the network */
    atomic_size_t upload_bytes; /* held by parts that are on their way */

    pthread_mutex_t lock; /* for the rest */
    tarn_s3_identity identity;
    int64_t renew_at_ms; /* by the steady clock */
} tarn_s3_session;

/* This process's session, started if need be. */
TARN_CHECKED tarn_status tarn_s3_session_get(tarn_s3_config *config, tarn_s3_session **out,
                                             tarn_error *err);
void tarn_s3_session_free(tarn_s3_session *session);
bool tarn_s3_session_is_inherited(const tarn_s3_session *session);
/* Fails for a handle, named in the message, that was opened before fork(). */
TARN_CHECKED tarn_status tarn_s3_session_check(const tarn_s3_session *session, const char *name,
                                               tarn_error *err);

/* Renews the credentials first if they are about to expire. */
TARN_CHECKED tarn_status tarn_s3_session_identity(tarn_s3_session *session, tarn_s3_identity *out,
                                                  tarn_error *err);
/* After the server refused `used`: whether there are now other credentials to try. */
bool tarn_s3_session_renew(tarn_s3_session *session, const tarn_s3_identity *used);
void tarn_s3_session_set_region(tarn_s3_session *session, const char *region);
void tarn_s3_session_set_clock(tarn_s3_session *session, int64_t server_ms);

#endif
