/* The source database as a whole: what it must offer, and the mirror's slot in it. */
#ifndef TARN_MIRROR_SOURCE_H
#define TARN_MIRROR_SOURCE_H

#include "client/ingest/postgres/connection.h"
#include "client/ingest/postgres/state.h"

#define MIRROR_NAME_BYTES 64 /* PostgreSQL's, with the NUL */
#define MIRROR_START_OVER "Run the mirror once with --recopy to copy every table again"

typedef struct {
    const char *url;
    tarn_strings include; /* patterns; none: every table */
    tarn_strings exclude;
    tarn_strings as_text;
    bool sets_identity; /* may give a table REPLICA IDENTITY FULL */

    /* These need no quoting. The slot's name is also that of the publication of all changes. */
    char slot[MIRROR_NAME_BYTES];
    char inserts_publication[MIRROR_NAME_BYTES];
    char copy_slot[MIRROR_NAME_BYTES];

    PGconn *pg;
    mirror_origin origin;
} mirror_source;

/* Derives the three names from the job's, which may be any text. */
void mirror_source_name(mirror_source *source, const char *job);

/* Keeps other instances of the mirror out for as long as source->pg lasts. */
TARN_CHECKED tarn_status mirror_source_lock(mirror_source *source, tarn_error *err);
/* Checks that the source can be mirrored, and sets its origin. Changes nothing. */
TARN_CHECKED tarn_status mirror_source_inspect(mirror_source *source, tarn_error *err);

/* That it is the source of this state, and that the slot has every change from there on. */
TARN_CHECKED tarn_status mirror_source_check(const mirror_source *source, const mirror_state *state,
                                             tarn_error *err);
/* That the slot's name is not another lake's. */
TARN_CHECKED tarn_status mirror_source_check_unused(const mirror_source *source, tarn_error *err);

/* Waits for whoever had either slot to let go, as the last stream may take a moment to. */
TARN_CHECKED tarn_status mirror_source_await_slots(const mirror_source *source, tarn_error *err);
/* If there is one. */
TARN_CHECKED tarn_status mirror_source_drop_slot(const mirror_source *source, tarn_error *err);

/* Names those that other mirrors have in this database. */
TARN_CHECKED tarn_status mirror_source_say_other_slots(const mirror_source *source,
                                                       tarn_error *err);

/* A position that every commit so far is before, and that a stream will soon reach. */
TARN_CHECKED tarn_status mirror_source_now(const mirror_source *source, uint64_t *out,
                                           tarn_error *err);

#endif
