/* The queue of jobs, as a worker and as psql see it. Everything returned lasts as the test does. */
#ifndef TARN_TESTS_JOBS_H
#define TARN_TESTS_JOBS_H

#include "common/base/uuid.h"
#include "tarn/v1/catalog.pb-c.h"
#include "tests/support/daemon.h"

typedef struct {
    char id[TARN_UUID_TEXT_BYTES];
    char *kind;
    Tarn__V1__LeaseJobRequest request;
    const Tarn__V1__Job *job; /* NULL: none was due */
    const Tarn__V1__CompactionAdvice *advice;
} test_job_lease;

/* A request for one kind of job, to change and then send. */
test_job_lease *test_job_lease_new(const char *kind);
test_job_lease *test_job_lease_send(tarn_rpc *rpc, test_job_lease *lease);
test_job_lease *test_job_lease_take(tarn_rpc *rpc, const char *kind);

/* Both return whether the lease was held. With an error, the job has failed. */
bool test_job_renew(tarn_rpc *rpc, test_job_lease *lease);
bool test_job_finish(tarn_rpc *rpc, test_job_lease *lease, const char *error);

/* Those columns of the view `jobs`, for compactions of all kinds, oldest first. */
const char *test_compaction_jobs(const test_daemon *daemon, const char *columns);
/* As if the writes so far had been made long ago. */
void test_jobs_fall_quiet(const test_daemon *daemon);

#endif
