#include "common/base/uuid.h"

#include "common/base/clock.h"
#include "tests/support/test.h"

TEST(a_new_id_carries_the_time_and_survives_text)
{
    int64_t before_ms = tarn_clock_wall_us() / 1000;
    tarn_uuid made;
    tarn_uuid parsed;
    char text[TARN_UUID_TEXT_BYTES];

    OK(tarn_uuid_new(&made, &err));
    ck_assert_int_ge(tarn_uuid_time_ms(&made), before_ms);
    ck_assert_int_le(tarn_uuid_time_ms(&made), tarn_clock_wall_us() / 1000);
    tarn_uuid_format(&made, text);
    ck_assert(tarn_uuid_parse(tarn_bytes_of(text), &parsed));
    ck_assert_mem_eq(&made, &parsed, sizeof made);
    text[8] = '0';
    ck_assert(!tarn_uuid_parse(tarn_bytes_of(text), &parsed));
}
