#include "client/maintain/tiers.h"

#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

#define MAX_FILES 4096
#define SPAN 10000000
#define MB 1000000

/* One bucket, oldest first. */
typedef struct {
    tarn_planned_file storage[MAX_FILES];
    tarn_planned_file *files[MAX_FILES];
    bool chosen[MAX_FILES];
    size_t count;
    int64_t version;
    Tarn__V1__CompactionAdvice advice;
    tarn_tier_rules rules;
    bool needs_major;
} bucket;

static void add_file(bucket *self, int64_t size, int64_t rows)
{
    REQUIRE(self->count < MAX_FILES, "files pile up");
    self->version++;
    self->storage[self->count] = (tarn_planned_file){.size = size,
                                                     .rows = rows,
                                                     .added_version = self->version,
                                                     .position = self->version * SPAN};
    self->files[self->count] = &self->storage[self->count];
    self->count++;
}

/* Files of those sizes in megabytes, written by versions 1, 2 and so on. */
static bucket *bucket_of(bool is_keyed, const char *sizes)
{
    static bucket self;

    self = (bucket){.rules = {.is_keyed = is_keyed,
                              .target_bytes = 256 * MB,
                              .deltas = 10,
                              .limit_bytes = UINT64_MAX,
                              .advice = &self.advice}};
    for (char *end = NULL; *sizes; sizes = end) {
        int64_t size = (int64_t)(strtod(sizes, &end) * MB);
        add_file(&self, size, size);
    }
    return &self;
}

static void choose(bucket *self)
{
    memset(self->chosen, false, self->count);
    self->needs_major = false;
    OK(tarn_tiers_choose(&self->rules, self->files, self->count, self->chosen, &self->needs_major,
                         &err));
}

/* An x for each file that is chosen, and a ! if a major compaction is wanted. */
static const char *choice(bucket *self)
{
    static char text[MAX_FILES + 2];

    choose(self);
    for (size_t i = 0; i < self->count; i++)
        text[i] = self->chosen[i] ? 'x' : '.';
    memcpy(text + self->count, self->needs_major ? "!" : "\0", 2);
    return text;
}

TEST(a_keyed_bucket_merges_adjacent_files_of_like_size)
{
    ck_assert_str_eq(choice(bucket_of(true, "900 20 1 1 1 1 1 1")), "..xxxxxx");
    ck_assert_str_eq(choice(bucket_of(true, "900 20 1 1 1 1 1")), ".......");
    ck_assert_str_eq(choice(bucket_of(true, "900 1 1 1 20 1 1 1")), "........");
    ck_assert_str_eq(choice(bucket_of(true, "900 1 1 1 1 1 1 20 1")), ".xxxxxx..");
    ck_assert_str_eq(choice(bucket_of(true, "900 6 6 6 6 6 1 1 1 1 1 1")), ".xxxxxxxxxxx");
    ck_assert_str_eq(choice(bucket_of(true, "900 1 2 1 5 1 3 1 1 2 1")), ".xxxxxxxxxx");
    ck_assert_str_eq(choice(bucket_of(true, "900")), ".");
}

TEST(all_is_merged_once_the_deltas_are_a_good_part_of_the_bytes_or_the_rows)
{
    bucket *deleted = bucket_of(true, "90 1");

    deleted->files[1]->rows = 45 * MB;
    ck_assert_str_eq(choice(deleted), "xx");
    ck_assert_str_eq(choice(bucket_of(true, "90 9 1")), "...");
    ck_assert_str_eq(choice(bucket_of(true, "90 22 1")), "xxx");
}

TEST(all_is_merged_sooner_when_the_deltas_are_mostly_footer)
{
    bucket *self = bucket_of(true, "90 9");

    for (int i = 0; i < 8; i++)
        add_file(self, 3000, 3000);
    ck_assert_str_eq(choice(self), "..xxxxxxxx");
    for (size_t i = 2; i < self->count; i++)
        self->files[i]->rows = 1000;
    ck_assert_str_eq(choice(self), "xxxxxxxxxx");
}

TEST(the_outputs_of_one_compaction_count_as_one_file)
{
    bucket *self = bucket_of(true, "50 50 50 50 50 50 50 1");

    for (size_t i = 0; i < 7; i++)
        self->files[i]->position = SPAN;
    ck_assert_str_eq(choice(self), "........");
    self->files[7]->size = 200 * MB;
    ck_assert_str_eq(choice(self), "xxxxxxxx");
}

TEST(what_is_past_the_limit_goes_to_a_major_compaction_below_a_fence)
{
    bucket *self = bucket_of(true, "90 40 1 1 1 1 1 1");

    self->rules.limit_bytes = 32 * MB;
    ck_assert_str_eq(choice(self), "..xxxxxx!");
    self->advice.fence_position = 4 * SPAN;
    ck_assert_str_eq(choice(self), "........");
    self->rules.is_major = true;
    ck_assert_str_eq(choice(self), "xxx.....");
}

TEST(small_files_are_packed_wherever_they_lie_and_others_are_left_alone)
{
    ck_assert_str_eq(choice(bucket_of(false, "1 200 1 1 50 1 1 128 1")), "x.xx.xx.x");
    ck_assert_str_eq(choice(bucket_of(false, "100 300 100 100")), "x.xx");
    ck_assert_str_eq(choice(bucket_of(false, "100 100")), "..");

    bucket *adopted = bucket_of(false, "1 1 1 1 1 1 1");
    adopted->files[0]->fingerprint.len = 8;
    ck_assert_str_eq(choice(adopted), ".xxxxxx");
}

TEST_EACH(a_quiet_bucket_is_tidied_without_rewriting_much_for_little, 2)
{
    bucket *self = bucket_of(_i, "100 0.02 0.001");

    ck_assert_str_eq(choice(self), "...");
    self->advice.quiet = true;
    ck_assert_str_eq(choice(self), ".xx");
    self->files[1]->size = 5 * MB;
    ck_assert_str_eq(choice(self), "...");
}

TEST(under_updates_a_keyed_bucket_first_merges_what_they_cannot_undo)
{
    bucket *self = bucket_of(true, "900 1 1 1 1 1 1 1 1 1 1 1 1 1");

    self->advice.after_update_position = 8 * SPAN;
    ck_assert_str_eq(choice(self), ".xxxxxx.......");
    self->advice.after_update_position = 4 * SPAN;
    ck_assert_str_eq(choice(self), "...xxxxxxxxxxx");
}

TEST(under_updates_a_packing_first_takes_some_files_that_the_last_one_left_alone)
{
    bucket *self = bucket_of(false, "1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1");

    self->advice.update_position = 23 * SPAN;
    self->advice.after_update_position = 24 * SPAN;
    ck_assert_str_eq(choice(self), "xxxxxx..................");
    self->advice.update_position = 2 * SPAN;
    self->advice.after_update_position = 18 * SPAN;
    ck_assert_str_eq(choice(self), ".................xxxxxxx");
}

typedef struct {
    const char *name;
    bool is_keyed;
    double keys;  /* that upserts draw from; 0: each row is new */
    int64_t base; /* rows to begin with */
    int spread;   /* the sizes of deltas differ by up to this many doublings */
    double most_amplification;
    size_t most_files;
} workload;

static const workload WORKLOADS[] = {
    {"upserts", true, 3e5, 300000, 0, 8, 15},
    {"uneven upserts", true, 1e7, 10000000, 8, 9, 50},
    {"upserts of a few keys", true, 1000, 1000, 0, 4, 12},
    {"inserts", true, 0, 0, 0, 8, 25},
    {"appends", false, 0, 0, 0, 8, 45},
    {"uneven appends", false, 0, 0, 8, 8, 50},
};

#define ROW_BYTES 50
#define FOOTER_BYTES 2000

static int64_t bytes_of(int64_t rows)
{
    return FOOTER_BYTES + rows * ROW_BYTES;
}

/* Replaces the chosen files with one, in the last one's place. Returns the bytes written. */
static int64_t merge_chosen(bucket *self, const workload *work)
{
    double rows = 0;
    double unseen = 1; /* the share of the keys that no input has */
    size_t kept = 0;
    size_t last = SIZE_MAX;

    for (size_t i = 0; i < self->count; i++) {
        if (!self->chosen[i])
            continue;
        REQUIRE(!work->is_keyed || last == SIZE_MAX || last == i - 1, "inputs are not adjacent");
        last = i;
        rows += (double)self->storage[i].rows;
        unseen *= work->keys > 0 ? 1 - (double)self->storage[i].rows / work->keys : 0;
    }
    if (last == SIZE_MAX)
        return 0;

    tarn_planned_file *output = &self->storage[last];
    output->rows = llround(work->keys > 0 ? work->keys * (1 - unseen) : rows);
    int64_t written = output->size = bytes_of(output->rows);
    /* A packed file of full size is never looked at again. */
    self->chosen[last] = !work->is_keyed && (uint64_t)written >= self->rules.target_bytes / 2;
    for (size_t i = 0; i < self->count; i++) {
        if (!self->chosen[i])
            self->storage[kept++] = self->storage[i];
    }
    self->count = kept;
    return written;
}

TEST_EACH(files_and_rewriting_stay_bounded_over_a_million_commits, TARN_COUNT(WORKLOADS))
{
    const workload *work = &WORKLOADS[_i];
    bucket *self = bucket_of(work->is_keyed, "");
    uint64_t seed = test_seed(_i);
    int64_t ingested = 0;
    int64_t rewritten = 0;
    size_t most_files = 0;

    if (work->base > 0)
        add_file(self, bytes_of(work->base), work->base);
    for (int commit = 1; commit <= 1000000; commit++) {
        int64_t rows = (20 + (int64_t)test_below(&seed, 10))
                       << test_below(&seed, (size_t)work->spread + 1);
        add_file(self, bytes_of(rows), rows);
        ingested += bytes_of(rows);
        if (commit % 10 != 0)
            continue;
        choose(self);
        rewritten += merge_chosen(self, work);
        most_files = TARN_MAX(most_files, self->count);
    }

    double amplification = 1 + (double)rewritten / (double)ingested;
    ck_assert_msg(amplification < work->most_amplification && most_files <= work->most_files,
                  "%s: each byte was written %.1f times, and %zu files were left", work->name,
                  amplification, most_files);
}
