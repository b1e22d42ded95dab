#include "server/log/log.h"

#include "common/base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tarn_log(tarn_log_level level, const char *format, ...)
{
    static const char *const LEVELS[] = {"info", "warning", "error"};
    char text[TARN_ERROR_MAX_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* An error's message is escaped already, but for line breaks, which could forge an entry. */
    tarn_error escaped;
    tarn_error_set(&escaped, TARN_OK, "%s", text);
    for (char *at = escaped.message; (at = strchr(at, '\n'));)
        *at = ' ';

    int64_t now_us = tarn_clock_wall_us();
    time_t seconds = now_us / 1000000;
    struct tm fields;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &fields));
    fprintf(stderr, "%s.%03dZ %s: %s\n", stamp, (int)(now_us / 1000 % 1000), LEVELS[level],
            escaped.message);
}
