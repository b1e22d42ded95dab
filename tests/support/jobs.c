#include "tests/support/jobs.h"

#include "tests/support/catalog.h"

static tarn_arena kept;

test_job_lease *test_job_lease_new(const char *kind)
{
    test_job_lease *lease = TARN_ARENA_NEW(&kept, test_job_lease, 1);
    tarn_uuid id;

    REQUIRE(lease, "out of memory");
    OK(tarn_uuid_new(&id, &err));
    tarn_uuid_format(&id, lease->id);
    tarn__v1__lease_job_request__init(&lease->request);
    lease->kind = (char *)kind;
    lease->request.lease_id = lease->id;
    lease->request.worker = "test";
    lease->request.kinds = &lease->kind;
    lease->request.n_kinds = kind != NULL;
    return lease;
}

test_job_lease *test_job_lease_send(tarn_rpc *rpc, test_job_lease *lease)
{
    Tarn__V1__LeaseJobResponse *response = NULL;

    OK(test_call(rpc, &lease->request, &response, &err));
    lease->job = response->job;
    lease->advice = response->advice;
    return lease;
}

test_job_lease *test_job_lease_take(tarn_rpc *rpc, const char *kind)
{
    return test_job_lease_send(rpc, test_job_lease_new(kind));
}

bool test_job_renew(tarn_rpc *rpc, test_job_lease *lease)
{
    Tarn__V1__RenewJobRequest request = TARN__V1__RENEW_JOB_REQUEST__INIT;
    Tarn__V1__RenewJobResponse *response = NULL;

    request.lease_id = lease->id;
    OK(test_call(rpc, &request, &response, &err));
    return response->held;
}

bool test_job_finish(tarn_rpc *rpc, test_job_lease *lease, const char *error)
{
    Tarn__V1__FinishJobRequest request = TARN__V1__FINISH_JOB_REQUEST__INIT;
    Tarn__V1__FinishJobResponse *response = NULL;

    request.lease_id = lease->id;
    if (error) {
        request.end = TARN__V1__JOB_END__JOB_END_FAILED;
        request.error = (char *)error;
    }
    OK(test_call(rpc, &request, &response, &err));
    return response->held;
}

const char *test_compaction_jobs(const test_daemon *daemon, const char *columns)
{
    return test_sql(daemon->postgres_url,
                    "SELECT %s FROM jobs WHERE kind::text LIKE '%%compaction' ORDER BY job_id",
                    columns);
}

void test_jobs_fall_quiet(const test_daemon *daemon)
{
    test_sql(daemon->postgres_url,
             "SELECT count_deltas(table_id) FROM (SELECT * FROM table_head FOR NO KEY UPDATE) h;"
             "UPDATE backlog SET written_at = now() - interval '1 hour';"
             "SELECT pass_quiet_partitions()");
}
