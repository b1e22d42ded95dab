/*
 * One rule bounds both costs: files are merged only if together they are several times as large as
 * the largest of them. So a byte is rewritten once for each such factor between a delta and the
 * table, and the files that stay apart must differ in size by factors too, so they are few.
 */
#include "client/maintain/tiers.h"

#include "client/table/scan/pieces.h"

#include <stdlib.h>

#define MAX_GROWTH 6.0
#define MIN_GROWTH 1.5
/* All is merged once the newer files amount to one part in so many of the oldest. */
#define MAJOR_PARTS 4
#define MAX_EAGERNESS 4.0
#define NEWEST_RUNS 8
/* In a quiet partition, files below this size count as equal. */
#define TINY_BYTES (32 * TARN_KIB)
/* Against the limit, opening a file is as much work as reading so many bytes. */
#define OPENING_BYTES (16 * TARN_KIB)
/* Any input of a packing may be one that an update rewrites, so it stakes this part at most. */
#define STAKE_PARTS 4

/* Files that are taken together or not at all. */
typedef struct {
    size_t first;
    size_t count;
    uint64_t bytes;
    /* Of this run and those before it. */
    uint64_t bytes_through;
    uint64_t rows_through;
    size_t files_through;
    size_t reach; /* the first of the adjacent earlier runs that are no larger */
} run;

/* Runs [first, end). */
typedef struct {
    size_t first;
    size_t end;
} window;

typedef struct {
    const tarn_tier_rules *rules;
    tarn_planned_file *const *files;
    size_t file_count;
    run *runs; /* from index 1; the first is empty, for the totals */
    size_t run_end;
    double eagerness;
    window best;
    double best_merit;
    double refused_merit; /* of the best that was past the limit */
} choice;

static void add_run(choice *self, size_t first, size_t count)
{
    uint64_t bytes = tarn_files_bytes(self->files + first, count);

    self->runs[self->run_end++] = (run){
        .first = first,
        .count = count,
        .bytes = self->rules->advice->quiet ? TARN_MAX(bytes, TINY_BYTES) : TARN_MAX(bytes, 1),
    };
}

static void total_runs(choice *self)
{
    for (run *at = self->runs + 1; at < self->runs + self->run_end; at++) {
        at->bytes_through = at[-1].bytes_through + at->bytes;
        at->rows_through =
            at[-1].rows_through + tarn_files_rows(self->files + at->first, at->count);
        at->files_through = at[-1].files_through + at->count;
    }
}

static uint64_t bytes_in(const choice *self, window runs)
{
    return self->runs[runs.end - 1].bytes_through - self->runs[runs.first - 1].bytes_through;
}

static void consider(choice *self, window runs, double merit)
{
    size_t files =
        self->runs[runs.end - 1].files_through - self->runs[runs.first - 1].files_through;

    if (!self->rules->is_major &&
        bytes_in(self, runs) + files * OPENING_BYTES > self->rules->limit_bytes) {
        self->refused_merit = TARN_MAX(self->refused_merit, merit);
    } else if (merit > self->best_merit) {
        self->best = runs;
        self->best_merit = merit;
    }
}

/*
 * 0 if it is not worth merging. Of the windows that grow enough, the longest is best. Deltas of
 * uneven sizes may have none, so a long window that grows half as much is second best.
 */
static double merit_of(const choice *self, window runs, uint64_t largest_bytes)
{
    const tarn_tier_rules *rules = self->rules;
    double wanted =
        rules->advice->quiet ? MIN_GROWTH : TARN_MIN(0.6 * (double)rules->deltas, MAX_GROWTH);
    double growth = (double)bytes_in(self, runs) / (double)largest_bytes;
    size_t length = runs.end - runs.first;

    if (growth < MIN_GROWTH)
        return 0;
    if (growth * TARN_MIN(self->eagerness, 2) >= wanted ||
        (!rules->is_keyed && bytes_in(self, runs) >= rules->target_bytes))
        return (double)length;
    return length >= rules->deltas && growth >= wanted / 2 ? growth / wanted : 0;
}

/* The outputs of one compaction, or of one write, share no key and act as one file. */
static bool continues_run(const tarn_planned_file *before, const tarn_planned_file *file)
{
    return before->position == file->position ||
           (before->added_version == file->added_version && tarn_file_precedes(before, file));
}

static uint64_t rows_in(const choice *self, window runs)
{
    return self->runs[runs.end - 1].rows_through - self->runs[runs.first - 1].rows_through;
}

static double row_bytes_in(const choice *self, window runs)
{
    return (double)bytes_in(self, runs) / (double)TARN_MAX(rows_in(self, runs), 1);
}

/*
 * A tiny delta is mostly footer, so merging its rows writes several times less than its writer did.
 * For the same share of the writes, a bucket of those can be merged that much more eagerly.
 */
static double find_eagerness(const choice *self)
{
    if (self->run_end < 2 + NEWEST_RUNS || self->rules->advice->quiet)
        return 1;

    double overhead = row_bytes_in(self, (window){self->run_end - NEWEST_RUNS, self->run_end}) /
                      row_bytes_in(self, (window){1, 2});
    return TARN_MIN(TARN_MAX(overhead, 1), MAX_EAGERNESS);
}

/* Rows count as well as bytes, since a delete is much smaller than the row that it frees. */
static bool is_major_due(const choice *self)
{
    const window oldest = {1, 2};
    const window newer = {2, self->run_end};

    return self->run_end > 2 && self->runs[1].first == 0 &&
           (bytes_in(self, newer) * MAJOR_PARTS >= bytes_in(self, oldest) ||
            (double)rows_in(self, newer) * MAJOR_PARTS * self->eagerness >=
                (double)rows_in(self, oldest));
}

/* Tries each run as the largest of the widest window around it, in linear time. */
static void choose_adjacent(choice *self, int64_t from_position, int64_t end_position)
{
    tarn_planned_file *const *files = self->files;
    run *runs = self->runs;

    self->run_end = 1;
    for (size_t first = 0, end = 0; first < self->file_count; first = end) {
        while (++end < self->file_count && continues_run(files[end - 1], files[end]) &&
               files[end]->position < end_position && files[first]->position >= from_position)
            continue;
        if (files[first]->position >= from_position && files[first]->position < end_position)
            add_run(self, first, end - first);
    }
    total_runs(self);
    self->eagerness = find_eagerness(self);
    if (is_major_due(self))
        consider(self, (window){1, self->run_end}, (double)self->run_end);
    for (size_t end = 1; end <= self->run_end; end++) {
        size_t reach = end;
        while (reach > 1 && (end == self->run_end || runs[reach - 1].bytes <= runs[end].bytes)) {
            window closed = {runs[reach - 1].reach, end};
            consider(self, closed, merit_of(self, closed, runs[reach - 1].bytes));
            reach = closed.first;
        }
        runs[end].reach = reach;
    }
}

static int by_size(const void *a, const void *b)
{
    const run *left = a;
    const run *right = b;

    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? -1 : 1;
    return (left->first > right->first) - (left->first < right->first);
}

/* Any files can be packed together, so it takes the smallest. Adopted ones stay where they are. */
static void choose_smallest(choice *self, int64_t from_position, int64_t end_position,
                            uint64_t most_bytes)
{
    self->run_end = 1;
    for (size_t i = 0; i < self->file_count; i++) {
        const tarn_planned_file *file = self->files[i];
        if (file->position >= from_position && file->position < end_position &&
            (uint64_t)file->size < self->rules->target_bytes / 2 && file->fingerprint.len == 0)
            add_run(self, i, 1);
    }
    qsort(self->runs + 1, self->run_end - 1, sizeof(run), by_size);
    total_runs(self);
    for (window runs = {1, 2}; runs.end <= self->run_end; runs.end++) {
        if (bytes_in(self, runs) <= most_bytes)
            consider(self, runs, merit_of(self, runs, self->runs[runs.end - 1].bytes));
    }
}

static bool has_chosen(const choice *self)
{
    return self->best_merit > 0;
}

/*
 * An update that is running read the last one's version, or a later. It will undo a merge of
 * anything above that (R8), so what lies beneath comes first, and no merge takes from both.
 */
static void choose_keyed(choice *self, int64_t from, int64_t end)
{
    const Tarn__V1__CompactionAdvice *advice = self->rules->advice;
    int64_t ceiling = advice->quiet ? 0 : advice->after_update_position;

    choose_adjacent(self, from, TARN_MIN(ceiling, end));
    if (!has_chosen(self) && (self->refused_merit == 0 || advice->fence_position != 0))
        choose_adjacent(self, TARN_MAX(ceiling, from), end);
}

/*
 * An update undoes a packing of any file that it rewrites (R8). The safest files are those that the
 * last one saw and left alone, and then those that a running one may not have seen.
 */
static void choose_unkeyed(choice *self, int64_t from, int64_t end)
{
    const Tarn__V1__CompactionAdvice *advice = self->rules->advice;

    if (advice->update_position != 0 && !advice->quiet) {
        int64_t untouched_end = TARN_MIN(advice->update_position, end);
        choose_smallest(self, from, untouched_end,
                        tarn_files_bytes(self->files, self->file_count) / STAKE_PARTS);
        if (!has_chosen(self))
            choose_smallest(self, from, untouched_end, UINT64_MAX);
        if (!has_chosen(self))
            choose_smallest(self, TARN_MAX(advice->after_update_position, from), end, UINT64_MAX);
    }
    if (!has_chosen(self))
        choose_smallest(self, from, end, UINT64_MAX);
}

tarn_status tarn_tiers_choose(const tarn_tier_rules *rules, tarn_planned_file *const *files,
                              size_t count, bool *chosen, bool *needs_major, tarn_error *err)
{
    int64_t fence = rules->advice->fence_position;
    choice self = {.rules = rules,
                   .eagerness = 1,
                   .files = files,
                   .file_count = count,
                   .runs = calloc(count + 2, sizeof(run))};

    if (!self.runs)
        return tarn_fail_no_memory(err);
    (rules->is_keyed ? choose_keyed : choose_unkeyed)(&self, rules->is_major ? 0 : fence,
                                                      rules->is_major ? fence : INT64_MAX);
    for (size_t i = self.best.first; i < self.best.end; i++)
        memset(chosen + self.runs[i].first, true, self.runs[i].count);
    if (self.refused_merit > self.best_merit)
        *needs_major = true;
    free(self.runs);
    return TARN_OK;
}
