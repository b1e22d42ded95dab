#include "common/base/error.h"

#include "tests/support/test.h"

#include <errno.h>

TEST(context_goes_in_front_and_errno_behind)
{
    tarn_error err;
    ck_assert_int_eq(tarn_fail_errno(&err, TARN_IO, ENOENT, "opening %s", "a"), TARN_IO);
    tarn_error_prefix(&err, "table %d", 7);
    ck_assert_str_eq(err.message, "table 7: opening a: No such file or directory");
}

TEST(users_text_cannot_drive_a_terminal)
{
    tarn_error err;
    tarn_error_set(&err, TARN_INVALID, "%s", "é\x1b[2J\xff\xc2\x9b\xed\xa0\x80");
    ck_assert_str_eq(err.message, "é\\x1b[2J\\xff\\xc2\\x9b\\xed\\xa0\\x80");
}
