/*
 * How far each table has come in its source's log, for inputs that have no offsets of their own.
 * It tells when an input goes back over changes that an earlier one brought.
 */
#ifndef TARN_INGEST_EVENTS_MARKS_H
#define TARN_INGEST_EVENTS_MARKS_H

#include "client/ingest/events/json.h"
#include "client/ingest/index.h"
#include "common/base/cursor.h"

/* Numbers, the most significant first. */
typedef struct {
    uint64_t parts[3];
} ingest_place;

typedef enum {
    INGEST_PLACE_UNKNOWN,
    INGEST_PLACE_ROUGH, /* transactions that overlapped can come in the other order */
    INGEST_PLACE_EXACT,
} ingest_certainty;

/* From the `source` of an event of PostgreSQL, MySQL, MariaDB or Oracle. */
ingest_certainty ingest_place_read(const ingest_json_node *source, ingest_place *out);

/* What an event is judged by. */
typedef struct {
    ingest_place place;
    ingest_certainty certainty;
    uint32_t digest; /* of its bytes */
    bool is_snapshot;
    bool would_double; /* if it were applied twice, as its table has no key */
} ingest_arrival;

typedef enum {
    INGEST_OLDER_STOPS, /* an event that is older than what an earlier input brought is bad */
    INGEST_OLDER_SKIPS, /* any that is not new is passed over */
    INGEST_OLDER_APPLIES,
} ingest_older;

typedef struct ingest_mark ingest_mark;

/* Start from {0}. */
typedef struct {
    ingest_older older;
    uint32_t input; /* a number for the one being read */
    uint64_t skipped;
    /* Private. */
    ingest_index index;
    tarn_builder all;
    ingest_mark *unsettled;
} ingest_marks;

void ingest_marks_free(ingest_marks *marks);
/* As they last settled, in 72 bytes for each table. */
void ingest_marks_save(const ingest_marks *marks, tarn_builder *out);
TARN_CHECKED tarn_status ingest_marks_load(ingest_marks *marks, tarn_cursor *saved,
                                           tarn_error *err);

/* Finds or adds one. */
TARN_CHECKED tarn_status ingest_marks_find(ingest_marks *marks, const char *table,
                                           ingest_mark **out, tarn_error *err);
/* Before an event is applied. TARN_INVALID if it is too old, or may be a repeat that would double.
 */
TARN_CHECKED tarn_status ingest_marks_judge(ingest_marks *marks, ingest_mark *mark,
                                            const ingest_arrival *event, bool *skips,
                                            tarn_error *err);
/* Whether a later event has been applied. */
bool ingest_mark_is_past(const ingest_mark *mark, const ingest_arrival *event);
/* After it was applied. */
void ingest_marks_advance(ingest_marks *marks, ingest_mark *mark, const ingest_arrival *event);
/* At a boundary. */
void ingest_marks_settle(ingest_marks *marks);

#endif
