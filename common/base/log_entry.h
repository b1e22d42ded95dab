/* One line of a log, as text or as JSON, alike from the daemon and its workers. */
#ifndef TARN_BASE_LOG_ENTRY_H
#define TARN_BASE_LOG_ENTRY_H

#include "common/base/bytes.h"

/* Set to "json", it has `tarn` write its messages as entries. */
#define TARN_LOG_FORMAT_VARIABLE "TARN_LOG_FORMAT"

typedef enum {
    TARN_LOG_INFO,
    TARN_LOG_WARNING,
    TARN_LOG_ERROR,
} tarn_log_level;

/* Stamps it with the time. Control characters and invalid UTF-8 in the message are escaped. */
void tarn_log_entry_write(tarn_log_level level, const char *message, bool as_json,
                          tarn_builder *out);

#endif
