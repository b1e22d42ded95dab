#include "client/table/changes/files.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

tarn_piece tarn_files_merged(tarn_files files)
{
    return (tarn_piece){.files = files.items,
                        .file_count = files.count,
                        .is_merged = true,
                        .count = 1,
                        .bytes = tarn_files_bytes(files.items, files.count)};
}

static bool is_in(const tarn_planned_file *file, int64_t first, int64_t last)
{
    return file->added_version <= last &&
           (file->removed_version == 0 || file->removed_version > first);
}

tarn_status tarn_files_during(tarn_arena *arena, tarn_files files, int64_t first, int64_t last,
                              tarn_files *out, tarn_error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < files.count; i++)
        count += is_in(files.items[i], first, last);
    *out = (tarn_files){TARN_ARENA_NEW(arena, tarn_planned_file *, count), 0};
    if (!out->items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < files.count; i++) {
        if (is_in(files.items[i], first, last))
            out->items[out->count++] = files.items[i];
    }
    return TARN_OK;
}

/* For places in a list. A file that a rollback brings back is the same, with another membership. */
static int by_identity(const void *left, const void *right)
{
    const tarn_planned_file *a = **(tarn_planned_file * *const *)left;
    const tarn_planned_file *b = **(tarn_planned_file * *const *)right;

    return a->location != b->location ? COMPARE(a->location, b->location) : strcmp(a->key, b->key);
}

tarn_status tarn_files_cancel(tarn_arena *arena, tarn_files *before, tarn_files *after,
                              tarn_error *err)
{
    tarn_planned_file ***places = TARN_ARENA_NEW(arena, tarn_planned_file **, after->count);
    tarn_files gone = {TARN_ARENA_NEW(arena, tarn_planned_file *, before->count), 0};
    tarn_files come = {TARN_ARENA_NEW(arena, tarn_planned_file *, after->count), 0};
    size_t passed = 0;

    if (!places || !gone.items || !come.items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < after->count; i++)
        places[i] = &after->items[i];
    qsort(places, after->count, sizeof *places, by_identity);
    for (tarn_planned_file **file = before->items; file < before->items + before->count; file++) {
        tarn_planned_file ***twin =
            bsearch(&file, places, after->count, sizeof *places, by_identity);
        if (!twin || *twin < after->items + passed) {
            gone.items[gone.count++] = *file;
            continue;
        }
        while (after->items + passed < *twin)
            come.items[come.count++] = after->items[passed++];
        passed++;
    }
    while (passed < after->count)
        come.items[come.count++] = after->items[passed++];
    *before = gone;
    *after = come;
    return TARN_OK;
}

static int by_version(const void *left, const void *right)
{
    const tarn_event *a = left;
    const tarn_event *b = right;

    return a->version != b->version ? COMPARE(a->version, b->version)
                                    : tarn_plan_compare_files(a->file, b->file);
}

tarn_status tarn_events_list(tarn_arena *arena, tarn_files files, int64_t since, int64_t until,
                             tarn_events *out, tarn_error *err)
{
    tarn_event *events = TARN_ARENA_NEW(arena, tarn_event, 2 * files.count);
    size_t count = 0;

    if (!events)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < files.count; i++) {
        tarn_planned_file *file = files.items[i];
        int64_t added = file->added_version;
        int64_t removed = file->removed_version;
        if (added > since && added <= until && !file->added_by_compaction)
            events[count++] = (tarn_event){added, file, false};
        if (removed > TARN_MAX(since, 0) && removed <= until && !file->removed_by_compaction)
            events[count++] = (tarn_event){removed, file, true};
    }
    qsort(events, count, sizeof *events, by_version);
    *out = (tarn_events){events, count};
    return TARN_OK;
}

static tarn_events take(tarn_events *events, bool one_bucket)
{
    const tarn_event *first = events->items;
    size_t count = 1;

    while (count < events->count && first[count].version == first->version &&
           (!one_bucket || tarn_plan_compare_groups(first[count].file, first->file) == 0))
        count++;
    *events = (tarn_events){first + count, events->count - count};
    return (tarn_events){first, count};
}

tarn_events tarn_events_take_version(tarn_events *events)
{
    return take(events, false);
}

tarn_events tarn_events_take_bucket(tarn_events *events)
{
    return take(events, true);
}

tarn_status tarn_events_files(tarn_arena *arena, tarn_events events, bool removals, tarn_files *out,
                              tarn_error *err)
{
    *out = (tarn_files){TARN_ARENA_NEW(arena, tarn_planned_file *, events.count), 0};
    if (!out->items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < events.count; i++) {
        if (events.items[i].is_removal == removals)
            out->items[out->count++] = events.items[i].file;
    }
    return TARN_OK;
}

bool tarn_events_stack(tarn_events events, tarn_files bucket)
{
    const tarn_event *lowest = events.items;

    if (tarn_event_is_blind(lowest))
        return true;
    for (size_t i = 0; i < events.count; i++) {
        if (events.items[i].is_removal)
            return false;
    }
    for (size_t i = bucket.count; i-- > 0 && bucket.items[i] != lowest->file;) {
        if (is_in(bucket.items[i], lowest->version - 1, lowest->version - 1))
            return false;
    }
    return true;
}
