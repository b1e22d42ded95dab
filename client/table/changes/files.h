/* What the files of a range of versions say, before any is read. No I/O. Lists live in arenas. */
#ifndef TARN_TABLE_CHANGES_FILES_H
#define TARN_TABLE_CHANGES_FILES_H

#include "client/table/scan/pieces.h"

typedef struct {
    tarn_planned_file **items;
    size_t count;
} tarn_files;

static inline tarn_files tarn_files_of(const tarn_piece *piece)
{
    return (tarn_files){piece->files, piece->file_count};
}

/* A piece that merges them all. */
tarn_piece tarn_files_merged(tarn_files files);

/* Those that are in some version from `first` to `last`. */
TARN_CHECKED tarn_status tarn_files_during(tarn_arena *arena, tarn_files files, int64_t first,
                                           int64_t last, tarn_files *out, tarn_error *err);

/*
 * Leaves out of both lists the files that both have, in the same order. Only a key that is in a
 * file which is left can read differently from one list than from the other.
 */
TARN_CHECKED tarn_status tarn_files_cancel(tarn_arena *arena, tarn_files *before, tarn_files *after,
                                           tarn_error *err);

/* A commit that is no compaction added or removed a file. */
typedef struct {
    int64_t version;
    tarn_planned_file *file;
    bool is_removal;
} tarn_event;

typedef struct {
    const tarn_event *items;
    size_t count;
} tarn_events;

/* Of the versions after `since`, up to `until`: by version, and then as the files are ordered. */
TARN_CHECKED tarn_status tarn_events_list(tarn_arena *arena, tarn_files files, int64_t since,
                                          int64_t until, tarn_events *out, tarn_error *err);

/* Each takes events off the front of a list that has some: a version's, or its first bucket's. */
tarn_events tarn_events_take_version(tarn_events *events);
tarn_events tarn_events_take_bucket(tarn_events *events);

TARN_CHECKED tarn_status tarn_events_files(tarn_arena *arena, tarn_events events, bool removals,
                                           tarn_files *out, tarn_error *err);

/* Whether an append or a merge added the file. */
static inline bool tarn_event_is_blind(const tarn_event *event)
{
    return !event->is_removal && event->file->position == event->file->membership_id;
}

/* Whether one version did nothing to a bucket but put files on top of the rest. */
bool tarn_events_stack(tarn_events events, tarn_files bucket);

#endif
