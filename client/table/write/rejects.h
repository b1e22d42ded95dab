/* The bad rows of one write, set aside as rows of a quarantine table. One thread at a time. */
#ifndef TARN_TABLE_WRITE_REJECTS_H
#define TARN_TABLE_WRITE_REJECTS_H

#include "client/arrow/stream.h"

typedef struct tarn_rejects tarn_rejects;

typedef struct {
    tarn_value source; /* text, or null */
    int64_t position;
    const char *reason;
    tarn_bytes record; /* need not be UTF-8 */
} tarn_reject;

/* Borrows the strings. */
TARN_CHECKED tarn_status tarn_rejects_new(const char *table_name, const char *commit_id,
                                          tarn_rejects **out, tarn_error *err);
TARN_CHECKED tarn_status tarn_rejects_add(tarn_rejects *rejects, const tarn_reject *reject,
                                          tarn_error *err);
/* Why the first was bad, or NULL if there are none. Accepts NULL. */
const char *tarn_rejects_first_reason(const tarn_rejects *rejects);
/* The rows, of TARN_QUARANTINE_SCHEMA, after which no more can be added. Do not close it. */
tarn_stream *tarn_rejects_stream(tarn_rejects *rejects);
void tarn_rejects_free(tarn_rejects *rejects);

#endif
