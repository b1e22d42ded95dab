#include "client/ingest/meter.h"

#include "client/cli/console.h"
#include "client/cli/session.h"
#include "common/base/arithmetic.h"
#include "common/base/clock.h"

void ingest_meter_start(ingest_meter *meter)
{
    meter->started_ms = meter->told_ms = tarn_clock_steady_ms();
    meter->lag_ms = -1;
}

static void tell(const ingest_meter *meter, uint64_t rows, int64_t since_ms, bool is_last)
{
    int64_t now_ms = tarn_clock_steady_ms();
    uint64_t rate = rows * 1000 / (uint64_t)TARN_MAX(now_ms - since_ms, 1);
    char lag[48] = "";
    char bad[48] = "";

    if (meter->as_json) {
        snprintf(lag, sizeof lag, "%" PRId64, meter->lag_ms);
        printf("{\"rows\":%" PRIu64 ",\"rows_quarantined\":%" PRIu64 ",\"commits\":%" PRIu64
               ",\"rows_per_second\":%" PRIu64 ",\"lag_ms\":%s,\"final\":%s}\n",
               meter->rows, meter->quarantined, meter->commits, rate,
               meter->lag_ms < 0 ? "null" : lag, is_last ? "true" : "false");
        fflush(stdout);
        return;
    }
    if (meter->lag_ms >= 0)
        snprintf(lag, sizeof lag, ", lag %.2f s", (double)meter->lag_ms / 1000);
    if (meter->quarantined > 0)
        snprintf(bad, sizeof bad, "; %" PRIu64 " quarantined", meter->quarantined);
    cli_say("%s %" PRIu64 " row%s in %" PRIu64 " commit%s, %" PRIu64 " rows/s%s%s.",
            is_last ? "Ingested" : "So far", CLI_COUNTED(meter->rows), CLI_COUNTED(meter->commits),
            rate, lag, bad);
}

void ingest_meter_commit(ingest_meter *meter, uint64_t rows, uint64_t quarantined,
                         int64_t source_time_us)
{
    int64_t now_ms = tarn_clock_steady_ms();
    int64_t now_us = tarn_clock_wall_us();

    if (!meter)
        return;
    meter->rows += rows;
    meter->quarantined += quarantined;
    meter->commits++;
    if (source_time_us > 0)
        meter->lag_ms = TARN_MAX(now_us - source_time_us, 0) / 1000;
    if (now_ms - meter->told_ms < meter->every_ms || rows + quarantined == 0)
        return;
    tell(meter, meter->rows - meter->told_rows, meter->told_ms, false);
    meter->told_ms = now_ms;
    meter->told_rows = meter->rows;
}

void ingest_meter_finish(const ingest_meter *meter)
{
    tell(meter, meter->rows, meter->started_ms, true);
}
