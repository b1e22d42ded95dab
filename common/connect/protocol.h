/* What both ends of a Connect call agree on: limits, names and the form of an error. */
#ifndef TARN_CONNECT_PROTOCOL_H
#define TARN_CONNECT_PROTOCOL_H

#include "common/base/arithmetic.h"
#include "common/base/bytes.h"

#define TARN_CONNECT_MAX_REQUEST_BYTES (64 * TARN_MIB)
#define TARN_CONNECT_PROTO_TYPE "application/proto"
#define TARN_CONNECT_JSON_TYPE "application/json"
#define TARN_CONNECT_LATE_STATUS 504

int tarn_connect_http_status(tarn_status status);
/* Such as "not_found", or "ok". */
const char *tarn_connect_code(tarn_status status);

/*
 * Appends {"code", "message", "tarnStatus"}. Other clients read Connect's code; ours reads the
 * number, which is exact.
 */
void tarn_connect_write_error(const tarn_error *error, tarn_builder *out);
/* The same with the code "deadline_exceeded", for a caller who set a timeout. */
void tarn_connect_write_late(const tarn_error *error, tarn_builder *out);

/* Records and returns the failure in a reply. One from a proxy is judged by its HTTP status. */
tarn_status tarn_connect_read_error(long http_status, tarn_bytes body, tarn_error *err);

#endif
