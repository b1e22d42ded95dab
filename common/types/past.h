/* A moment as people name one when they travel in time. */
#ifndef TARN_TYPES_PAST_H
#define TARN_TYPES_PAST_H

#include "common/base/bytes.h"

/*
 * A date or a timestamp, in UTC unless it has an offset; `2 hours ago` or `-2h`; or `now`, which
 * is later than any commit. Gives microseconds since 1970, within the years 1 to 9999.
 */
TARN_CHECKED tarn_status tarn_parse_past(const char *text, int64_t now_us, int64_t *out,
                                         tarn_error *err);

#endif
