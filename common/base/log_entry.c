#include "common/base/log_entry.h"

#include "common/base/clock.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void tarn_log_entry_write(tarn_log_level level, const char *message, bool as_json,
                          tarn_builder *out)
{
    static const char *const LEVELS[] = {"info", "warning", "error"};
    const int64_t now_us = tarn_clock_wall_us();
    const time_t seconds = now_us / 1000000;
    struct tm fields;
    char stamp[48];
    tarn_error escaped;

    size_t len = strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &fields));
    snprintf(stamp + len, sizeof stamp - len, ".%03dZ", (int)(now_us / 1000 % 1000));
    /* An error's message is escaped, but for line breaks, which could forge an entry. */
    tarn_error_set(&escaped, TARN_OK, "%s", message);
    for (char *at = escaped.message; (at = strchr(at, '\n'));)
        *at = ' ';
    if (!as_json) {
        tarn_builder_printf(out, "%s %s: %s\n", stamp, LEVELS[level], escaped.message);
        return;
    }

    json_t *entry =
        json_pack("{ss ss ss si ss}", "time", stamp, "level", LEVELS[level], "program",
                  program_invocation_short_name, "pid", (int)getpid(), "message", escaped.message);
    char *text = entry ? json_dumps(entry, JSON_COMPACT) : NULL;
    if (text)
        tarn_builder_printf(out, "%s\n", text);
    else
        out->failed = true;
    free(text);
    json_decref(entry);
}
