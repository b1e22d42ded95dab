/* Real PostgreSQL servers for tests, copied from one migrated cluster. */
#ifndef TARN_TESTS_POSTGRES_H
#define TARN_TESTS_POSTGRES_H

#include "tests/support/process.h"

typedef struct test_postgres {
    const char *url;
    const char *directory;
    struct tarn_cluster *cluster; /* NULL while it is down */
    pid_t owner;
    struct test_postgres *older;
} test_postgres;

/* A server that no daemon supervises. It lives no longer than the thread that started it. */
test_postgres *test_postgres_start(void);
void test_postgres_stop(test_postgres *postgres);
void test_postgres_kill(test_postgres *postgres);
/* After either of those, at the same URL. */
void test_postgres_restart(test_postgres *postgres);

/* Gives a data directory a cluster, so that a daemon need not run initdb. */
void test_postgres_copy_template(const char *directory);
/* Of the server in a data directory, or 0. */
pid_t test_postgres_pid(const char *directory);
/* SIGKILL for that server and all its processes. */
void test_postgres_crash(const char *directory);

/* The last statement's rows, as psql -At prints them, with no final line break. */
char *test_sql(const char *url, const char *format, ...) TARN_PRINTF(2, 3);

/* A connection that stays open, for holding locks. Its search path is `tarn`. */
struct pg_conn *test_sql_open(const char *url);
char *test_sql_on(struct pg_conn *connection, const char *sql);
void test_sql_close(struct pg_conn *connection);

#endif
