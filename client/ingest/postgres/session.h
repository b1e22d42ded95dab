#ifndef TARN_MIRROR_SESSION_H
#define TARN_MIRROR_SESSION_H

#include "client/ingest/postgres/mirror.h"

/*
 * Goes on from the last checkpoint. If the source's tables are as that left them, it follows their
 * changes until they are not. Otherwise it makes one commit that brings the lake up to date with
 * them. Either way, restart the pipeline and run another, unless job->is_finished.
 */
TARN_CHECKED tarn_status mirror_session_run(mirror *job, tarn_error *err);

#endif
