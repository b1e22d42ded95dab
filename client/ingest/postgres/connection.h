/*
 * Connections to the source, whose waits end at a signal. TARN_UNAVAILABLE is any failure that may
 * pass: a lost connection, a lock that is held, a slot in use. No message has the password.
 */
#ifndef TARN_MIRROR_CONNECTION_H
#define TARN_MIRROR_CONNECTION_H

#include "common/base/bytes.h"

#include <libpq-fe.h>

/* Whether libpq reads the URL as it was meant. One that it misreads shows up in its messages. */
TARN_CHECKED tarn_status mirror_url_check(const char *url, bool *has_password, tarn_error *err);

typedef enum {
    MIRROR_FOR_SQL,
    MIRROR_FOR_REPLICATION,
} mirror_purpose;

/* Values print alike on all of them, whatever the source's settings. Close it with PQfinish(). */
TARN_CHECKED tarn_status mirror_connect(const char *url, mirror_purpose purpose, PGconn **out,
                                        tarn_error *err);

/* Any statements. The last one's result is freed with PQclear(); `out` may be NULL. */
TARN_CHECKED tarn_status mirror_run(PGconn *pg, PGresult **out, tarn_error *err, const char *format,
                                    ...) TARN_PRINTF(4, 5);
/* Of the statement that was sent last. */
TARN_CHECKED tarn_status mirror_result(PGconn *pg, PGresult **out, tarn_error *err);

/* Waits until the source has sent more, or for wait_ms, and takes in what it sent. */
TARN_CHECKED tarn_status mirror_wait(PGconn *pg, int wait_ms, tarn_error *err);
/* Why the connection broke. */
TARN_CHECKED tarn_status mirror_fail_lost(PGconn *pg, tarn_error *err);

/* 0 for NULL. */
int64_t mirror_integer(const PGresult *result, int row, int column);
bool mirror_is_true(const PGresult *result, int row, int column);

#endif
