#include "common/base/pool.h"

#include "tests/support/test.h"

#include <stdatomic.h>

typedef struct {
    tarn_pool *pool;
    atomic_size_t total;
} tally;

static tarn_status add_index(void *context, size_t index, tarn_error *err)
{
    (void)err;
    ((tally *)context)->total += index + 1;
    return TARN_OK;
}

static tarn_status run_inner_job(void *context, size_t index, tarn_error *err)
{
    (void)index;
    return tarn_pool_run(((tally *)context)->pool, add_index, context, 100, err);
}

static tarn_status fail_from_seven(void *context, size_t index, tarn_error *err)
{
    (void)context;
    return index < 7 ? TARN_OK : tarn_fail(err, TARN_IO, "task %zu.", index);
}

static tarn_pool *pool_of(int threads)
{
    tarn_pool *pool = NULL;
    if (threads > 0)
        OK(tarn_pool_new((size_t)threads, &pool, &err));
    return pool;
}

TEST_EACH(nested_jobs_run_each_task_once, 5)
{
    tally sum = {.pool = pool_of(_i)};
    OK(tarn_pool_run(sum.pool, run_inner_job, &sum, 50, &err));
    ck_assert_uint_eq(sum.total, 252500);
    tarn_pool_free(sum.pool);
}

TEST_EACH(the_failure_with_the_lowest_index_is_reported, 5)
{
    tarn_pool *pool = pool_of(_i);
    tarn_job job;
    tarn_pool_start(pool, &job, fail_from_seven, NULL, 1000);
    FAILS(tarn_pool_finish(pool, &job, &err), TARN_IO, "task 7.");
    OK(tarn_pool_finish(pool, &job, &err));
    tarn_pool_free(pool);
}
