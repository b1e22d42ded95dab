#include "tests/support/changes.h"

tarn_batch *test_rows_of(test_lake *lake, tarn_scan *scan)
{
    struct ArrowArrayStream rows;

    REQUIRE(scan, "no changes came");
    OK(tarn_scan_read(scan, NULL, &rows, &err));
    return test_collect(lake, &rows);
}

const char *test_text_of(test_lake *lake, tarn_scan *scan)
{
    return test_sorted_text(lake, test_rows_of(lake, scan));
}

const char *test_changes(test_lake *lake, tarn_table *table, tarn_changes_options options)
{
    tarn_scan *scan = NULL;

    OK(tarn_changes_open(table, &options, &scan, &err));
    const char *text = test_text_of(lake, scan);
    tarn_scan_close(scan);
    return text;
}
