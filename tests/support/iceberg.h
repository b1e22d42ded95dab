/* What workers have published for Iceberg readers. All that is returned lasts as the test does. */
#ifndef TARN_TESTS_ICEBERG_H
#define TARN_TESTS_ICEBERG_H

#include "tests/support/cleanup.h"

#define TEST_ICEBERG_AT_ONCE     \
    {"iceberg.enabled", "true"}, \
    {                            \
        "iceberg.interval", "0"  \
    }

/* Does every job that is due, with a memory budget or else the default. */
void test_work(const test_lake *lake, size_t memory_bytes);

/*
 * The rows that the lake's one published table has for readers, as test_read() gives them. Its
 * first columns must be "id int64, v int64". tests/interop/iceberg has the independent readers.
 */
const char *test_iceberg_rows(test_lake *lake);

/* The folder of the lake's first table, and how many of its files match a shell pattern. */
const char *test_iceberg_folder(const test_lake *lake);
size_t test_iceberg_files(const test_lake *lake, const char *pattern);

#endif
