/* Finding the daemons and the token. A token goes only to URLs that came with it. */
#ifndef TARN_RPC_DISCOVER_H
#define TARN_RPC_DISCOVER_H

#include "common/base/arena.h"

#define TARN_RPC_MAX_DAEMONS 64

typedef struct {
    const char *url; /* with no final slash */
    bool loopback;
} tarn_rpc_daemon;

typedef struct {
    tarn_rpc_daemon *daemons;
    size_t daemon_count;
    const char *token;
    const char *postgres; /* or NULL */
} tarn_rpc_settings;

/*
 * `url` and `token` are the caller's, or NULL. Then comes the environment, and then the default
 * data directory's client.env. TARN_UNAVAILABLE if none of them names a daemon.
 */
TARN_CHECKED tarn_status tarn_rpc_discover(tarn_arena *arena, const char *url, const char *token,
                                           tarn_rpc_settings *out, tarn_error *err);

#endif
