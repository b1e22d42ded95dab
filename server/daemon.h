/* The daemon's life: its parts are started in order, served, drained and stopped. */
#ifndef TARN_SERVER_DAEMON_H
#define TARN_SERVER_DAEMON_H

#include "server/options.h"

/* Returns after SIGTERM or SIGINT, or if it cannot start. */
TARN_CHECKED tarn_status tarn_daemon_run(tarn_arena *arena, const tarn_options *options,
                                         tarn_error *err);

#endif
