/* The first phase: recording parts and manifests, many to a transaction. */
#ifndef TARN_COMMIT_PREPARE_H
#define TARN_COMMIT_PREPARE_H

#include "server/commit/lanes.h"

/* The part id under which a commit's manifest is kept. */
#define TARN_MANIFEST_PART_ID ""

/* Checks a Prepare call, and puts it in line. The lanes' turns begin with the function below. */
TARN_CHECKED tarn_status tarn_prepare_join(tarn_lanes *lanes, tarn_request *request,
                                           tarn_error *err);
tarn_status tarn_prepare_begin(tarn_turn *turn, tarn_error *err);

#endif
