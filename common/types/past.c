#include "common/types/past.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"
#include "common/base/units.h"
#include "common/types/time_text.h"

#define FIRST_US INT64_C(-62135596800000000)
#define LAST_US INT64_C(253402300799999999)
#define AGO " ago"

static bool parse_absolute(tarn_bytes text, int64_t *us)
{
    tarn_timestamp moment;

    if (tarn_parse_timestamp(text, TARN_UNIT_MICRO, &moment))
        *us = moment.ticks;
    else if (tarn_parse_timestamp(text, TARN_UNIT_NANO, &moment))
        *us = tarn_floor_divide(moment.ticks, 1000);
    else
        return false;
    return true;
}

static bool parse_relative(tarn_bytes text, int64_t now_us, int64_t *us)
{
    const size_t suffix = strlen(AGO);
    char duration[64] = "";
    int64_t ms = 0;

    if (text.len > suffix &&
        tarn_ascii_spells((tarn_bytes){text.data + text.len - suffix, suffix}, AGO))
        text.len -= suffix;
    else if (text.len > 0 && text.data[0] == '-')
        text = (tarn_bytes){text.data + 1, text.len - 1};
    else
        return false;
    if (text.len >= sizeof duration)
        return false;
    memcpy(duration, text.data, text.len);
    if (tarn_parse_duration(duration, &ms, NULL) != TARN_OK)
        return false;
    *us = now_us - TARN_MIN(ms, LAST_US / 1000) * 1000;
    return true;
}

tarn_status tarn_parse_past(const char *text, int64_t now_us, int64_t *out, tarn_error *err)
{
    tarn_bytes trimmed = tarn_ascii_trim(tarn_bytes_of(text));
    int64_t us = LAST_US;

    if (!tarn_ascii_spells(trimmed, "now") && !parse_absolute(trimmed, &us) &&
        !parse_relative(trimmed, now_us, &us))
        return tarn_fail(err, TARN_INVALID,
                         "\"%.100s\" is not a time: write such as 2027-01-02, \"2027-01-02 15:04\" "
                         "(UTC), 2027-01-02T15:04:05+01:00 or \"2 hours ago\"",
                         text);
    *out = TARN_MAX(TARN_MIN(us, LAST_US), FIRST_US);
    return TARN_OK;
}
