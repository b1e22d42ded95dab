#include "common/types/calendar.h"

/* Years start in March here, which puts the leap day last; an era is 400 of them. */
#define DAYS_PER_ERA 146097
#define DAYS_FROM_YEAR_0_TO_1970 719468

static int64_t days_before_year(int64_t year_of_era)
{
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100;
}

static int64_t days_before_month(int64_t months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

int64_t tarn_date_to_days(tarn_date date)
{
    int64_t year = date.year - (date.month <= 2);
    int64_t era = tarn_floor_divide(year, 400);

    return era * DAYS_PER_ERA + days_before_year(year - era * 400) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_FROM_YEAR_0_TO_1970;
}

tarn_date tarn_date_from_days(int64_t days)
{
    int64_t era = tarn_floor_divide(days + DAYS_FROM_YEAR_0_TO_1970, DAYS_PER_ERA);
    int64_t day = days + DAYS_FROM_YEAR_0_TO_1970 - era * DAYS_PER_ERA;
    int64_t year = (day - day / 1460 + day / 36524 - day / (DAYS_PER_ERA - 1)) / 365;
    int64_t day_of_year = day - days_before_year(year);
    int64_t month = (5 * day_of_year + 2) / 153;

    return (tarn_date){.year = era * 400 + year + (month >= 10),
                       .month = (int)((month + 2) % 12 + 1),
                       .day = (int)(day_of_year - days_before_month(month) + 1)};
}

int tarn_days_in_month(int64_t year, int month)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] +
           (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

int64_t tarn_months_to_days(int64_t months)
{
    return tarn_date_to_days((tarn_date){.year = 1970 + tarn_floor_divide(months, 12),
                                         .month = (int)tarn_floor_modulo(months, 12) + 1,
                                         .day = 1});
}
