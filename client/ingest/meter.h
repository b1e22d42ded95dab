/* Tells the person who runs a job how it is going: rows, rows a second and lag. */
#ifndef TARN_INGEST_METER_H
#define TARN_INGEST_METER_H

#include <stdbool.h>
#include <stdint.h>

/* Set the first two, then start it. One thread uses it at a time. */
typedef struct ingest_meter {
    int64_t every_ms;
    bool as_json; /* on standard output, rather than words on standard error */

    uint64_t rows;
    uint64_t quarantined;
    uint64_t commits;
    int64_t lag_ms; /* from the source's last change that was committed; -1: unknown */
    /* Private. */
    int64_t started_ms;
    int64_t told_ms;
    uint64_t told_rows;
} ingest_meter;

void ingest_meter_start(ingest_meter *meter);
/* Counts a commit, and reports if that is due. A time of 0 is unknown. Accepts NULL. */
void ingest_meter_commit(ingest_meter *meter, uint64_t rows, uint64_t quarantined,
                         int64_t source_time_us);
/* Reports on the whole run. */
void ingest_meter_finish(const ingest_meter *meter);

#endif
