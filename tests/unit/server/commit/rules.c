#include "server/commit/rules.h"

#include "tests/support/test.h"

/* A table of one bucket, built a version at a time. Files are named by the versions that add them.
 */
typedef struct {
    tarn_member members[16];
    tarn_landed landed[16]; /* by version */
    tarn_table_facts facts;
    tarn_verdict verdict;
} table;

static const tarn_member OUTPUT = {.place.partition = {(const uint8_t *)"m", 1}};
static tarn_partition_range everything;
static tarn_partition_range from_x = {.lower = {(const uint8_t *)"x", 1}};
static tarn_arena arena;

#define ID(version) ((version)*TARN_VERSION_SPAN)

static void land(table *self, tarn_change_kind kind, int64_t position)
{
    int64_t version = ++self->facts.version;

    self->landed[version] = (tarn_landed){kind, {1, &everything}, "the-winner", "op", "someone"};
    if (position != TARN_NO_POSITION)
        self->members[self->facts.member_count++] = (tarn_member){.place = OUTPUT.place,
                                                                  .id = ID(version),
                                                                  .position = position,
                                                                  .added_version = version};
}

static table written(bool keyed, int64_t versions)
{
    table self = {.facts.keyed = keyed};

    for (int64_t version = 1; version <= versions; version++)
        land(&self, TARN_CHANGE_BLIND, ID(version));
    return self;
}

/* `inputs` are digits, in merge order. */
static void compact(table *self, const char *inputs, bool has_output)
{
    int64_t position = 0;

    for (; *inputs; inputs++) {
        for (size_t i = 0; i < self->facts.member_count; i++) {
            if (self->members[i].added_version == *inputs - '0') {
                self->members[i].removed_version = self->facts.version + 1;
                position = self->members[i].position;
            }
        }
    }
    land(self, TARN_CHANGE_COMPACTION, has_output ? position : TARN_NO_POSITION);
}

static tarn_status decide(table *self, tarn_intent intent, tarn_error *err)
{
    self->facts.members = self->members;
    self->facts.landed = &self->landed[intent.read_version + 1];
    self->facts.landed_count = (size_t)(self->facts.version - intent.read_version);
    intent.outputs = &OUTPUT;
    return tarn_rules_decide(&arena, &intent, &self->facts, &self->verdict, err);
}

static tarn_intent update(int64_t read_version, size_t outputs, const int64_t *removed)
{
    return (tarn_intent){.kind = TARN_CHANGE_UPDATE,
                         .output_count = outputs,
                         .read_version = read_version,
                         .scope = {1, &everything},
                         .removed_count = removed ? 1 : 0,
                         .removed_ids = removed};
}

static bool lands(table *self, int64_t first, int64_t second, bool dropped_deletes)
{
    const int64_t inputs[] = {ID(first), ID(second)};
    const tarn_bucket_compaction compaction = {OUTPUT.place, 2, inputs, dropped_deletes};
    const tarn_intent intent = {.kind = TARN_CHANGE_COMPACTION,
                                .output_count = 1,
                                .compaction_count = 1,
                                .compactions = &compaction};

    OK(decide(self, intent, &err));
    ck_assert_uint_eq(self->verdict.removed.count, self->verdict.takes_version ? 2 : 0);
    ck_assert_int_eq(self->verdict.positions[0],
                     self->verdict.takes_version ? ID(second) : TARN_NO_POSITION);
    return self->verdict.takes_version;
}

static const char *digits(tarn_member_list list)
{
    char *text = tarn_arena_alloc(&arena, list.count + 1);

    for (size_t i = 0; i < list.count; i++)
        text[i] = (char)('0' + list.items[i]->added_version);
    return text;
}

static void expect(table *self, tarn_intent intent, const char *removed, const char *restored)
{
    OK(decide(self, intent, &err));
    ck_assert_str_eq(digits(self->verdict.removed), removed);
    ck_assert_str_eq(digits(self->verdict.restored), restored);
}

TEST(a_blind_change_goes_on_top_unless_it_is_empty)
{
    table self = written(true, 3);

    expect(&self, (tarn_intent){.output_count = 1}, "", "");
    ck_assert(self.verdict.takes_version && self.verdict.positions[0] == ID(4));
    expect(&self, (tarn_intent){0}, "", "");
    ck_assert(!self.verdict.takes_version);
}

TEST(a_compaction_needs_live_inputs_and_with_a_key_a_whole_run)
{
    table keyed = written(true, 4);
    table plain = written(false, 4);

    ck_assert(lands(&keyed, 1, 2, true) && lands(&keyed, 2, 3, false) && lands(&plain, 1, 3, true));
    ck_assert(!lands(&keyed, 1, 3, false) && !lands(&keyed, 2, 3, true));
    keyed.members[2].position = ID(2);
    ck_assert(!lands(&keyed, 1, 2, false));
    compact(&plain, "23", true);
    ck_assert(!lands(&plain, 1, 2, false) && !lands(&plain, 1, 9, false));
}

TEST(an_update_goes_beneath_later_writes_unless_it_is_strict)
{
    table self = written(true, 3);
    tarn_intent intent = update(1, 1, &(int64_t){ID(1)});

    expect(&self, intent, "1", "");
    ck_assert(self.verdict.positions[0] > ID(1) && self.verdict.positions[0] < ID(2));
    ck_assert_int_eq(self.verdict.kept_commits, 2);
    intent.strict = true;
    FAILS(decide(&self, intent, &err), TARN_CONFLICT,
          "version 2 (op by someone, commit the-winner");
}

TEST(an_update_loses_to_one_that_overlaps_and_to_expiry)
{
    table self = written(false, 1);

    land(&self, TARN_CHANGE_UPDATE, TARN_NO_POSITION);
    FAILS(decide(&self, update(1, 0, NULL), &err), TARN_CONFLICT, "the-winner");
    self.landed[2].scope.ranges = &(tarn_partition_range){.upper = from_x.lower};
    tarn_intent elsewhere = update(1, 0, NULL);
    elsewhere.scope.ranges = &from_x;
    expect(&self, elsewhere, "", "");
    self.facts.oldest_version = 2;
    FAILS(decide(&self, elsewhere, &err), TARN_CONFLICT, "expired");
}

TEST(an_update_stays_within_its_scope_and_what_it_read)
{
    table self = written(true, 2);
    tarn_intent writes = update(1, 1, NULL);
    tarn_intent removes = update(1, 0, &(int64_t){ID(1)});

    writes.scope.ranges = removes.scope.ranges = &from_x;
    FAILS(decide(&self, writes, &err), TARN_INVALID, "outside the update's scope");
    FAILS(decide(&self, removes, &err), TARN_INVALID, "outside the update's scope");
    FAILS(decide(&self, update(1, 0, &(int64_t){ID(2)}), &err), TARN_INVALID, "not in version 1");
    FAILS(decide(&self, update(3, 0, NULL), &err), TARN_INVALID, "the latest is 2");
}

TEST(an_update_undoes_what_consumed_its_files_and_what_consumed_that)
{
    table self = written(false, 4);

    compact(&self, "12", true);
    compact(&self, "34", true);
    compact(&self, "56", true);
    expect(&self, update(2, 1, &(int64_t){ID(1)}), "7", "26");
    expect(&self, update(2, 1, NULL), "", "");
}

TEST(with_a_key_an_update_also_undoes_what_sits_above_its_outputs)
{
    table self = written(true, 4);

    compact(&self, "12", true);
    compact(&self, "34", true);
    expect(&self, update(3, 1, NULL), "6", "34");
    expect(&self, update(3, 0, NULL), "", "");
    expect(&self, update(4, 1, NULL), "", "");
}

TEST(undoing_a_compaction_that_left_nothing_undoes_those_after_it)
{
    table self = written(true, 4);

    compact(&self, "12", false);
    compact(&self, "34", true);
    expect(&self, update(2, 0, &(int64_t){ID(2)}), "6", "134");
}
