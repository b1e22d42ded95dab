/* tarnd's options: from flags, or else TARND_ variables, or else the configuration file. */
#ifndef TARN_SERVER_OPTIONS_H
#define TARN_SERVER_OPTIONS_H

#include "common/base/arena.h"
#include "server/events/receiver.h"

#define TARN_OPTIONS_DEFAULT_LISTEN "127.0.0.1:7470"

/* Text that was not given is NULL. */
typedef struct {
    enum {
        TARN_OPTIONS_SERVE,
        TARN_OPTIONS_HELP,
        TARN_OPTIONS_VERSION
    } action;
    const char *config;
    const char *data;
    const char *listen;
    const char *url;
    const char *tls_cert;
    const char *tls_key;
    bool behind_proxy;
    const char *postgres;
    const char *warehouse;
    const char *sts_role;
    int64_t sts_lifetime_ms;
    int64_t pool_size;
    int64_t workers;
    int64_t connections;
    int64_t call_timeout_ms;
    int64_t receive_timeout_ms;
    int64_t audit_retention_ms; /* 0 if it was not given */
    tarn_receiver_options lineage;
    bool logs_json;
} tarn_options;

void tarn_options_write_usage(tarn_builder *out);

/* Blanks the secrets in `argv`, where a process listing would show them. */
TARN_CHECKED tarn_status tarn_options_parse(tarn_arena *arena, int argc, char **argv,
                                            tarn_options *out, tarn_error *err);

#endif
