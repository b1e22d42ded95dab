/* How a caller stops long work. */
#ifndef TARN_BASE_INTERRUPT_H
#define TARN_BASE_INTERRUPT_H

#include "common/base/error.h"

#include <stdbool.h>

/* Whoever waits or loops polls this about every TARN_INTERRUPT_POLL_MS, from any thread. */
typedef struct {
    bool (*requested)(void *context); /* NULL: never */
    void *context;
} tarn_interrupt;

#define TARN_INTERRUPT_POLL_MS 50

TARN_CHECKED static inline tarn_status tarn_interrupt_check(const tarn_interrupt *interrupt,
                                                            tarn_error *err)
{
    if (interrupt && interrupt->requested && interrupt->requested(interrupt->context))
        return tarn_fail(err, TARN_CANCELLED, "interrupted");
    return TARN_OK;
}

#endif
