/* Sizes and durations as people write them in options and properties. */
#ifndef TARN_BASE_UNITS_H
#define TARN_BASE_UNITS_H

#include "common/base/bytes.h"

/* `4096`, `512MB`, `1.5 GiB`, in any case. kB, MB, GB and TB count in 1,000s; K and KiB in 1,024s.
 */
TARN_CHECKED tarn_status tarn_parse_size(const char *text, uint64_t *bytes, tarn_error *err);

/* `7d`, `90m`, `1h30m`, `250ms`, `2 weeks`. Every number but a lone 0 needs a unit. */
TARN_CHECKED tarn_status tarn_parse_duration(const char *text, int64_t *ms, tarn_error *err);

#endif
