#include "tests/support/catalog.h"
#include "tests/support/jobs.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* With a space for each NUL, until the next call. Empty once the process has ended. */
static const char *words_of(pid_t process, const char *name)
{
    static char text[1 << 16];
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "r");
    size_t len = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (file)
        fclose(file);
    for (char *end = text; (end = memchr(end, '\0', len - (size_t)(end - text)));)
        *end = ' ';
    text[len] = '\0';
    return text;
}

static bool is_worker(pid_t process)
{
    return strstr(words_of(process, "cmdline"), "/tarn worker");
}

/* One of the daemon's workers other than those two, or 0. */
static pid_t find_worker(const test_daemon *daemon, pid_t not_this, pid_t nor_this)
{
    char parent[32];
    glob_t processes;
    pid_t found = 0;

    snprintf(parent, sizeof parent, "\nPPid:\t%d\n", daemon->pid);
    REQUIRE(glob("/proc/[0-9]*", 0, NULL, &processes) == 0, "no processes");
    for (size_t i = 0; !found && i < processes.gl_pathc; i++) {
        pid_t child = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (child != not_this && child != nor_this && strstr(words_of(child, "status"), parent) &&
            is_worker(child))
            found = child;
    }
    globfree(&processes);
    return found;
}

TEST(workers_run_behind_the_daemon_are_replaced_and_end_with_it)
{
    setenv("PGPASSWORD", "for-the-daemon-alone", 1);
    test_daemon *daemon =
        test_daemon_start(&(test_daemon_options){.flags = TEST_ARGUMENTS("--workers", "2")});
    pid_t first = 0;
    pid_t second = 0;
    pid_t third = 0;

    EVENTUALLY((first = find_worker(daemon, 0, 0)) && (second = find_worker(daemon, first, 0)));
    char *token = test_read_text(test_printf("%s/worker-token", daemon->directory));
    token[strcspn(token, "\n")] = '\0';
    ck_assert_ptr_null(strstr(words_of(first, "cmdline"), token));
    ck_assert_ptr_nonnull(strstr(words_of(first, "environ"), token));
    ck_assert_ptr_null(strstr(words_of(first, "environ"), daemon->token));
    ck_assert_ptr_null(strstr(words_of(first, "environ"), "for-the-daemon-alone"));
    int niceness = getpriority(PRIO_PROCESS, (id_t)first);
    ck_assert(niceness == 19 || niceness > getpriority(PRIO_PROCESS, (id_t)daemon->pid));

    kill(first, SIGKILL);
    EVENTUALLY((third = find_worker(daemon, first, second)));
    test_sql(daemon->postgres_url, "SELECT request_job('sweep', 0)");
    EVENTUALLY(!*test_sql(daemon->postgres_url, "SELECT 1 FROM job"));

    test_daemon_stop(daemon);
    ck_assert(!is_worker(second) && !is_worker(third));
    test_daemon_restart(daemon);
    EVENTUALLY((first = find_worker(daemon, 0, 0)));
    test_daemon_kill(daemon);
    EVENTUALLY(!is_worker(first));
}

TEST(a_worker_that_keeps_failing_is_started_less_and_less_often)
{
    setenv("TARN_THREADS", "many", 1);
    int64_t started_ms = tarn_clock_steady_ms();
    test_daemon *daemon =
        test_daemon_start(&(test_daemon_options){.flags = TEST_ARGUMENTS("--workers", "1")});
    const char *ending = "ended with status 1";
    const char *log = NULL;

    EVENTUALLY((log = strstr(test_read_text(daemon->log_path), "TARN_THREADS")) &&
               (log = strstr(log, ending)) && (log = strstr(log + 1, ending)) &&
               (log = strstr(log + 1, ending)) && strstr(log + 1, ending));
    ck_assert_int_ge(tarn_clock_steady_ms() - started_ms, 100 + 200 + 400);
    test_catalog_create(daemon->rpc, "served_meanwhile", false);
}
