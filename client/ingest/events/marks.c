#include "client/ingest/events/marks.h"

#include "common/base/ascii.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    uint64_t table; /* a hash of its name */
    ingest_place high;
    ingest_place floor; /* what `high` was when `input` began */
    uint32_t input : 31;
    /* Earlier inputs brought events, and this one has not shown where those end. */
    uint32_t may_overlap : 1;
    uint32_t ties;      /* the events that were applied at `high` */
    uint32_t first_tie; /* the digests of those two */
    uint32_t last_tie;
} saved_mark;

struct ingest_mark {
    tarn_bytes name;
    saved_mark now;
    saved_mark settled;
    bool is_unsettled;
    ingest_mark *next_unsettled;
    bool is_replaying; /* old events have come again, and no new one has come since */
    uint32_t ties_skipped;
};

static bool read_number(tarn_bytes text, uint64_t *out)
{
    int64_t number = -1;

    if (!ingest_json_integer(text, &number) || number < 0)
        return false;
    *out = (uint64_t)number;
    return true;
}

/* The digits that end a binlog's name, or the first that there are. */
static tarn_bytes last_digits(tarn_bytes text)
{
    size_t start = text.len;

    while (start > 0 && tarn_ascii_is_digit(text.data[start - 1]))
        start--;
    return (tarn_bytes){text.data + start, text.len - start};
}

/* From ["COMMIT","LSN"], where the first is of the transaction before, or null. */
static bool read_last_commit(tarn_bytes sequence, uint64_t *out)
{
    const uint8_t *comma = sequence.len > 0 ? memchr(sequence.data, ',', sequence.len) : NULL;

    return comma && comma > sequence.data &&
           read_number(
               last_digits((tarn_bytes){sequence.data, (size_t)(comma - sequence.data) - 1}), out);
}

ingest_certainty ingest_place_read(const ingest_json_node *source, ingest_place *out)
{
    tarn_bytes major = {0};
    tarn_bytes minor = {0};
    tarn_bytes sequence = {0};
    bool is_snapshot = false;

    *out = (ingest_place){0};
    INGEST_JSON_EACH (member, source) {
        tarn_bytes key = member->key;
        if (member->kind == INGEST_JSON_NULL)
            continue;
        if (ingest_json_spells(key, "lsn") || ingest_json_spells(key, "pos") ||
            ingest_json_spells(key, "scn"))
            minor = member->text;
        else if (ingest_json_spells(key, "file") || ingest_json_spells(key, "commit_scn"))
            major = last_digits(member->text);
        else if (ingest_json_spells(key, "row"))
            read_number(member->text, &out->parts[2]);
        else if (ingest_json_spells(key, "sequence"))
            sequence = member->text;
        else if (ingest_json_spells(key, "snapshot") &&
                 !ingest_json_spells(member->text, "false")) {
            /* Those rows are read while the log goes on, and have no place in it. */
            if (ingest_json_spells(member->text, "incremental")) {
                *out = (ingest_place){0};
                return INGEST_PLACE_UNKNOWN;
            }
            is_snapshot = true;
        }
    }
    if (!read_number(minor, &out->parts[1]))
        return INGEST_PLACE_UNKNOWN;
    if (read_number(major, &out->parts[0]) || read_last_commit(sequence, &out->parts[0]))
        return INGEST_PLACE_EXACT;
    out->parts[0] = out->parts[1];
    return is_snapshot ? INGEST_PLACE_EXACT : INGEST_PLACE_ROUGH;
}

static int compare(const ingest_place *a, const ingest_place *b)
{
    for (size_t i = 0; i < TARN_COUNT(a->parts); i++) {
        if (a->parts[i] != b->parts[i])
            return a->parts[i] < b->parts[i] ? -1 : 1;
    }
    return 0;
}

void ingest_marks_free(ingest_marks *marks)
{
    ingest_index_free(&marks->index, free);
    tarn_builder_free(&marks->all);
}

void ingest_marks_save(const ingest_marks *marks, tarn_builder *out)
{
    for (size_t i = 0; i < marks->all.len / sizeof(ingest_mark *); i++) {
        const ingest_mark *mark = ((ingest_mark *const *)marks->all.data)[i];
        if (mark->settled.ties > 0)
            tarn_builder_append(out, &mark->settled, sizeof mark->settled);
    }
}

static tarn_status find_hash(ingest_marks *marks, uint64_t table, ingest_mark **out,
                             tarn_error *err)
{
    *out = ingest_index_find(&marks->index, (tarn_bytes){(const uint8_t *)&table, sizeof table});
    if (*out)
        return TARN_OK;

    ingest_mark *mark = calloc(1, sizeof *mark);
    if (!mark)
        return tarn_fail_no_memory(err);
    mark->now.table = table;
    mark->name = (tarn_bytes){(const uint8_t *)&mark->now.table, sizeof table};
    tarn_status status = ingest_index_add(&marks->index, mark, err);
    if (status != TARN_OK) {
        free(mark);
        return status;
    }
    tarn_builder_append(&marks->all, &mark, sizeof(ingest_mark *));
    *out = mark;
    return tarn_builder_check(&marks->all, err);
}

tarn_status ingest_marks_load(ingest_marks *marks, tarn_cursor *saved, tarn_error *err)
{
    while (saved->left > 0) {
        tarn_bytes bytes = tarn_cursor_take(saved, sizeof(saved_mark));
        ingest_mark *mark = NULL;
        saved_mark loaded;
        if (saved->failed)
            break;
        memcpy(&loaded, bytes.data, sizeof loaded);
        TARN_TRY(find_hash(marks, loaded.table, &mark, err));
        mark->now = mark->settled = loaded;
    }
    return TARN_OK;
}

tarn_status ingest_marks_find(ingest_marks *marks, const char *table, ingest_mark **out,
                              tarn_error *err)
{
    return find_hash(marks, XXH3_64bits(table, strlen(table)), out, err);
}

/* An input that overlaps the last by only its last place shows that by the event's bytes. */
static void begin_input(ingest_mark *mark, uint32_t input, const ingest_place *place,
                        uint32_t digest)
{
    saved_mark *now = &mark->now;

    now->input = input & INT32_MAX;
    now->may_overlap = now->ties > 0;
    now->floor = now->high;
    if (now->ties > 0 && compare(place, &now->high) == 0 &&
        (digest == now->first_tie || digest == now->last_tie)) {
        mark->is_replaying = true;
        mark->ties_skipped = digest == now->first_tie ? 0 : now->ties - 1;
    }
}

/* Many events can share a place. They are known to be the same ones only in a replay. */
static bool is_repeat(ingest_mark *mark, const ingest_arrival *event)
{
    int order = compare(&event->place, &mark->now.high);

    if (order < 0)
        mark->ties_skipped = 0;
    mark->is_replaying =
        order < 0 || (order == 0 && mark->is_replaying && mark->ties_skipped++ < mark->now.ties);
    if (mark->is_replaying && mark->ties_skipped == mark->now.ties &&
        event->digest == mark->now.last_tie)
        mark->now.may_overlap = false;
    return mark->is_replaying;
}

static tarn_status check_overlap(const ingest_mark *mark, const ingest_arrival *event, bool is_tie,
                                 tarn_error *err)
{
    if (!mark->now.may_overlap || !event->would_double || !(is_tie || event->is_snapshot))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID,
                     "the table has no key, and an earlier input may have brought this event: its "
                     "place in the source's log does not tell. If this input only goes on from "
                     "the others, pass --older apply");
}

tarn_status ingest_marks_judge(ingest_marks *marks, ingest_mark *mark, const ingest_arrival *event,
                               bool *skips, tarn_error *err)
{
    bool may_skip = marks->older == INGEST_OLDER_SKIPS;

    if (mark->now.input != marks->input)
        begin_input(mark, marks->input, &event->place, event->digest);
    *skips = may_skip && event->certainty == INGEST_PLACE_EXACT && is_repeat(mark, event);
    marks->skipped += *skips;
    if (*skips || marks->older == INGEST_OLDER_APPLIES)
        return TARN_OK;
    int order = compare(&event->place, &mark->now.floor);
    mark->is_replaying &= order == 0;
    if (event->certainty == INGEST_PLACE_UNKNOWN ||
        (order >= 0 && !(mark->is_replaying && is_repeat(mark, event))))
        return check_overlap(mark, event, order == 0, err);
    return tarn_fail(err, TARN_INVALID, "this event is %s one that an earlier input brought%s",
                     order < 0 ? "older than" : "the same as",
                     may_skip ? ", but has no source.sequence to show that it was applied; "
                                "to apply it, pass --older apply"
                              : "; pass --older skip if it was delivered twice, or --older apply "
                                "if the inputs are not in the source's order");
}

bool ingest_mark_is_past(const ingest_mark *mark, const ingest_arrival *event)
{
    return compare(&event->place, &mark->now.high) < 0;
}

void ingest_marks_advance(ingest_marks *marks, ingest_mark *mark, const ingest_arrival *event)
{
    int order = compare(&event->place, &mark->now.high);

    if (order > 0) {
        mark->now.high = event->place;
        mark->now.ties = 0;
    }
    if (mark->now.ties == 0)
        mark->now.first_tie = event->digest;
    if (order >= 0)
        mark->now.last_tie = event->digest;
    mark->now.ties += order >= 0 && mark->now.ties < UINT32_MAX;
    if (!mark->is_unsettled) {
        mark->is_unsettled = true;
        mark->next_unsettled = marks->unsettled;
        marks->unsettled = mark;
    }
}

void ingest_marks_settle(ingest_marks *marks)
{
    for (; marks->unsettled; marks->unsettled = marks->unsettled->next_unsettled) {
        marks->unsettled->settled = marks->unsettled->now;
        marks->unsettled->is_unsettled = false;
    }
}
