/*
 * What the lake must do about a table that has gone from `before` to `after` in the source's
 * catalog, by steps unknown. No I/O. README.md gives the reasons.
 */
#ifndef TARN_MIRROR_PLAN_H
#define TARN_MIRROR_PLAN_H

#include "client/ingest/postgres/state.h"

/* Why its rows must be copied, or NULL. `before` is NULL for a table that is new. */
const char *mirror_plan_copy_reason(const mirror_table *before, const mirror_table *after);
/* Whether the lake's table cannot be altered to suit, as when the key has changed. */
bool mirror_plan_needs_new_table(const mirror_table *before, const mirror_table *after);
/* The column that this one of `before` goes on as in the lake, or NULL if it must be dropped. */
const mirror_column *mirror_plan_successor(const mirror_column *column, const mirror_table *after);

typedef enum {
    MIRROR_SAME,     /* for all that the lake or a stream can tell */
    MIRROR_CAN_WAIT, /* tables are new, or have changed in ways that are not published anyway */
    MIRROR_URGENT,   /* no more can be committed under `before` */
} mirror_difference;

mirror_difference mirror_plan_compare_table(const mirror_table *before, const mirror_table *after);
mirror_difference mirror_plan_compare(const mirror_tables *before, const mirror_tables *after);
/* Takes over the differences that are not urgent, so that they do not add up to one that is. */
void mirror_plan_absorb(mirror_tables *before, const mirror_tables *after);

#endif
