/* The jobs that compact. */
#ifndef TARN_MAINTAIN_COMPACT_H
#define TARN_MAINTAIN_COMPACT_H

#include "client/maintain/job_lease.h"

/* What a job has to tell. Start from {0}. */
typedef struct {
    tarn_result result;
    bool needs_major;
} tarn_job_outcome;

/* Each compacts the job's partition once. */
TARN_CHECKED tarn_status tarn_compact_minor(tarn_client *client, const tarn_job_lease *lease,
                                            tarn_job_outcome *out, tarn_error *err);
TARN_CHECKED tarn_status tarn_compact_major(tarn_client *client, const tarn_job_lease *lease,
                                            tarn_job_outcome *out, tarn_error *err);

#endif
