#include "tests/support/janitors.h"

#include "client/include/tarn.h"
#include "common/base/arithmetic.h"
#include "tests/support/orphans.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define POLLS_FOR_A_JOB 100

const char *test_warehouse(void)
{
    const char *root = getenv("TARN_TEST_WAREHOUSE");

    return root ? test_printf("%s/%s", root, test_old_id(0)) : NULL;
}

static pid_t fork_janitor(void)
{
    pid_t child = fork();

    REQUIRE(child >= 0, "cannot fork");
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

static void give_up(const tarn_error *error)
{
    fprintf(stderr, "a janitor failed: %s\n", error->message);
    _exit(EXIT_FAILURE);
}

static tarn_client_options options_for(const test_daemon *daemon)
{
    return (tarn_client_options){
        .url = daemon->url, .token = daemon->token, .threads = 1, .retry_ms = TEST_PATIENCE_MS};
}

pid_t test_worker_start(const test_daemon *daemon)
{
    tarn_worker_options options = {.client = options_for(daemon), .lease_ms = 300};
    pid_t child = fork_janitor();
    tarn_error error;

    if (child > 0)
        return child;
    while (tarn_worker_run(&options, &error) == TARN_UNAVAILABLE)
        tarn_clock_sleep(10);
    give_up(&error);
    return 0;
}

static void vacuum_until_killed(const test_daemon *daemon, uint64_t seed)
{
    static const char *const RETAINS[] = {NULL, "0", "30ms", "200ms"};
    tarn_client_options options = options_for(daemon);
    tarn_client *client = NULL;
    tarn_error error;
    tarn_status status = tarn_connect(&options, &client, &error);

    while (status == TARN_OK || status == TARN_UNAVAILABLE) {
        const char *retain = RETAINS[test_below(&seed, TARN_COUNT(RETAINS))];
        status = tarn_vacuum(client, NULL, &(tarn_vacuum_options){.retain = retain, .force = true},
                             NULL, NULL, &error);
        tarn_clock_sleep(5);
    }
    give_up(&error);
}

void test_janitors_start(test_janitors *janitors)
{
    uint64_t seed = test_random(&janitors->seed);

    janitors->worker = test_worker_start(janitors->daemon);
    janitors->vacuum = fork_janitor();
    if (janitors->vacuum == 0)
        vacuum_until_killed(janitors->daemon, seed);
}

void test_janitors_kill(test_janitors *janitors)
{
    struct pg_conn *catalog = test_sql_open(janitors->daemon->postgres_url);
    const char *is_at_work = test_printf(
        "SELECT EXISTS (SELECT FROM job WHERE lease_id IS NOT NULL AND worker LIKE '%%:%d')",
        janitors->worker);

    /* Each kill makes a job back off, and a test cannot wait for that. */
    test_sql_on(catalog, "SELECT retry_jobs(); SELECT request_job('sweep', 0)");
    for (int polls = 0; polls < POLLS_FOR_A_JOB && *test_sql_on(catalog, is_at_work) != 't';
         polls++)
        tarn_clock_sleep(1);
    tarn_clock_sleep((int64_t)test_below(&janitors->seed, 5));
    kill(janitors->worker, SIGKILL);
    kill(janitors->vacuum, SIGKILL);
    ck_assert_int_eq(test_wait(janitors->worker), 128 + SIGKILL);
    ck_assert_int_eq(test_wait(janitors->vacuum), 128 + SIGKILL);
    janitors->jobs_cut_short += *test_sql_on(catalog, is_at_work) == 't';
    test_sql_close(catalog);
}
