/*
 * Dates and times to and from ISO 8601, whatever TZ says. The parsers take the whole text, refuse
 * what the unit cannot hold exactly, and write their output only when they return true.
 */
#ifndef TARN_TYPES_TIME_TEXT_H
#define TARN_TYPES_TIME_TEXT_H

#include "common/types/calendar.h"

/* Room for anything that a formatter writes. None of them writes a NUL. */
#define TARN_TIME_TEXT_BYTES 48

/* `2027-01-02`, or with slashes. A year outside 0000 to 9999 has a sign. */
bool tarn_parse_date(tarn_bytes text, int32_t *days);
/* `15:04`, `15:04:05` or `15:04:05.123`. */
bool tarn_parse_time(tarn_bytes text, tarn_unit unit, int64_t *out);

typedef struct {
    int64_t ticks;   /* in UTC if it has an offset */
    bool has_offset; /* `Z`, `UTC`, `+01`, `+0100` or `+01:00` */
    int offset_minutes;
} tarn_timestamp;

/* A date; then perhaps `T` or a space, a time and an offset. */
bool tarn_parse_timestamp(tarn_bytes text, tarn_unit unit, tarn_timestamp *out);
/* `PT1.5S`, `-P1DT2H`, `90 minutes`, `2 days 03:00:00`. Months and years have no fixed length. */
bool tarn_parse_interval(tarn_bytes text, tarn_unit unit, int64_t *out);

/* Each returns the length. A fraction has 3, 6 or 9 digits, or none when it is zero. */
size_t tarn_format_date(int64_t days, char *out);
size_t tarn_format_time(int64_t ticks, tarn_unit unit, char *out);
size_t tarn_format_timestamp(int64_t ticks, tarn_unit unit, bool is_utc, char *out);
size_t tarn_format_interval(int64_t ticks, tarn_unit unit, char *out);

#endif
