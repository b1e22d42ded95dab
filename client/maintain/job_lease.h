/* Holding a job: leasing it, renewing the lease on a thread of its own, and finishing it. */
#ifndef TARN_MAINTAIN_JOB_LEASE_H
#define TARN_MAINTAIN_JOB_LEASE_H

#include "client/table/client.h"
#include "tarn/v1/catalog.pb-c.h"

#include <pthread.h>

/* Start from {0}. It stays in place while it is held. */
typedef struct {
    const Tarn__V1__Job *job; /* NULL while none is held */
    const Tarn__V1__CompactionAdvice *advice;
    char id[TARN_ID_BYTES];
    atomic_bool is_lost; /* another has the job now, or it was cancelled */

    /* Private. */
    tarn_client *client;
    tarn_arena arena;
    uint32_t lease_ms;
    pthread_t renewer;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool is_ending;
} tarn_job_lease;

/* The request needs no id, and its worker and lease_ms may be unset. No job is no error. */
TARN_CHECKED tarn_status tarn_job_lease_take(tarn_job_lease *lease, tarn_client *client,
                                             const Tarn__V1__LeaseJobRequest *wanted,
                                             tarn_error *err);

/*
 * Tells the daemon how the job ended, and leaves the lease ready for another. If the daemon cannot
 * be told, the lease runs out and the job is done again.
 */
void tarn_job_lease_finish(tarn_job_lease *lease, const Tarn__V1__FinishJobRequest *request);

#endif
