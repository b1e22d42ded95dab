#include "common/base/units.h"

#include "tests/support/test.h"

TEST(sizes_and_durations_are_read_as_people_write_them)
{
    uint64_t bytes = 0;
    int64_t ms = 0;

    OK(tarn_parse_size("1.5 GiB", &bytes, &err));
    ck_assert_uint_eq(bytes, 1610612736);
    OK(tarn_parse_size("512mb", &bytes, &err));
    ck_assert_uint_eq(bytes, 512000000);
    OK(tarn_parse_duration("1h30m", &ms, &err));
    ck_assert_int_eq(ms, 5400000);
    FAILS(tarn_parse_duration("90", &ms, &err), TARN_INVALID, "90");
    FAILS(tarn_parse_size("99999999999 TB", &bytes, &err), TARN_INVALID, "99999999999");
}
