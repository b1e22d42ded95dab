#include "common/base/error.h"

#include "common/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Line breaks stay, so that a message can list several findings. */
static void store_escaped(tarn_error *err, const char *text)
{
    const uint8_t *at = (const uint8_t *)text;
    size_t left = strlen(text);
    size_t used = 0;

    while (left > 0 && used + sizeof "\\xff" <= sizeof err->message) {
        uint32_t code = 0;
        size_t width = tarn_utf8_decode(at, left, &code);
        if (width == 0 || (tarn_utf8_is_control(code) && code != '\n')) {
            used += (size_t)snprintf(err->message + used, sizeof "\\xff", "\\x%02x", *at);
            width = 1;
        } else {
            memcpy(err->message + used, at, width);
            used += width;
        }
        at += width;
        left -= width;
    }
    err->message[used] = '\0';
}

TARN_PRINTF(3, 0)
static void compose(tarn_error *err, const char *suffix, const char *format, va_list arguments)
{
    char text[2 * TARN_ERROR_MAX_BYTES + 2];

    vsnprintf(text, TARN_ERROR_MAX_BYTES, format, arguments);
    if (suffix) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, ": %s", suffix);
    }
    store_escaped(err, text);
}

void tarn_error_set(tarn_error *err, tarn_status status, const char *format, ...)
{
    if (!err)
        return;
    va_list arguments;
    va_start(arguments, format);
    err->status = status;
    compose(err, NULL, format, arguments);
    va_end(arguments);
}

void tarn_error_set_errno(tarn_error *err, tarn_status status, int number, const char *format, ...)
{
    if (!err)
        return;
    char reason[128];
    va_list arguments;
    va_start(arguments, format);
    err->status = status;
    compose(err, strerror_r(number, reason, sizeof reason), format, arguments);
    va_end(arguments);
}

void tarn_error_prefix(tarn_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}
