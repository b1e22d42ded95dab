/* Looking at the queue of jobs, and adding to it. */
#ifndef TARN_JOBS_QUEUE_H
#define TARN_JOBS_QUEUE_H

#include "server/catalog/request.h"

/* What tarn_job_row_read() reads, from `job j` and the view `jobs v`. */
#define TARN_JOB_COLUMNS                                                             \
    "v.job_id, v.kind, v.table_id, v.table_name, j.partition, v.partition, v.state," \
    " v.attempts, v.created_at, v.due_at, v.worker, v.error"
#define TARN_JOB_COLUMN_COUNT 12

/* The job points into the rows. */
void tarn_job_row_read(const tarn_pg_rows *rows, size_t row, Tarn__V1__Job *out);

tarn_status tarn_serve_request_job(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_jobs(tarn_request *request, tarn_error *err);

#endif
