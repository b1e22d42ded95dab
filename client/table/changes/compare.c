#include "client/table/changes/compare.h"

#include "client/arrow/select.h"
#include "client/table/changes/entries.h"
#include "client/table/changes/lookup.h"

#include <stdlib.h>

enum {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

typedef struct {
    tarn_stream stream;
    tarn_reading reading; /* for each side */
    int64_t version;
    tarn_arena arena;
    tarn_files files[SIDE_COUNT];
    tarn_lookup sides[SIDE_COUNT];
    /* Unless everything is compared: the keys of the files that differ, a probe at a time. */
    tarn_query only_keys;
    tarn_lookup candidates;
    tarn_arena probing;
} comparison;

static tarn_status load_probe(comparison *self, tarn_probe *probe, tarn_error *err)
{
    tarn_lookup *candidates = &self->candidates;

    while (candidates->rows && probe->bytes < self->reading.lane_bytes / 2) {
        TARN_TRY(tarn_probe_add(probe, tarn_column_retain(candidates->rows), err));
        candidates->at = candidates->rows->length;
        TARN_TRY(tarn_lookup_fill(candidates, err));
    }
    return tarn_probe_seal(probe, &self->only_keys.table->stored, err);
}

/* Both sides have ended. */
static tarn_status look_up_more(comparison *self, tarn_error *err)
{
    tarn_reading reading = self->reading;
    tarn_probe probe = {0};
    tarn_status status = TARN_OK;

    tarn_arena_free(&self->probing);
    TARN_TRY_DONE(load_probe(self, &probe, err));
    TARN_TRY_DONE(
        tarn_probe_query(&self->probing, &probe, reading.plan->changelog, &reading.query, err));
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        tarn_files files = self->files[side];
        TARN_TRY_DONE(tarn_probe_choose(&self->probing, &probe, false, &files, err));
        TARN_TRY_DONE(tarn_lookup_open(&self->sides[side], &reading, files, err));
    }
done:
    tarn_probe_clear(&probe);
    return status;
}

static size_t rows_left(const tarn_lookup *side)
{
    return side->rows ? side->rows->length - side->at : 0;
}

/* Below 0 if the next key is only before, and above 0 if it is only after. */
static int compare_next(const tarn_lookup *before, const tarn_lookup *after)
{
    uint64_t rooms[2];

    if (!before->rows || !after->rows)
        return before->rows ? -1 : 1;
    return tarn_bytes_compare(tarn_keys_bytes(before->keys, before->at, &rooms[0]),
                              tarn_keys_bytes(after->keys, after->at, &rooms[1]));
}

/* Goes on until one side needs more rows. */
static tarn_status compare_rows(comparison *self, tarn_batch **out, tarn_error *err)
{
    tarn_lookup *before = &self->sides[BEFORE];
    tarn_lookup *after = &self->sides[AFTER];
    tarn_row_pair *pairs = malloc((rows_left(before) + rows_left(after) + 1) * sizeof *pairs);
    size_t count = 0;

    if (!pairs)
        return tarn_fail_no_memory(err);
    while ((!before->rows || rows_left(before) > 0) && (!after->rows || rows_left(after) > 0)) {
        int order = compare_next(before, after);
        pairs[count++] =
            (tarn_row_pair){order <= 0 ? (uint32_t)before->at++ : TARN_NULL_ROW,
                            order >= 0 ? (uint32_t)after->at++ : TARN_NULL_ROW, self->version};
    }
    tarn_status status = tarn_entries_of_pairs(self->reading.plan->changelog, before->rows,
                                               after->rows, pairs, count, out, err);
    free(pairs);
    return status;
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    comparison *self = (comparison *)stream;

    for (*out = NULL; !*out;) {
        TARN_TRY(tarn_lookup_fill(&self->sides[BEFORE], err));
        TARN_TRY(tarn_lookup_fill(&self->sides[AFTER], err));
        if (self->sides[BEFORE].rows || self->sides[AFTER].rows)
            TARN_TRY(compare_rows(self, out, err));
        else if (self->candidates.rows)
            TARN_TRY(look_up_more(self, err));
        else
            break;
    }
    return TARN_OK;
}

static void close_comparison(tarn_stream *stream)
{
    comparison *self = (comparison *)stream;

    tarn_lookup_close(&self->sides[BEFORE]);
    tarn_lookup_close(&self->sides[AFTER]);
    tarn_lookup_close(&self->candidates);
    tarn_arena_free(&self->probing);
    tarn_arena_free(&self->arena);
    free(self);
}

/* A partial merge keeps the keys of deletes too. */
static tarn_status list_candidates(comparison *self, tarn_files gone, tarn_files come,
                                   tarn_error *err)
{
    tarn_reading reading = self->reading;
    tarn_query *query = &self->only_keys;
    tarn_files own = {TARN_ARENA_NEW(&self->arena, tarn_planned_file *, gone.count + come.count),
                      gone.count + come.count};

    *query = *reading.query;
    query->projected = query->needed = TARN_ARENA_NEW(&self->arena, bool, query->table->stored.op);
    if (!own.items || !query->needed)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < own.count; i++)
        own.items[i] = i < gone.count ? gone.items[i] : come.items[i - gone.count];
    reading.query = query;
    reading.is_partial = true;
    reading.lane_bytes /= 2;
    TARN_TRY(tarn_lookup_open(&self->candidates, &reading, own, err));
    return tarn_lookup_fill(&self->candidates, err);
}

static uint64_t rows_of(tarn_files a, tarn_files b)
{
    return tarn_files_rows(a.items, a.count) + tarn_files_rows(b.items, b.count);
}

static tarn_status start(comparison *self, tarn_files bucket, tarn_error *err)
{
    tarn_files *files = self->files;
    int64_t version = self->version;

    TARN_TRY(
        tarn_files_during(&self->arena, bucket, version - 1, version - 1, &files[BEFORE], err));
    TARN_TRY(tarn_files_during(&self->arena, bucket, version, version, &files[AFTER], err));

    tarn_files gone = files[BEFORE];
    tarn_files come = files[AFTER];
    TARN_TRY(tarn_files_cancel(&self->arena, &gone, &come, err));
    if (tarn_lookup_pays(rows_of(gone, come), rows_of(files[BEFORE], files[AFTER]) / 2) ||
        gone.count + come.count == 0)
        return list_candidates(self, gone, come, err);
    TARN_TRY(tarn_lookup_open(&self->sides[BEFORE], &self->reading, files[BEFORE], err));
    return tarn_lookup_open(&self->sides[AFTER], &self->reading, files[AFTER], err);
}

tarn_status tarn_compare_open(const tarn_reading *reading, tarn_files bucket, int64_t version,
                              tarn_stream **out, tarn_error *err)
{
    comparison *self = calloc(1, sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    self->stream =
        (tarn_stream){&reading->plan->changelog->of_view.schema, next_batch, close_comparison};
    self->reading = tarn_changelog_reading(reading, reading->lane_bytes / 3);
    /* Three merges are open at once, and share the lane's descriptors. */
    self->reading.lanes *= 3;
    self->version = version;
    return tarn_stream_yield(&self->stream, start(self, bucket, err), out);
}
