/* Finding the daemons and the token. A token goes only to URLs that came with it. */
#ifndef TARN_RPC_DISCOVER_H
#define TARN_RPC_DISCOVER_H

#include "common/connect/environment.h"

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
    const char *ca_file;  /* NULL: the system's authorities */
} tarn_rpc_settings;

/*
 * First comes what the caller has given, then the environment, and then the default data
 * directory's client.env. TARN_UNAVAILABLE if none of them names a daemon.
 */
TARN_CHECKED tarn_status tarn_rpc_discover(tarn_arena *arena, const tarn_environment *given,
                                           tarn_rpc_settings *out, tarn_error *err);

#endif
