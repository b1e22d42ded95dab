/* The proleptic Gregorian calendar in UTC, counted from 1970, with a year 0 and no leap seconds. */
#ifndef TARN_TYPES_CALENDAR_H
#define TARN_TYPES_CALENDAR_H

#include "common/types/type.h"

#define TARN_SECONDS_PER_DAY 86400

typedef struct {
    int64_t year;
    int month; /* from 1 */
    int day;   /* from 1 */
} tarn_date;

int64_t tarn_date_to_days(tarn_date date);
tarn_date tarn_date_from_days(int64_t days);
int tarn_days_in_month(int64_t year, int month);
/* The first day of a month that is counted from January 1970. */
int64_t tarn_months_to_days(int64_t months);

static inline int64_t tarn_unit_per_second(tarn_unit unit)
{
    static const int64_t counts[] = {1, 1000, 1000000, 1000000000};
    return counts[unit];
}

/* How many of a date's, time's, timestamp's or duration's ticks make a day. */
static inline int64_t tarn_ticks_per_day(const tarn_type *type)
{
    return type->kind == TARN_TYPE_DATE ? 1
                                        : TARN_SECONDS_PER_DAY * tarn_unit_per_second(type->unit);
}

/* Division that rounds down, and its remainder. The divisor is positive. */
static inline int64_t tarn_floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t tarn_floor_modulo(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

#endif
