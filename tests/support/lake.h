/* Tables on a real daemon, written and read as text (columns.h). All of it ends with the test. */
#ifndef TARN_TESTS_LAKE_H
#define TARN_TESTS_LAKE_H

#include "client/include/tarn.h"
#include "tests/support/columns.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"

#define TEST_STRINGS(...) \
    ((tarn_strings){TEST_ARGUMENTS(__VA_ARGS__), TARN_COUNT(TEST_ARGUMENTS(__VA_ARGS__)) - 1})

#define TEST_PAIRS(...) \
    ((tarn_pairs){(const tarn_pair[]){__VA_ARGS__}, TARN_COUNT(((const tarn_pair[]){__VA_ARGS__}))})

typedef struct {
    test_daemon *daemon;
    tarn_client *client;
    tarn_arena arena;
    /* Private. */
    tarn_builder tables;
} test_lake;

/* Gives a file's tests one daemon, which each finds with no tables and no files. */
#define TEST_SHARE_DAEMON()                                                              \
    __attribute__((constructor)) static void share_daemon(void)                          \
    {                                                                                    \
        test_register_fixture(__FILE__, test_lake_share_daemon, test_lake_stop_sharing); \
    }

void test_lake_share_daemon(void);
void test_lake_stop_sharing(void);

test_lake *test_lake_start(void);
/* Closes its client and tables, so that a leak shows. */
void test_lake_end(test_lake *lake);

tarn_table *test_lake_create(test_lake *lake, const char *name, const char *schema,
                             const tarn_table_options *options);
/* Another handle, through a client of its own. The URL and token default to the daemon's. */
tarn_table *test_lake_open(test_lake *lake, const char *name, tarn_client_options options);

/* A stream that gives the rows batch_rows at a time. */
struct ArrowArrayStream *test_rows_in_batches(test_lake *lake, const char *schema, const char *rows,
                                              size_t batch_rows);
struct ArrowArrayStream *test_rows(test_lake *lake, const char *schema, const char *rows);
/* Returns the version. */
int64_t test_write(test_lake *lake, tarn_table *table, const char *schema, const char *rows);

/* Every row, in its order. Takes the stream. */
tarn_batch *test_collect(test_lake *lake, struct ArrowArrayStream *rows);
tarn_batch *test_scan(test_lake *lake, tarn_table *table, const tarn_scan_options *options);
/* A scan's rows as other processes would read them, split by split. */
tarn_batch *test_scan_splits(test_lake *lake, tarn_scan *scan);

/* Rows as text, sorted as text. Releases the batch. */
const char *test_sorted_text(test_lake *lake, tarn_batch *rows);
/* Those that pass the filter, which may be NULL. Asserts that pruning changes nothing. */
const char *test_read(test_lake *lake, tarn_table *table, const char *where);

/* Compacts files [first, end) of each bucket that has so many, without committing. */
tarn_transaction *test_compact_run(tarn_table *table, size_t first, size_t end);
tarn_transaction *test_begin(const test_lake *lake);
/* Commits and closes the transaction. */
void test_finish(tarn_transaction *transaction);

/* The Parquet files in the daemon's warehouse. */
size_t test_stored_files(const test_lake *lake);
void test_remove_stored_files(const test_lake *lake);

#endif
