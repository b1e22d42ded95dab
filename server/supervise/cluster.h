/*
 * The private PostgreSQL. DIRECTORY/postgres holds its socket and, in data/, its files; only its
 * owner and root can enter, and that is all the authentication there is.
 */
#ifndef TARN_SUPERVISE_CLUSTER_H
#define TARN_SUPERVISE_CLUSTER_H

#include "common/base/error.h"

struct event_base;

typedef struct tarn_cluster tarn_cluster;

/* Creates the cluster if there is none, and blocks until it accepts connections. */
TARN_CHECKED tarn_status tarn_cluster_start(const char *directory, tarn_cluster **out,
                                            tarn_error *err);
const char *tarn_cluster_url(const tarn_cluster *cluster);
/* From now on, starts PostgreSQL again whenever it ends. The loop must outlive the cluster. */
TARN_CHECKED tarn_status tarn_cluster_supervise(tarn_cluster *cluster, struct event_base *loop,
                                                tarn_error *err);
/* Blocks until PostgreSQL has shut down, and frees the cluster. */
void tarn_cluster_stop(tarn_cluster *cluster);

#endif
