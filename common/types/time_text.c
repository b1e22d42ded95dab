#include "common/types/time_text.h"

#include "common/base/ascii.h"
#include "common/types/number_text.h"

#include <stdlib.h>

#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_DAY (TARN_SECONDS_PER_DAY * NANOS_PER_SECOND)
#define YEAR_MAX_DIGITS 12 /* as far as 2^63 seconds reach */

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} reader;

static inline reader read_from(tarn_bytes text)
{
    return (reader){text.data, text.len ? text.data + text.len : text.data};
}

static inline int peek(const reader *in)
{
    return in->at < in->end ? *in->at : 0;
}

static inline bool accept(reader *in, int symbol)
{
    bool found = peek(in) == symbol;
    in->at += found;
    return found;
}

static inline bool read_number(reader *in, int min_digits, int max_digits, int64_t *out)
{
    int64_t value = 0;
    int count = 0;

    for (; count < max_digits && tarn_ascii_is_digit(peek(in)); count++)
        value = value * 10 + (*in->at++ - '0');
    *out = value;
    return count >= min_digits;
}

static inline bool read_date(reader *in, int64_t *days)
{
    bool negative = accept(in, '-');
    bool has_sign = negative || accept(in, '+');
    int64_t year, month, day;

    if (!read_number(in, 4, has_sign ? YEAR_MAX_DIGITS : 4, &year))
        return false;
    year = negative ? -year : year;
    int separator = peek(in) == '/' ? '/' : '-';
    if (!accept(in, separator) || !read_number(in, 1, 2, &month) || !accept(in, separator) ||
        !read_number(in, 1, 2, &day) || month < 1 || month > 12 || day < 1 ||
        (day > 28 && day > tarn_days_in_month(year, (int)month)))
        return false;
    *days = tarn_date_to_days((tarn_date){year, (int)month, (int)day});
    return true;
}

/* Billionths after a decimal point, or 0 if there is none. */
static inline bool read_fraction(reader *in, int64_t *out)
{
    static const int32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};

    *out = 0;
    if (!accept(in, '.'))
        return true;
    const uint8_t *start = in->at;
    if (!read_number(in, 1, 9, out))
        return false;
    *out *= scales[in->at - start];
    while (accept(in, '0'))
        continue;
    return true;
}

/* What follows the hour: `:MM`, `:MM:SS` or `:MM:SS.fraction`. */
static inline bool read_minutes_on(reader *in, int64_t *nanos)
{
    int64_t minute, second = 0, fraction = 0;

    if (!accept(in, ':') || !read_number(in, 2, 2, &minute))
        return false;
    if (accept(in, ':') && !(read_number(in, 2, 2, &second) && read_fraction(in, &fraction)))
        return false;
    *nanos = (minute * 60 + second) * NANOS_PER_SECOND + fraction;
    return minute < 60 && second < 60;
}

static inline bool read_time(reader *in, int64_t *nanos)
{
    int64_t hour;

    if (!read_number(in, 1, 2, &hour) || !read_minutes_on(in, nanos))
        return false;
    *nanos += hour * 3600 * NANOS_PER_SECOND;
    return *nanos <= NANOS_PER_DAY;
}

static bool read_offset(reader *in, int *minutes)
{
    int64_t hour, minute = 0;

    accept(in, ' ');
    tarn_bytes rest = {in->at, (size_t)(in->end - in->at)};
    if (tarn_ascii_spells(rest, "z") || tarn_ascii_spells(rest, "utc")) {
        in->at = in->end;
        return true;
    }
    bool negative = accept(in, '-');
    if (!(negative || accept(in, '+')) || !read_number(in, 2, 2, &hour))
        return false;
    if ((accept(in, ':') || in->at < in->end) && !read_number(in, 2, 2, &minute))
        return false;
    *minutes = (int)(hour * 60 + minute) * (negative ? -1 : 1);
    return hour < 24 && minute < 60;
}

/* Constant divisors, which compile to multiplications. */
static inline bool to_ticks(int64_t nanos, tarn_unit unit, int64_t *out)
{
    int64_t ticks = unit == TARN_UNIT_NANO    ? nanos
                    : unit == TARN_UNIT_MICRO ? nanos / 1000
                    : unit == TARN_UNIT_MILLI ? nanos / 1000000
                                              : nanos / NANOS_PER_SECOND;

    if (ticks * tarn_unit_per_second(TARN_UNIT_NANO - unit) != nanos)
        return false;
    *out = ticks;
    return true;
}

bool tarn_parse_date(tarn_bytes text, int32_t *days)
{
    reader in = read_from(text);
    int64_t count = 0;

    if (!read_date(&in, &count) || in.at != in.end || count < INT32_MIN || count > INT32_MAX)
        return false;
    *days = (int32_t)count;
    return true;
}

bool tarn_parse_time(tarn_bytes text, tarn_unit unit, int64_t *out)
{
    reader in = read_from(text);
    int64_t nanos = 0;

    return read_time(&in, &nanos) && in.at == in.end && to_ticks(nanos, unit, out);
}

bool tarn_parse_timestamp(tarn_bytes text, tarn_unit unit, tarn_timestamp *out)
{
    reader in = read_from(text);
    int64_t days = 0, nanos = 0, time = 0;
    int offset_minutes = 0;

    if (!read_date(&in, &days))
        return false;
    if (in.at < in.end &&
        !((accept(&in, 'T') || accept(&in, ' ') || accept(&in, 't')) && read_time(&in, &nanos)))
        return false;
    bool has_offset = in.at < in.end;
    if (has_offset && (!read_offset(&in, &offset_minutes) || in.at != in.end))
        return false;
    if (!to_ticks(nanos - offset_minutes * (60 * NANOS_PER_SECOND), unit, &time))
        return false;

    tarn_int128 ticks =
        (tarn_int128)days * (TARN_SECONDS_PER_DAY * tarn_unit_per_second(unit)) + time;
    if (ticks < INT64_MIN || ticks > INT64_MAX)
        return false;
    *out = (tarn_timestamp){(int64_t)ticks, has_offset, offset_minutes};
    return true;
}

/* The nanoseconds in the unit that is named next, or 0. In ISO's date part, M is months. */
static int64_t read_interval_unit(reader *in, bool m_is_minutes)
{
    static const struct {
        const char *names[6];
        int64_t nanos;
    } units[] = {
        {{"ns", "nanosecond", "nanoseconds"}, 1},
        {{"us", "microsecond", "microseconds"}, 1000},
        {{"ms", "millisecond", "milliseconds"}, 1000000},
        {{"s", "sec", "secs", "second", "seconds"}, NANOS_PER_SECOND},
        {{"m", "min", "mins", "minute", "minutes"}, 60 * NANOS_PER_SECOND},
        {{"h", "hour", "hours"}, 3600 * NANOS_PER_SECOND},
        {{"d", "day", "days"}, NANOS_PER_DAY},
        {{"w", "week", "weeks"}, 7 * NANOS_PER_DAY},
    };

    accept(in, ' ');
    tarn_bytes name = {in->at, 0};
    for (; tarn_ascii_is_letter(peek(in)) && peek(in) != 'T'; in->at++)
        name.len++;
    if (!m_is_minutes && tarn_ascii_spells(name, "m"))
        return 0;
    for (size_t i = 0; i < TARN_COUNT(units); i++)
        for (const char *const *known = units[i].names; *known; known++)
            if (tarn_ascii_spells(name, *known))
                return units[i].nanos;
    return 0;
}

/* A number with its unit, or hours and what follows them on a clock. */
static bool read_interval_term(reader *in, bool m_is_minutes, tarn_int128 *nanos)
{
    tarn_int128 whole = 0;
    int64_t part = 0;
    int digits = 0;

    for (; digits < 20 && tarn_ascii_is_digit(peek(in)); digits++)
        whole = whole * 10 + (*in->at++ - '0');
    if (digits == 0)
        return false;
    if (peek(in) == ':') {
        bool is_clock = read_minutes_on(in, &part);
        *nanos = whole * 3600 * NANOS_PER_SECOND + part;
        return is_clock;
    }
    int64_t unit = read_fraction(in, &part) ? read_interval_unit(in, m_is_minutes) : 0;
    tarn_int128 billionths = (tarn_int128)part * unit;
    *nanos = whole * unit + billionths / NANOS_PER_SECOND;
    return unit != 0 && billionths % NANOS_PER_SECOND == 0;
}

bool tarn_parse_interval(tarn_bytes text, tarn_unit unit, int64_t *out)
{
    reader in = read_from(text);
    bool is_negated_iso = text.len > 1 && text.data[0] == '-' && text.data[1] == 'P';
    tarn_int128 total = 0;

    in.at += is_negated_iso;
    bool m_is_minutes = !accept(&in, 'P');
    do {
        tarn_int128 nanos = 0;
        m_is_minutes |= accept(&in, 'T');
        bool negative = accept(&in, '-') != is_negated_iso;
        accept(&in, '+');
        if (!read_interval_term(&in, m_is_minutes, &nanos) ||
            __builtin_add_overflow(total, negative ? -nanos : nanos, &total))
            return false;
        accept(&in, ' ');
    } while (in.at < in.end);

    int64_t nanos_per_tick = tarn_unit_per_second(TARN_UNIT_NANO - unit);
    tarn_int128 ticks = total / nanos_per_tick;
    if (total % nanos_per_tick != 0 || ticks < INT64_MIN || ticks > INT64_MAX)
        return false;
    *out = (int64_t)ticks;
    return true;
}

static size_t format_field(char before, uint64_t value, char *out)
{
    out[0] = before;
    tarn_format_padded(value, 2, out + 1);
    return 3;
}

size_t tarn_format_date(int64_t days, char *out)
{
    tarn_date date = tarn_date_from_days(days);
    uint64_t year = (uint64_t)llabs(date.year);
    size_t len = 0;

    if (date.year < 0 || date.year > 9999)
        out[len++] = date.year < 0 ? '-' : '+';
    if (year > 9999) {
        len += tarn_format_uint64(year, out + len);
    } else {
        tarn_format_padded(year, 4, out + len);
        len += 4;
    }
    len += format_field('-', (uint64_t)date.month, out + len);
    return len + format_field('-', (uint64_t)date.day, out + len);
}

static size_t format_fraction(uint64_t ticks, tarn_unit unit, char *out)
{
    size_t digits = 3 * (size_t)unit;

    if (ticks == 0)
        return 0;
    for (; ticks % 1000 == 0; ticks /= 1000)
        digits -= 3;
    out[0] = '.';
    tarn_format_padded(ticks, digits, out + 1);
    return digits + 1;
}

/* A time beyond the day shows as what it is, with more hours or a sign. */
size_t tarn_format_time(int64_t ticks, tarn_unit unit, char *out)
{
    uint64_t per_second = (uint64_t)tarn_unit_per_second(unit);
    uint64_t magnitude = ticks < 0 ? 0 - (uint64_t)ticks : (uint64_t)ticks;
    uint64_t seconds = magnitude / per_second;
    size_t len = 0;

    if (ticks < 0)
        out[len++] = '-';
    if (seconds / 3600 < 10)
        out[len++] = '0';
    len += tarn_format_uint64(seconds / 3600, out + len);
    len += format_field(':', seconds / 60 % 60, out + len);
    len += format_field(':', seconds % 60, out + len);
    return len + format_fraction(magnitude % per_second, unit, out + len);
}

size_t tarn_format_timestamp(int64_t ticks, tarn_unit unit, bool is_utc, char *out)
{
    int64_t per_day = TARN_SECONDS_PER_DAY * tarn_unit_per_second(unit);
    size_t len = tarn_format_date(tarn_floor_divide(ticks, per_day), out);

    out[len++] = 'T';
    len += tarn_format_time(tarn_floor_modulo(ticks, per_day), unit, out + len);
    if (is_utc)
        out[len++] = 'Z';
    return len;
}

size_t tarn_format_interval(int64_t ticks, tarn_unit unit, char *out)
{
    uint64_t per_second = (uint64_t)tarn_unit_per_second(unit);
    uint64_t magnitude = ticks < 0 ? 0 - (uint64_t)ticks : (uint64_t)ticks;
    size_t len = 0;

    if (ticks < 0)
        out[len++] = '-';
    out[len++] = 'P';
    out[len++] = 'T';
    len += tarn_format_uint64(magnitude / per_second, out + len);
    len += format_fraction(magnitude % per_second, unit, out + len);
    out[len++] = 'S';
    return len;
}
