/* The `tarn worker` processes that a daemon keeps running. They end when it does. */
#ifndef TARN_SUPERVISE_WORKERS_H
#define TARN_SUPERVISE_WORKERS_H

#include "common/connect/environment.h"

struct event_base;

typedef struct tarn_workers tarn_workers;

/* Starts nothing yet, but fails if there is a count and `tarn` is not beside this program. */
TARN_CHECKED tarn_status tarn_workers_new(struct event_base *loop, size_t count, tarn_workers **out,
                                          tarn_error *err);
/* They get the settings in their environment, which other users cannot see. */
TARN_CHECKED tarn_status tarn_workers_start(tarn_workers *workers, const tarn_environment *settings,
                                            bool log_json, tarn_error *err);
/*
 * Asks them to give back their jobs and exit, and kills those that are slow to. Then calls
 * `stopped`, perhaps before returning.
 */
void tarn_workers_stop(tarn_workers *workers, void (*stopped)(void *context), void *context);
/* Kills any that are left. */
void tarn_workers_free(tarn_workers *workers);

#endif
