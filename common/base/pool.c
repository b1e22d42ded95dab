#include "common/base/pool.h"

#include "common/base/clock.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

struct tarn_pool {
    pthread_mutex_t lock;
    pthread_cond_t work_queued;
    pthread_cond_t job_drained;
    tarn_job *queue; /* jobs with unclaimed tasks, oldest first */
    tarn_interrupt interrupt;
    bool closing;
    size_t idle;
    size_t signalled; /* of the idle, those that are already waking for a task */
    size_t started;
    size_t limit;
    pthread_t threads[];
};

size_t tarn_pool_default_threads(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

tarn_status tarn_pool_new(size_t threads, tarn_pool **out, tarn_error *err)
{
    tarn_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));

    if (!pool)
        return tarn_fail_no_memory(err);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_queued, NULL);
    pthread_cond_init(&pool->job_drained, NULL);
    pool->limit = threads;
    *out = pool;
    return TARN_OK;
}

void tarn_pool_free(tarn_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->work_queued);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->job_drained);
    pthread_cond_destroy(&pool->work_queued);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

size_t tarn_pool_threads(const tarn_pool *pool)
{
    return pool ? pool->limit : 1;
}

void tarn_pool_poll_while_waiting(tarn_pool *pool, tarn_interrupt interrupt)
{
    pool->interrupt = interrupt;
}

/* Called and returns with the lock held. */
static void await_job(tarn_pool *pool, const tarn_job *job)
{
    while (job->running > 0) {
        int64_t until_ms = tarn_clock_steady_ms() + TARN_INTERRUPT_POLL_MS;
        struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};

        pthread_cond_clockwait(&pool->job_drained, &pool->lock, CLOCK_MONOTONIC, &until);
        if (job->running > 0 && pool->interrupt.requested) {
            pthread_mutex_unlock(&pool->lock);
            pool->interrupt.requested(pool->interrupt.context);
            pthread_mutex_lock(&pool->lock);
        }
    }
}

static void close_job(tarn_pool *pool, tarn_job *job)
{
    job->claimed = job->count;
    for (tarn_job **link = &pool->queue; *link; link = &(*link)->next) {
        if (*link == job) {
            *link = job->next;
            return;
        }
    }
}

/* Called and returns with the lock held. */
static void run_next_task(tarn_pool *pool, tarn_job *job)
{
    size_t index = job->claimed++;
    tarn_error error;

    if (job->claimed == job->count)
        close_job(pool, job);
    job->running++;
    pthread_mutex_unlock(&pool->lock);
    error.message[0] = '\0';
    error.status = job->task(job->context, index, &error);
    pthread_mutex_lock(&pool->lock);

    if (error.status != TARN_OK && index < job->failed_index) {
        job->failed_index = index;
        job->error = error;
        close_job(pool, job);
    }
    if (--job->running == 0 && job->claimed == job->count)
        pthread_cond_broadcast(&pool->job_drained);
}

static void *work(void *argument)
{
    tarn_pool *pool = argument;

    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->queue) {
            run_next_task(pool, pool->queue);
        } else {
            pool->idle++;
            pthread_cond_wait(&pool->work_queued, &pool->lock);
            pool->idle--;
            pool->signalled -= pool->signalled > 0;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that cannot be created costs only speed: finishing a job runs what is left of it. */
static void wake_workers(tarn_pool *pool, size_t wanted)
{
    size_t coming = 0;

    for (; coming < wanted && pool->signalled < pool->idle; coming++, pool->signalled++)
        pthread_cond_signal(&pool->work_queued);
    if (pool->started == pool->limit)
        return;

    /* Signals belong to the program's own threads. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (; coming < wanted && pool->started < pool->limit; coming++) {
        if (pthread_create(&pool->threads[pool->started], NULL, work, pool) != 0)
            break;
        pool->started++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void queue_job(tarn_pool *pool, tarn_job *job, tarn_task task, void *context, size_t count,
                      size_t workers)
{
    job->task = task;
    job->context = context;
    job->count = job->failed_index = count;
    job->claimed = job->running = 0;
    job->next = NULL;
    if (!pool || count == 0)
        return;

    pthread_mutex_lock(&pool->lock);
    tarn_job **link = &pool->queue;
    while (*link)
        link = &(*link)->next;
    *link = job;
    wake_workers(pool, workers);
    pthread_mutex_unlock(&pool->lock);
}

void tarn_pool_start(tarn_pool *pool, tarn_job *job, tarn_task task, void *context, size_t count)
{
    queue_job(pool, job, task, context, count, count);
}

tarn_status tarn_pool_finish(tarn_pool *pool, tarn_job *job, tarn_error *err)
{
    tarn_status status = TARN_OK;

    if (pool) {
        pthread_mutex_lock(&pool->lock);
        while (job->claimed < job->count)
            run_next_task(pool, job);
        await_job(pool, job);
        pthread_mutex_unlock(&pool->lock);
        if (job->failed_index < job->count)
            status = tarn_error_copy(err, &job->error);
    }
    while (status == TARN_OK && job->claimed < job->count)
        status = job->task(job->context, job->claimed++, err);
    job->count = job->claimed = job->failed_index = 0;
    return status;
}

void tarn_pool_abandon(tarn_pool *pool, tarn_job *job)
{
    if (pool) {
        pthread_mutex_lock(&pool->lock);
        close_job(pool, job);
        await_job(pool, job);
        pthread_mutex_unlock(&pool->lock);
    }
    job->count = job->claimed = job->failed_index = 0;
}

tarn_status tarn_pool_run(tarn_pool *pool, tarn_task task, void *context, size_t count,
                          tarn_error *err)
{
    tarn_job job;

    if (count < 2 || tarn_pool_threads(pool) < 2)
        pool = NULL;
    /* The caller is one of the threads. */
    size_t threads = tarn_pool_threads(pool);
    queue_job(pool, &job, task, context, count, (count < threads ? count : threads) - 1);
    return tarn_pool_finish(pool, &job, err);
}

typedef struct {
    tarn_task task;
    void *context;
    size_t count;
    atomic_size_t next;
} lane_job;

static tarn_status run_lane(void *context, size_t lane, tarn_error *err)
{
    lane_job *job = context;

    (void)lane;
    for (size_t index = job->next++; index < job->count; index = job->next++) {
        tarn_status status = job->task(job->context, index, err);
        if (status != TARN_OK) {
            job->next = job->count;
            return status;
        }
    }
    return TARN_OK;
}

tarn_status tarn_pool_run_lanes(tarn_pool *pool, size_t lanes, tarn_task task, void *context,
                                size_t count, tarn_error *err)
{
    return tarn_pool_run(pool, run_lane, &(lane_job){task, context, count, 0},
                         lanes < count ? lanes : count, err);
}
