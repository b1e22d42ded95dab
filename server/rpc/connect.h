/* The Connect protocol's unary calls: from an HTTP request to a tarn_call, and back. */
#ifndef TARN_RPC_CONNECT_H
#define TARN_RPC_CONNECT_H

#include "server/rpc/call.h"
#include "server/rpc/httpd.h"

/* Parsed JSON takes tens of times its size, so it has a lower limit than protobuf. */
#define TARN_CONNECT_MAX_JSON_BYTES (4 * TARN_MIB)
#define TARN_CONNECT_CALL_MEMORY_BYTES (512 * TARN_MIB)

typedef struct {
    const ProtobufCServiceDescriptor *descriptor;
    void (*handle)(tarn_call *call, void *context);
    void *context;
    int64_t timeout_ms; /* for an answer; a caller may ask for less */
} tarn_connect_service;

/* Answers the request, or hands it to the service as a call. */
void tarn_connect_serve(const tarn_connect_service *service, tarn_httpd_request *request);
/* Answers with a Connect error. */
void tarn_connect_refuse(tarn_httpd_request *request, const tarn_error *error);

/* The token in the value of an Authorization header, not yet checked. "" if there is none. */
const char *tarn_connect_bearer(const char *authorization);

#endif
