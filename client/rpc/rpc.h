/* Calls to the Catalog service. Thread-safe, and works after fork(). */
#ifndef TARN_RPC_RPC_H
#define TARN_RPC_RPC_H

#include "common/base/arena.h"
#include "common/base/interrupt.h"

#include <protobuf-c/protobuf-c.h>

typedef struct tarn_rpc tarn_rpc;

typedef struct {
    const char *url; /* or several, with commas; NULL: from the environment or client.env */
    const char *token;
    int64_t retry_ms; /* how long to keep trying once a daemon has been reached; 0: the default */
    tarn_interrupt interrupt;
} tarn_rpc_options;

/* Does no network I/O. */
TARN_CHECKED tarn_status tarn_rpc_open(const tarn_rpc_options *options, tarn_rpc **out,
                                       tarn_error *err);
void tarn_rpc_close(tarn_rpc *rpc);

/*
 * Calls the method whose input is the request's type; `response` is the address of a pointer to
 * its output type, which is decoded into the arena. Every method is idempotent, so a call that
 * gets no answer, or "unavailable", is repeated with back-off on the next URL. If that goes on
 * until the deadline, the result is TARN_UNAVAILABLE.
 */
TARN_CHECKED tarn_status tarn_rpc_call(tarn_rpc *rpc, tarn_arena *arena,
                                       const ProtobufCMessage *request, void *response,
                                       tarn_error *err);

#endif
