#include "client/table/changes/copy.h"

#include "tests/support/test.h"

TEST(a_file_with_no_rows_dates_none)
{
    tarn_planned_file files[] = {{.rows = 0, .added_version = 1},
                                 {.rows = 4, .added_version = 2},
                                 {.rows = 0, .added_version = 3},
                                 {.rows = 2, .added_version = 4}};
    tarn_planned_file *list[] = {&files[0], &files[1], &files[2], &files[3]};
    tarn_dating dating = {.piece = &(tarn_piece){.files = list, .file_count = 4}};
    const tarn_batch two_rows = {.length = 2};

    ck_assert_int_eq(tarn_dating_next(&dating, &two_rows), 2);
    ck_assert_int_eq(tarn_dating_next(&dating, &two_rows), 2);
    ck_assert_int_eq(tarn_dating_next(&dating, &two_rows), 4);
}
