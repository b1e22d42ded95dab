/* The daemon's log: one line for each event, on standard error. */
#ifndef TARN_LOG_LOG_H
#define TARN_LOG_LOG_H

#include "common/base/log_entry.h"

/* Like standard error itself, the form of its lines belongs to the whole process. */
void tarn_log_use_json(bool as_json);
void tarn_log(tarn_log_level level, const char *format, ...) TARN_PRINTF(2, 3);

#endif
