/*
 * What a job has read, by content rather than by name. An input is known by its first record, and
 * its entry has a digest of those that were applied. So a file can be renamed, copied, piped in or
 * appended to, and only what is new in it counts.
 */
#ifndef TARN_INGEST_DEBEZIUM_LEDGER_H
#define TARN_INGEST_DEBEZIUM_LEDGER_H

#include "client/ingest/events/marks.h"

#define INGEST_LEDGER_MAX_INPUTS 13000 /* with the marks, it must fit a checkpoint */

typedef struct {
    uint64_t first; /* the digest of the first record */
    uint64_t digest;
    uint64_t records;
} ingest_progress;

/* Takes in one more record, and returns its own digest. */
uint64_t ingest_progress_add(ingest_progress *progress, tarn_bytes record);

/* Start from {0}. */
typedef struct {
    ingest_marks marks;
    ingest_progress *inputs;
    size_t count;
    size_t capacity;
} ingest_ledger;

TARN_CHECKED tarn_status ingest_ledger_load(ingest_ledger *ledger, tarn_bytes saved,
                                            tarn_error *err);
void ingest_ledger_save(const ingest_ledger *ledger, tarn_builder *out);
void ingest_ledger_free(ingest_ledger *ledger);

/* Finds or adds the entry of the input that is now to be read. It lasts until the next call. */
TARN_CHECKED tarn_status ingest_ledger_open(ingest_ledger *ledger, uint64_t first,
                                            ingest_progress **out, tarn_error *err);

#endif
