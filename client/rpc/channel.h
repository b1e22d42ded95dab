/* A libcurl handle and the connections that it keeps open. For one thread at a time. */
#ifndef TARN_RPC_CHANNEL_H
#define TARN_RPC_CHANNEL_H

#include "client/rpc/discover.h"
#include "common/base/interrupt.h"

#include <protobuf-c/protobuf-c.h>

typedef struct tarn_channel tarn_channel;

/* One try at a call. */
typedef struct {
    const tarn_rpc_daemon *daemon;
    const char *service;
    const char *method;
    const ProtobufCMessage *request;
    const tarn_interrupt *interrupt;

    unsigned sends;   /* how often the request may have left this process */
    bool refused;     /* a daemon answered with a final error */
    bool untrusted;   /* its certificate could not be verified */
    tarn_bytes reply; /* on success; valid until the channel's next use */
} tarn_channel_exchange;

/* The settings are borrowed. NULL if out of memory. */
tarn_channel *tarn_channel_new(const tarn_rpc_settings *settings);
void tarn_channel_free(tarn_channel *channel);
/* Whether it was made before a fork(). Its sockets are the parent's: do not use or free it. */
bool tarn_channel_is_inherited(const tarn_channel *channel);
/* Frees buffers that a large call has left. */
void tarn_channel_shrink(tarn_channel *channel);

/* TARN_UNAVAILABLE if another try may work. */
TARN_CHECKED tarn_status tarn_channel_call(tarn_channel *channel, tarn_channel_exchange *exchange,
                                           tarn_error *err);

#endif
