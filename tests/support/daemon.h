/*
 * Real daemons for tests. When a test passes, those still running are stopped, and it fails after
 * all if one does not exit cleanly, as after a sanitizer's report.
 *
 *     test_daemon *daemon = test_daemon_start(NULL);
 *     OK(tarn_rpc_call(daemon->rpc, &arena, &request.base, &response, &err));
 *     ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM table_info"), "1");
 *
 * For several on one database, give each .postgres = test_postgres_start()->url, the same one.
 */
#ifndef TARN_TESTS_DAEMON_H
#define TARN_TESTS_DAEMON_H

#include "client/rpc/rpc.h"
#include "tests/support/postgres.h"

typedef struct {
    const char *postgres;        /* NULL: a private one */
    const char *warehouse;       /* NULL: the default */
    const char *directory;       /* NULL: a new one, with a ready-made cluster if it needs one */
    const char *const *flags;    /* TEST_ARGUMENTS("--pool", "2"); must outlast every restart */
    const char *const *launcher; /* the same; what is run in place of tarnd's own path */
} test_daemon_options;

typedef struct test_daemon {
    const char *url;
    const char *token;
    const char *postgres_url;
    const char *ca_file; /* NULL without TLS */
    const char *directory;
    const char *log_path;
    tarn_rpc *rpc;
    pid_t pid; /* 0 while it is down */

    test_daemon_options options;
    pid_t owner;
    struct test_daemon *older;
} test_daemon;

/* Returns once it is ready. */
test_daemon *test_daemon_start(const test_daemon_options *options);
/* SIGTERM; it must exit with 0. */
void test_daemon_stop(test_daemon *daemon);
/* SIGKILL. A private PostgreSQL then shuts down by itself. */
void test_daemon_kill(test_daemon *daemon);
/* After either of those, at the same URL. */
void test_daemon_restart(test_daemon *daemon);

/* Sets TARN_URL, TARN_TOKEN and TARN_POSTGRES, for tarn_connect() and for programs. */
void test_daemon_export(const test_daemon *daemon);

#endif
