#include "server/log/log.h"

#include <stdarg.h>
#include <stdio.h>

static bool logs_json;

void tarn_log_use_json(bool as_json)
{
    logs_json = as_json;
}

void tarn_log(tarn_log_level level, const char *format, ...)
{
    char text[TARN_ERROR_MAX_BYTES];
    tarn_builder line = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    tarn_log_entry_write(level, text, logs_json, &line);
    fputs(line.failed ? "out of memory for a line of the log\n" : tarn_builder_string(&line),
          stderr);
    tarn_builder_free(&line);
}
