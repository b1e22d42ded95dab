/* tarnd's command line. */
#ifndef TARN_SERVER_OPTIONS_H
#define TARN_SERVER_OPTIONS_H

#include "common/base/arena.h"

#define TARN_OPTIONS_DEFAULT_LISTEN "127.0.0.1:7470"

/* Text that was not given is NULL. */
typedef struct {
    enum {
        TARN_OPTIONS_SERVE,
        TARN_OPTIONS_HELP,
        TARN_OPTIONS_VERSION
    } action;
    const char *data;
    const char *listen;
    const char *postgres;
    const char *warehouse;
    size_t pool_size;
    size_t workers;
} tarn_options;

extern const char TARN_OPTIONS_USAGE[];

/* Blanks the PostgreSQL URL in `argv`, where a process listing would show its password. */
TARN_CHECKED tarn_status tarn_options_parse(tarn_arena *arena, int argc, char **argv,
                                            tarn_options *out, tarn_error *err);

#endif
