/* A table's changes as text (columns.h). */
#ifndef TARN_TESTS_CHANGES_H
#define TARN_TESTS_CHANGES_H

#include "tests/support/lake.h"

#define TEST_VERSION(number) (&(int64_t){number})

/* Every row of a scan, in its order. The scan stays open. */
tarn_batch *test_rows_of(test_lake *lake, tarn_scan *scan);
/* The same as text, sorted. */
const char *test_text_of(test_lake *lake, tarn_scan *scan);
const char *test_changes(test_lake *lake, tarn_table *table, tarn_changes_options options);

#endif
