/* Filling in a tarn_error. */
#ifndef TARN_BASE_ERROR_H
#define TARN_BASE_ERROR_H

#include "common/base/status.h"

#include <stddef.h>

#define TARN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Returns at once on failure, so it is for functions that hold no resources. */
#define TARN_TRY(call)               \
    do {                             \
        tarn_status tried_ = (call); \
        if (tried_ != TARN_OK)       \
            return tried_;           \
    } while (0)

/* For functions with a `status` variable and one clean-up exit, `done:`. */
#define TARN_TRY_DONE(call)    \
    do {                       \
        status = (call);       \
        if (status != TARN_OK) \
            goto done;         \
    } while (0)

/*
 * Each evaluates to the status that it records. They are macros so that the compiler and the
 * analyzer see that value. Control characters and invalid UTF-8 in a message are escaped, so
 * users' text can be quoted as it is. A NULL err is allowed.
 */
#define tarn_fail(err, status, ...) \
    (tarn_error_set(err, status, __VA_ARGS__), (tarn_status)(status))
#define tarn_fail_no_memory(err) tarn_fail(err, TARN_NO_MEMORY, "out of memory")
/* Appends ": " and the text of an errno value. */
#define tarn_fail_errno(err, status, number, ...) \
    (tarn_error_set_errno(err, status, number, __VA_ARGS__), (tarn_status)(status))

void tarn_error_set(tarn_error *err, tarn_status status, const char *format, ...) TARN_PRINTF(3, 4);
void tarn_error_set_errno(tarn_error *err, tarn_status status, int number, const char *format, ...)
    TARN_PRINTF(4, 5);

/* Puts "context: " in front of the message. */
void tarn_error_prefix(tarn_error *err, const char *format, ...) TARN_PRINTF(2, 3);

/* Copies a failure that was kept from earlier and returns its status. */
static inline tarn_status tarn_error_copy(tarn_error *err, const tarn_error *from)
{
    if (err)
        *err = *from;
    return from->status;
}

#endif
