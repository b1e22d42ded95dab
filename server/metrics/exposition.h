/* Prometheus' text format. Names and labels are our own constants, so nothing needs escaping. */
#ifndef TARN_METRICS_EXPOSITION_H
#define TARN_METRICS_EXPOSITION_H

#include "common/base/bytes.h"

#define TARN_EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

static inline void tarn_exposition_family(tarn_builder *out, const char *name, const char *type,
                                          const char *help)
{
    tarn_builder_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static inline void tarn_exposition_gauge(tarn_builder *out, const char *name, double value,
                                         const char *help)
{
    tarn_exposition_family(out, name, "gauge", help);
    tarn_builder_printf(out, "%s %.15g\n", name, value);
}

static inline void tarn_exposition_counter(tarn_builder *out, const char *name, uint64_t value,
                                           const char *help)
{
    tarn_exposition_family(out, name, "counter", help);
    tarn_builder_printf(out, "%s %llu\n", name, (unsigned long long)value);
}

#endif
