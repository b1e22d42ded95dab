#include "common/types/past.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

#define HOUR_US INT64_C(3600000000)
#define NOW_US (1000 * HOUR_US)

TEST(a_moment_is_read_as_people_write_it)
{
    static const struct {
        const char *text;
        int64_t us;
    } cases[] = {
        {"1970-01-02", 24 * HOUR_US},
        {" 1970/01/02 01:00 ", 25 * HOUR_US},
        {"1970-01-02T01:00:00+01:00", 24 * HOUR_US},
        {"1970-01-02 01:00:00 +0100", 24 * HOUR_US},
        {"1970-01-01 00:00:00.0000019 UTC", 1},
        {"2 Hours AGO", NOW_US - 2 * HOUR_US},
        {"1h30m ago", NOW_US - 3 * HOUR_US / 2},
        {"-1d", NOW_US - 24 * HOUR_US},
        {"9000000 weeks ago", INT64_C(-62135596800000000)},
    };
    int64_t us = 0;

    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        OK(tarn_parse_past(cases[i].text, NOW_US, &us, &err));
        ck_assert_int_eq(us, cases[i].us);
    }
}

TEST(what_could_mean_two_moments_is_refused)
{
    static const char *const texts[] = {"", "17", "2h", "yesterday", "01/02/2027", "1 month ago"};
    int64_t us = 0;

    for (size_t i = 0; i < TARN_COUNT(texts); i++)
        FAILS(tarn_parse_past(texts[i], NOW_US, &us, &err), TARN_INVALID, "is not a time");
}
