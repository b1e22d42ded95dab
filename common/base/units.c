#include "common/base/units.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"

#define MAX_DIGITS 19

typedef struct {
    const char *names[6];
    uint64_t factor;
} unit;

static const unit size_units[] = {
    {{"", "b", "byte", "bytes"}, 1},
    {{"kb"}, 1000},
    {{"mb"}, 1000000},
    {{"gb"}, 1000000000},
    {{"tb"}, 1000000000000},
    {{"k", "ki", "kib"}, TARN_KIB},
    {{"m", "mi", "mib"}, TARN_MIB},
    {{"g", "gi", "gib"}, TARN_GIB},
    {{"t", "ti", "tib"}, 1024 * TARN_GIB},
    {{NULL}, 0},
};

static const unit duration_units[] = {
    {{"ms", "millisecond", "milliseconds"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, 1000},
    {{"m", "min", "mins", "minute", "minutes"}, 60000},
    {{"h", "hr", "hour", "hours"}, 3600000},
    {{"d", "day", "days"}, 86400000},
    {{"w", "week", "weeks"}, 604800000},
    {{NULL}, 0},
};

static const char *skip_spaces(const char *at)
{
    while (tarn_ascii_is_space(*at))
        at++;
    return at;
}

static uint64_t find_factor(const unit *units, tarn_bytes name)
{
    for (; units->factor; units++)
        for (const char *const *known = units->names; *known; known++)
            if (tarn_ascii_spells(name, *known))
                return units->factor;
    return 0;
}

/* Adds one number and its unit to *total, which stays within int64. */
static bool add_quantity(const char **text, const unit *units, uint64_t *total)
{
    const char *at = skip_spaces(*text);
    tarn_uint128 number = 0;
    tarn_uint128 divisor = 1;
    bool in_fraction = false;
    int digits = 0;

    for (; tarn_ascii_is_digit(*at) || (*at == '.' && !in_fraction); at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        if (++digits > MAX_DIGITS)
            return false;
        number = number * 10 + (unsigned)(*at - '0');
        divisor *= in_fraction ? 10 : 1;
    }
    const char *name = at = skip_spaces(at);
    while (tarn_ascii_is_letter(*at))
        at++;
    uint64_t factor = find_factor(units, (tarn_bytes){(const uint8_t *)name, (size_t)(at - name)});
    tarn_uint128 sum = *total + number * factor / divisor;
    if (digits == 0 || factor == 0 || sum > INT64_MAX)
        return false;
    *total = (uint64_t)sum;
    *text = skip_spaces(at);
    return true;
}

tarn_status tarn_parse_size(const char *text, uint64_t *bytes, tarn_error *err)
{
    const char *at = text;
    uint64_t total = 0;

    if (!add_quantity(&at, size_units, &total) || *at)
        return tarn_fail(err, TARN_INVALID, "'%.80s' is not a size such as 512MB or 1GiB", text);
    *bytes = total;
    return TARN_OK;
}

tarn_status tarn_parse_duration(const char *text, int64_t *ms, tarn_error *err)
{
    const char *at = strcmp(text, "0") == 0 ? "0ms" : text;
    uint64_t total = 0;

    do {
        if (!add_quantity(&at, duration_units, &total))
            return tarn_fail(err, TARN_INVALID, "'%.80s' is not a duration such as 30s, 90m or 7d",
                             text);
    } while (*at);
    *ms = (int64_t)total;
    return TARN_OK;
}
