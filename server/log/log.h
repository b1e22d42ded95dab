/* The daemon's log: one line for each event, on standard error, with control characters escaped. */
#ifndef TARN_LOG_LOG_H
#define TARN_LOG_LOG_H

#include "common/base/error.h"

typedef enum {
    TARN_LOG_INFO,
    TARN_LOG_WARNING,
    TARN_LOG_ERROR,
} tarn_log_level;

void tarn_log(tarn_log_level level, const char *format, ...) TARN_PRINTF(2, 3);

#endif
