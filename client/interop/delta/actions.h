/* The actions in one file of a Delta log, handed to a replay in their order. */
#ifndef TARN_INTEROP_DELTA_ACTIONS_H
#define TARN_INTEROP_DELTA_ACTIONS_H

#include "client/interop/delta/replay.h"
#include "client/store/store.h"

/* A commit or a checkpoint with one action on each line. */
TARN_CHECKED tarn_status tarn_delta_read_json(tarn_delta_replay *replay, tarn_object *object,
                                              const tarn_interrupt *interrupt, tarn_error *err);
/* A checkpoint or a sidecar with one action in each row. */
TARN_CHECKED tarn_status tarn_delta_read_parquet(tarn_delta_replay *replay, tarn_object *object,
                                                 const tarn_interrupt *interrupt, tarn_error *err);

#endif
