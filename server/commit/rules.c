#include "server/commit/rules.h"

#include <inttypes.h>
#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    bool named;  /* by the intent */
    bool gone;   /* it will not be in the new version, whether or not it is live now */
    bool freed;  /* an input of a compaction that is undone */
    size_t rank; /* among the live members, in merge order */
} member_mark;

typedef struct {
    tarn_arena *arena;
    const tarn_intent *intent;
    const tarn_table_facts *table;
    member_mark *marks; /* one for each of the table's members */
    tarn_verdict verdict;
} ruling;

static member_mark *mark_of(const ruling *self, const tarn_member *member)
{
    return &self->marks[member - self->table->members];
}

static bool is_live(const tarn_member *member)
{
    return member->removed_version == 0;
}

/* For anything that begins with a place. */
static int compare_places(const void *left, const void *right)
{
    const tarn_place *a = left;
    const tarn_place *b = right;
    int order = tarn_bytes_compare(a->partition, b->partition);

    return order ? order : COMPARE(a->bucket, b->bucket);
}

static int compare_id(const void *id, const void *member)
{
    return COMPARE(*(const int64_t *)id, ((const tarn_member *)member)->id);
}

/* *out is NULL if the table has no such member. */
static tarn_status name_member(ruling *self, int64_t id, const tarn_member **out, tarn_error *err)
{
    const tarn_table_facts *table = self->table;

    *out = table->member_count == 0
               ? NULL
               : bsearch(&id, table->members, table->member_count, sizeof **out, compare_id);
    if (*out && mark_of(self, *out)->named)
        return tarn_fail(err, TARN_INVALID, "membership %" PRId64 " is named twice", id);
    if (*out)
        mark_of(self, *out)->named = true;
    return TARN_OK;
}

static void number_outputs(ruling *self, int64_t first_position)
{
    for (size_t i = 0; i < self->intent->output_count; i++)
        self->verdict.positions[i] = first_position + (int64_t)i;
}

/* R1 */
static void decide_blind(ruling *self)
{
    self->verdict.takes_version = self->intent->output_count > 0;
    number_outputs(self, (self->table->version + 1) * TARN_VERSION_SPAN);
}

static int compare_merge_order(const void *left, const void *right)
{
    const tarn_member *a = *(const tarn_member *const *)left;
    const tarn_member *b = *(const tarn_member *const *)right;
    int order = compare_places(a, b);

    if (order == 0)
        order = COMPARE(a->position, b->position);
    return order ? order : COMPARE(a->id, b->id);
}

static tarn_status rank_live_members(ruling *self, tarn_member_list *live, tarn_error *err)
{
    const tarn_table_facts *table = self->table;

    live->items = TARN_ARENA_NEW(self->arena, const tarn_member *, table->member_count);
    if (!live->items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < table->member_count; i++)
        if (is_live(&table->members[i]))
            live->items[live->count++] = &table->members[i];
    qsort(live->items, live->count, sizeof(const tarn_member *), compare_merge_order);
    for (size_t i = 0; i < live->count; i++)
        mark_of(self, live->items[i])->rank = i;
    return TARN_OK;
}

/* R3: whether the outputs can stand for the inputs, which lie from `first` to `last` in `live`. */
static bool is_whole_run(const tarn_bucket_compaction *compaction, tarn_member_list live,
                         size_t first, size_t last)
{
    bool is_oldest = first == 0 || compare_places(live.items[first - 1], compaction) != 0;
    bool ends_within_position = last + 1 < live.count &&
                                compare_places(live.items[last + 1], compaction) == 0 &&
                                live.items[last + 1]->position == live.items[last]->position;

    return last - first + 1 == compaction->input_count && !ends_within_position &&
           (is_oldest || !compaction->dropped_deletes);
}

/* R2: sets the position of the outputs, or TARN_NO_POSITION if the compaction is superseded. */
static tarn_status land_bucket(ruling *self, const tarn_bucket_compaction *compaction,
                               tarn_member_list live, int64_t *position, tarn_error *err)
{
    size_t first = SIZE_MAX;
    size_t last = 0;
    bool all_live = true;

    if (compaction->input_count == 0)
        return tarn_fail(err, TARN_INVALID, "a compaction has no inputs");
    for (size_t i = 0; i < compaction->input_count; i++) {
        const tarn_member *input = NULL;
        TARN_TRY(name_member(self, compaction->input_ids[i], &input, err));
        if (input && compare_places(input, compaction) != 0)
            return tarn_fail(err, TARN_INVALID,
                             "membership %" PRId64 " is not in its compaction's bucket", input->id);
        if (!input || !is_live(input)) {
            all_live = false;
            continue;
        }
        first = TARN_MIN(first, mark_of(self, input)->rank);
        last = TARN_MAX(last, mark_of(self, input)->rank);
    }

    *position = TARN_NO_POSITION;
    if (!all_live || (self->table->keyed && !is_whole_run(compaction, live, first, last)))
        return TARN_OK;
    for (size_t i = first; i <= last; i++) {
        member_mark *mark = mark_of(self, live.items[i]);
        mark->gone = mark->named;
    }
    *position = live.items[last]->position;
    self->verdict.takes_version = true;
    return TARN_OK;
}

typedef struct {
    tarn_place place;
    int64_t position;
} bucket_fate;

static tarn_status decide_compaction(ruling *self, tarn_error *err)
{
    const tarn_intent *intent = self->intent;
    size_t count = intent->compaction_count;
    bucket_fate *fates = TARN_ARENA_NEW(self->arena, bucket_fate, count);
    tarn_member_list live = {0};

    if (!fates)
        return tarn_fail_no_memory(err);
    TARN_TRY(rank_live_members(self, &live, err));
    for (size_t i = 0; i < count; i++) {
        fates[i].place = intent->compactions[i].place;
        TARN_TRY(land_bucket(self, &intent->compactions[i], live, &fates[i].position, err));
    }

    qsort(fates, count, sizeof *fates, compare_places);
    for (size_t i = 1; i < count; i++)
        if (compare_places(&fates[i - 1], &fates[i]) == 0)
            return tarn_fail(err, TARN_INVALID, "one bucket has two compactions");
    for (size_t i = 0; i < intent->output_count; i++) {
        const bucket_fate *fate =
            bsearch(&intent->outputs[i].place, fates, count, sizeof *fates, compare_places);
        if (!fate)
            return tarn_fail(err, TARN_INVALID, "file %zu is in a bucket that is not compacted",
                             i + 1);
        self->verdict.positions[i] = fate->position;
    }
    return TARN_OK;
}

static const tarn_landed *landed_at(const ruling *self, int64_t version)
{
    return &self->table->landed[version - self->intent->read_version - 1];
}

static tarn_status lose_to(const ruling *self, int64_t version, const char *how, tarn_error *err)
{
    const tarn_landed *winner = landed_at(self, version);

    return tarn_fail(err, TARN_CONFLICT,
                     "version %" PRId64 " (%s by %s, commit %s) %s after this one read version "
                     "%" PRId64 "; nothing was changed, so run it again",
                     version, winner->operation, winner->author, winner->commit_id, how,
                     self->intent->read_version);
}

/* R4 and R5 */
static tarn_status check_earlier_updates(const ruling *self, tarn_error *err)
{
    const tarn_table_facts *table = self->table;
    int64_t read_version = self->intent->read_version;

    if (read_version < 0 || read_version > table->version)
        return tarn_fail(err, TARN_INVALID,
                         "the update read version %" PRId64 ", but the latest is %" PRId64,
                         read_version, table->version);
    if (read_version < table->oldest_version ||
        (int64_t)table->landed_count != table->version - read_version)
        return tarn_fail(err, TARN_CONFLICT,
                         "the update read version %" PRId64 ", and versions since then have "
                         "expired; nothing was changed, so run it again",
                         read_version);
    for (int64_t version = read_version + 1; version <= table->version; version++) {
        const tarn_landed *landed = landed_at(self, version);
        if (landed->kind == TARN_CHANGE_UPDATE &&
            tarn_scope_overlaps(&landed->scope, &self->intent->scope))
            return lose_to(self, version, "changed the same partitions", err);
    }
    return TARN_OK;
}

static bool was_added_by(const ruling *self, const tarn_member *member, tarn_change_kind kind)
{
    return member->added_version > self->intent->read_version &&
           landed_at(self, member->added_version)->kind == kind;
}

static bool is_in_scope(const ruling *self, const tarn_member *member)
{
    return tarn_scope_contains(&self->intent->scope, member->place.partition);
}

/* R6. Members are sorted by id, so those of one version come together. */
static tarn_status count_blind_writes(ruling *self, tarn_error *err)
{
    int64_t counted_version = 0;

    for (size_t i = 0; i < self->table->member_count; i++) {
        const tarn_member *member = &self->table->members[i];
        if (member->added_version == counted_version ||
            !was_added_by(self, member, TARN_CHANGE_BLIND) || !is_in_scope(self, member))
            continue;
        if (self->intent->strict)
            return lose_to(self, member->added_version, "wrote to the same partitions", err);
        counted_version = member->added_version;
        self->verdict.kept_commits++;
    }
    return TARN_OK;
}

static tarn_status check_files_in_scope(ruling *self, tarn_error *err)
{
    const tarn_intent *intent = self->intent;

    for (size_t i = 0; i < intent->output_count; i++)
        if (!is_in_scope(self, &intent->outputs[i]))
            return tarn_fail(err, TARN_INVALID, "file %zu is outside the update's scope", i + 1);
    for (size_t i = 0; i < intent->removed_count; i++) {
        const tarn_member *member = NULL;
        TARN_TRY(name_member(self, intent->removed_ids[i], &member, err));
        if (!member || member->added_version > intent->read_version ||
            (!is_live(member) && member->removed_version <= intent->read_version))
            return tarn_fail(err, TARN_INVALID, "membership %" PRId64 " is not in version %" PRId64,
                             intent->removed_ids[i], intent->read_version);
        if (!is_in_scope(self, member))
            return tarn_fail(err, TARN_INVALID,
                             "membership %" PRId64 " is outside the update's scope", member->id);
        mark_of(self, member)->gone = true;
    }
    return TARN_OK;
}

/* An input or an output of the compaction that landed in a place at a version. */
typedef struct {
    tarn_place place;
    int64_t version;
    const tarn_member *member;
    bool is_input;
} compaction_link;

static int compare_links(const void *left, const void *right)
{
    const compaction_link *a = left;
    const compaction_link *b = right;
    int order = compare_places(a, b);

    return order ? order : COMPARE(a->version, b->version);
}

/* No update has landed in the scope (R5), so whatever was removed there was compacted. */
static size_t link_compactions(const ruling *self, compaction_link *links)
{
    size_t count = 0;

    for (size_t i = 0; i < self->table->member_count; i++) {
        const tarn_member *member = &self->table->members[i];
        if (!is_in_scope(self, member))
            continue;
        if (member->removed_version > self->intent->read_version)
            links[count++] =
                (compaction_link){member->place, member->removed_version, member, true};
        if (was_added_by(self, member, TARN_CHANGE_COMPACTION))
            links[count++] = (compaction_link){member->place, member->added_version, member, false};
    }
    qsort(links, count, sizeof *links, compare_links);
    return count;
}

/*
 * R8, for one compaction. If it took a file above `ceiling`, it must go. Undoing one that left no
 * output lowers the ceiling to nothing, since later ones may have relied on that file's absence.
 */
static void undo_if_needed(ruling *self, const compaction_link *links, size_t count,
                           int64_t *ceiling)
{
    bool must_undo = false;
    bool has_output = false;

    for (size_t i = 0; i < count; i++) {
        const tarn_member *member = links[i].member;
        has_output |= !links[i].is_input;
        must_undo |=
            links[i].is_input && (mark_of(self, member)->gone || member->position > *ceiling);
    }
    if (!must_undo)
        return;
    for (size_t i = 0; i < count; i++) {
        member_mark *mark = mark_of(self, links[i].member);
        mark->freed |= links[i].is_input;
        mark->gone |= !links[i].is_input;
    }
    if (!has_output && self->table->keyed)
        *ceiling = INT64_MIN;
}

static tarn_status undo_compactions(ruling *self, int64_t update_position, tarn_error *err)
{
    const tarn_intent *intent = self->intent;
    size_t written_count = self->table->keyed ? intent->output_count : 0;
    tarn_place *written = TARN_ARENA_NEW(self->arena, tarn_place, written_count);
    compaction_link *links =
        TARN_ARENA_NEW(self->arena, compaction_link, 2 * self->table->member_count);
    int64_t ceiling = INT64_MAX;

    if (!written || !links)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < written_count; i++)
        written[i] = intent->outputs[i].place;
    qsort(written, written_count, sizeof *written, compare_places);

    size_t count = link_compactions(self, links);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_links(&links[first], &links[end]) == 0)
            end++;
        if (first == 0 || compare_places(&links[first - 1], &links[first]) != 0) {
            bool is_written =
                bsearch(&links[first], written, written_count, sizeof *written, compare_places);
            ceiling = is_written ? update_position : INT64_MAX;
        }
        undo_if_needed(self, &links[first], end - first, &ceiling);
    }
    return TARN_OK;
}

static tarn_status decide_update(ruling *self, tarn_error *err)
{
    TARN_TRY(check_earlier_updates(self, err));
    TARN_TRY(check_files_in_scope(self, err));
    TARN_TRY(count_blind_writes(self, err));

    /* R7 */
    int64_t position = self->intent->read_version * TARN_VERSION_SPAN + TARN_VERSION_MAX_FILES;
    number_outputs(self, position);
    self->verdict.takes_version = true;
    return undo_compactions(self, position, err);
}

static tarn_status list_changed_members(ruling *self, tarn_error *err)
{
    tarn_member_list *removed = &self->verdict.removed;
    tarn_member_list *restored = &self->verdict.restored;

    removed->items = TARN_ARENA_NEW(self->arena, const tarn_member *, self->table->member_count);
    restored->items = TARN_ARENA_NEW(self->arena, const tarn_member *, self->table->member_count);
    if (!removed->items || !restored->items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < self->table->member_count; i++) {
        const tarn_member *member = &self->table->members[i];
        if (self->marks[i].gone && is_live(member))
            removed->items[removed->count++] = member;
        else if (self->marks[i].freed && !self->marks[i].gone)
            restored->items[restored->count++] = member;
    }
    if (restored->count > TARN_VERSION_MAX_FILES)
        return tarn_fail(err, TARN_CONFLICT,
                         "too much was compacted since the update read; run it again");
    return TARN_OK;
}

tarn_status tarn_rules_decide(tarn_arena *arena, const tarn_intent *intent,
                              const tarn_table_facts *table, tarn_verdict *out, tarn_error *err)
{
    ruling self = {
        .arena = arena,
        .intent = intent,
        .table = table,
        .marks = TARN_ARENA_NEW(arena, member_mark, table->member_count),
        .verdict.positions = TARN_ARENA_NEW(arena, int64_t, intent->output_count),
    };

    if (!self.marks || !self.verdict.positions)
        return tarn_fail_no_memory(err);
    if (intent->kind == TARN_CHANGE_BLIND)
        decide_blind(&self);
    else if (intent->kind == TARN_CHANGE_COMPACTION)
        TARN_TRY(decide_compaction(&self, err));
    else
        TARN_TRY(decide_update(&self, err));
    TARN_TRY(list_changed_members(&self, err));
    *out = self.verdict;
    return TARN_OK;
}
