#include "server/metrics/calls.h"

#include "common/base/clock.h"
#include "common/connect/protocol.h"
#include "server/metrics/exposition.h"

#include <inttypes.h>
#include <stdlib.h>

#define CALLS "tarn_calls_total"
#define DURATION "tarn_call_duration_seconds"

static const int64_t BOUNDS_US[] = {500,    1000,   2500,   5000,    10000,   25000,    50000,
                                    100000, 250000, 500000, 1000000, 2500000, 10000000, 40000000};

typedef struct {
    uint64_t by_status[TARN_INTERNAL + 1];
    uint64_t by_duration[TARN_COUNT(BOUNDS_US) + 1];
    uint64_t count;
    int64_t total_us;
} method_tally;

struct tarn_call_meter {
    const ProtobufCServiceDescriptor *service;
    method_tally methods[];
};

tarn_call_meter *tarn_call_meter_new(const ProtobufCServiceDescriptor *service)
{
    tarn_call_meter *meter = calloc(1, sizeof *meter + service->n_methods * sizeof(method_tally));

    if (meter)
        meter->service = service;
    return meter;
}

static void on_ended(const tarn_call *call, tarn_status status, void *context)
{
    tarn_call_meter *meter = context;
    method_tally *tally = &meter->methods[call->method - meter->service->methods];
    int64_t took_us = tarn_clock_steady_us() - call->started_us;
    size_t bucket = 0;

    while (bucket < TARN_COUNT(BOUNDS_US) && took_us > BOUNDS_US[bucket])
        bucket++;
    tally->by_status[status]++;
    tally->by_duration[bucket]++;
    tally->count++;
    tally->total_us += took_us;
}

void tarn_call_meter_start(tarn_call_meter *meter, tarn_call *call)
{
    call->observer = on_ended;
    call->observer_context = meter;
    call->started_us = tarn_clock_steady_us();
}

/* Several statuses share a code. The first of them speaks for all, and the rest have 0. */
static uint64_t count_with_code(const method_tally *tally, tarn_status status)
{
    uint64_t count = 0;

    for (tarn_status other = TARN_OK; other <= TARN_INTERNAL; other++) {
        if (strcmp(tarn_connect_code(other), tarn_connect_code(status)) != 0)
            continue;
        if (other < status)
            return 0;
        count += tally->by_status[other];
    }
    return count;
}

static void write_outcomes(const char *method, const method_tally *tally, tarn_builder *out)
{
    for (tarn_status status = TARN_OK; tally->count > 0 && status <= TARN_INTERNAL; status++) {
        uint64_t count = count_with_code(tally, status);
        if (count > 0)
            tarn_builder_printf(out, CALLS "{method=\"%s\",code=\"%s\"} %" PRIu64 "\n", method,
                                tarn_connect_code(status), count);
    }
}

static void write_durations(const char *method, const method_tally *tally, tarn_builder *out)
{
    uint64_t so_far = 0;

    if (tally->count == 0)
        return;
    for (size_t i = 0; i < TARN_COUNT(BOUNDS_US); i++) {
        so_far += tally->by_duration[i];
        tarn_builder_printf(out, DURATION "_bucket{method=\"%s\",le=\"%g\"} %" PRIu64 "\n", method,
                            (double)BOUNDS_US[i] / 1e6, so_far);
    }
    tarn_builder_printf(out, DURATION "_bucket{method=\"%s\",le=\"+Inf\"} %" PRIu64 "\n", method,
                        tally->count);
    tarn_builder_printf(out, DURATION "_sum{method=\"%s\"} %.6f\n", method,
                        (double)tally->total_us / 1e6);
    tarn_builder_printf(out, DURATION "_count{method=\"%s\"} %" PRIu64 "\n", method, tally->count);
}

void tarn_call_meter_write(const tarn_call_meter *meter, tarn_builder *out)
{
    const ProtobufCServiceDescriptor *service = meter->service;
    const method_tally *commits =
        &meter->methods[protobuf_c_service_descriptor_get_method_by_name(service, "Commit") -
                        service->methods];

    tarn_exposition_family(out, CALLS, "counter", "Calls that have ended, by Connect's code.");
    for (unsigned i = 0; i < service->n_methods; i++)
        write_outcomes(service->methods[i].name, &meter->methods[i], out);
    tarn_exposition_family(out, DURATION, "histogram", "From a call's arrival to its end.");
    for (unsigned i = 0; i < service->n_methods; i++)
        write_durations(service->methods[i].name, &meter->methods[i], out);
    tarn_exposition_counter(out, "tarn_commits_total", commits->by_status[TARN_OK],
                            "Commits acknowledged.");
    tarn_exposition_counter(out, "tarn_conflicts_total", commits->by_status[TARN_CONFLICT],
                            "Commits that lost to another.");
}
