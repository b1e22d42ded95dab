/* Vacuum and verify on a test_lake, with their reports as text. */
#ifndef TARN_TESTS_CLEANUP_H
#define TARN_TESTS_CLEANUP_H

#include "tests/support/lake.h"

#define TEST_KEEP_NOTHING (&(tarn_vacuum_options){.retain = "0", .force = true})

/* A lake on a daemon that the test has started. */
test_lake *test_lake_on(test_daemon *daemon);

/* For a file with TEST_SHARE_DAEMON(): a lake with no trace of earlier tests' tables. */
test_lake *test_lake_start_blank(void);

/* Some columns of a report, as rows of text, sorted. Takes the stream. */
const char *test_report_text(test_lake *lake, struct ArrowArrayStream *rows, size_t first,
                             size_t count);

typedef struct {
    tarn_vacuum_result counts;
    const char *pins; /* kind, name, version and files */
} test_vacuumed;

/* With no retention at all. A NULL name is every table. */
test_vacuumed test_vacuum(test_lake *lake, const char *name);
/* Asserts that no file is bad and, if `is_tidy`, that there is no orphan and no garbage. */
void test_verify(test_lake *lake, bool is_tidy);

void test_overwrite(test_lake *lake, tarn_table *table, const char *schema, const char *rows);
const char *test_read_version(test_lake *lake, tarn_table *table, int64_t version);
/* A transaction that has written the rows and done no more. */
tarn_transaction *test_upload(test_lake *lake, tarn_table *table, const char *schema,
                              const char *rows, tarn_write_mode mode);

#define TEST_QUERY(lake, ...) test_sql((lake)->daemon->postgres_url, __VA_ARGS__)

#endif
