/* Looking at the queue of jobs, and adding to it. */
#include "client/table/report.h"
#include "client/table/table.h"

typedef struct {
    tarn_client *client;
    int64_t table_id;
} listing;

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static void report_job(const Tarn__V1__Job *job, tarn_appender *rows)
{
    tarn_report_row row = {.rows = rows};

    tarn_report_integer(&row, job->id);
    tarn_report_text(&row, job->kind);
    tarn_report_text(&row, unless_empty(job->table_name));
    tarn_report_text(&row, unless_empty(job->partition_description));
    tarn_report_text(&row, job->state);
    tarn_report_integer(&row, job->attempts);
    tarn_report_integer(&row, job->created_us);
    tarn_report_integer(&row, job->due_us);
    tarn_report_text(&row, unless_empty(job->worker));
    tarn_report_text(&row, unless_empty(job->error));
    tarn_report_end(&row);
}

static tarn_status fill_jobs(void *context, tarn_arena *scratch, tarn_appender *rows,
                             tarn_error *err)
{
    const listing *list = context;
    Tarn__V1__ListJobsRequest request = TARN__V1__LIST_JOBS_REQUEST__INIT;

    request.table_id = list->table_id;
    do {
        Tarn__V1__ListJobsResponse *page = NULL;
        TARN_TRY(tarn_client_call(list->client, scratch, &request.base, &page, err));
        for (size_t i = 0; i < page->n_jobs; i++)
            report_job(page->jobs[i], rows);
        request.page_token = page->next_page_token;
    } while (request.page_token.len > 0);
    return TARN_OK;
}

tarn_status tarn_job_list(tarn_client *client, const tarn_table *table,
                          struct ArrowArrayStream *out, tarn_error *err)
{
    return tarn_report("id int64, kind string, \"table\" string, partition string, state string, "
                       "attempts int64, created timestamptz, due timestamptz, worker string, "
                       "error string",
                       fill_jobs, &(listing){client, table ? table->id : 0}, out, err);
}

static tarn_status send_request(tarn_client *client, const Tarn__V1__RequestJobRequest *request,
                                uint64_t *count, tarn_error *err)
{
    Tarn__V1__RequestJobResponse *response = NULL;
    tarn_arena arena = {0};
    tarn_status status = tarn_client_call(client, &arena, &request->base, &response, err);

    if (status == TARN_OK && count)
        *count = (uint64_t)response->count;
    tarn_arena_free(&arena);
    return status;
}

tarn_status tarn_job_request(tarn_table *table, const char *kind, uint64_t *count, tarn_error *err)
{
    Tarn__V1__RequestJobRequest request = TARN__V1__REQUEST_JOB_REQUEST__INIT;

    request.table_id = table->id;
    request.kind = tarn_request_text(kind);
    return send_request(table->client, &request, count, err);
}

tarn_status tarn_job_retry(tarn_client *client, const tarn_table *table, uint64_t *count,
                           tarn_error *err)
{
    Tarn__V1__RequestJobRequest request = TARN__V1__REQUEST_JOB_REQUEST__INIT;

    request.table_id = table ? table->id : 0;
    request.retry = true;
    return send_request(client, &request, count, err);
}
