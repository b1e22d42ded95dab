/* Cleanup at its most aggressive, beside a test: a worker, and a process that vacuums nonstop. */
#ifndef TARN_TESTS_JANITORS_H
#define TARN_TESTS_JANITORS_H

#include "tests/support/daemon.h"

typedef struct {
    const test_daemon *daemon;
    uint64_t seed;
    pid_t worker;
    pid_t vacuum;
    size_t jobs_cut_short;
} test_janitors;

/* $TARN_TEST_WAREHOUSE and a name of its own, or NULL for the daemon's default. */
const char *test_warehouse(void);

/* Set the first two, and zero the rest. */
void test_janitors_start(test_janitors *janitors);
/* SIGKILL, in the middle of a job if it can. They must not have ended by themselves. */
void test_janitors_kill(test_janitors *janitors);
/* Only the worker, which the caller ends. */
pid_t test_worker_start(const test_daemon *daemon);

#endif
