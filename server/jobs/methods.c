#include "server/jobs/methods.h"

#include "server/jobs/leases.h"
#include "server/jobs/queue.h"

const tarn_method tarn_jobs_methods[] = {
    {&tarn__v1__lease_job_request__descriptor, tarn_serve_lease_job},
    {&tarn__v1__renew_job_request__descriptor, tarn_serve_renew_job},
    {&tarn__v1__finish_job_request__descriptor, tarn_serve_finish_job},
    {&tarn__v1__request_job_request__descriptor, tarn_serve_request_job},
    {&tarn__v1__list_jobs_request__descriptor, tarn_serve_list_jobs},
    {0},
};
