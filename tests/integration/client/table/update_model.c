/*
 * Random transactions of updates, deletes, overwrites and writes, while other writes and
 * compactions land, against rows in an array that take one commit at a time (C6).
 */
#include "tests/support/lake.h"

#include <inttypes.h>
#include <stdlib.h>

TEST_SHARE_DAEMON()

#define SCHEMA "p int32, id int64, seq int64, a int64, total int64"
#define PARTITIONS 3
#define IDS 40
#define STEPS 25
#define MAX_ROWS 4096
#define MAX_BATCH_ROWS 30
#define MAX_OPERATIONS 3
#define NO_VALUE INT64_MIN

typedef enum {
    APPENDED,
    KEYED, /* `total` is a sum */
    SEQUENCED,
    SHAPES
} shape;

typedef struct {
    int64_t p, id, seq, a, total;
    bool is_deleted; /* a sequence remembers such a row */
} row;

typedef struct {
    row items[MAX_ROWS];
    size_t count;
} rows;

typedef struct {
    test_lake *lake;
    uint64_t seed;
    shape shape;
    tarn_table *handles[2];
    rows committed;
    /* The transaction under way. */
    tarn_transaction *transaction;
    tarn_update_options options;
    rows own;    /* the table as it sees it */
    rows on_top; /* what others have written since it read */
    bool has_read;
    bool spans_all; /* its scope is the whole table */
    tarn_result expected;
} model;

static int64_t below(model *m, int64_t limit)
{
    return (int64_t)test_below(&m->seed, (size_t)limit);
}

static tarn_table *any_handle(model *m)
{
    return m->handles[below(m, TARN_COUNT(m->handles))];
}

static void add_row(rows *list, row added)
{
    REQUIRE(list->count < MAX_ROWS, "the model is full");
    list->items[list->count++] = added;
}

static row *find_key(const model *m, rows *table, const row *like)
{
    for (size_t i = 0; m->shape != APPENDED && i < table->count; i++) {
        if (table->items[i].p == like->p && table->items[i].id == like->id)
            return &table->items[i];
    }
    return NULL;
}

static void merge_rows(const model *m, rows *table, const rows *written)
{
    for (size_t i = 0; i < written->count; i++) {
        row given = written->items[i];
        row *held = find_key(m, table, &given);
        if (held && m->shape == KEYED && !held->is_deleted && held->total != NO_VALUE)
            given.total = held->total + (given.total == NO_VALUE ? 0 : given.total);
        if (!held)
            add_row(table, given);
        else if (m->shape == KEYED || given.seq >= held->seq)
            *held = given;
    }
}

static const char *text_of(model *m, const rows *list, bool with_changes)
{
    tarn_builder text = {0};

    for (size_t i = 0; i < list->count; i++) {
        const row *r = &list->items[i];
        const int64_t values[] = {r->p, r->id, r->seq, r->a, r->total};
        if (r->is_deleted && !with_changes)
            continue;
        tarn_builder_text(&text, text.len ? ";" : "");
        for (size_t column = 0; column < TARN_COUNT(values); column++) {
            tarn_builder_text(&text, column ? "," : "");
            if (values[column] == NO_VALUE)
                tarn_builder_text(&text, "null");
            else
                tarn_builder_printf(&text, "%" PRId64, values[column]);
        }
        if (with_changes)
            tarn_builder_text(&text, r->is_deleted ? ",delete" : ",null");
    }
    const char *kept = tarn_arena_string(&m->lake->arena, tarn_builder_string(&text));
    tarn_builder_free(&text);
    return kept;
}

static struct ArrowArrayStream *stream_of(model *m, const rows *list)
{
    bool is_keyed = m->shape != APPENDED;

    return test_rows_in_batches(m->lake, is_keyed ? SCHEMA ", _change string" : SCHEMA,
                                text_of(m, list, is_keyed), 1 + (size_t)below(m, MAX_BATCH_ROWS));
}

static rows *random_rows(model *m, bool may_delete)
{
    rows *list = TARN_ARENA_NEW(&m->lake->arena, rows, 1);

    for (int64_t left = 1 + below(m, MAX_BATCH_ROWS); left > 0; left--) {
        row made = {.p = below(m, PARTITIONS)};
        made.id = below(m, IDS);
        made.seq = below(m, 6);
        made.a = below(m, 5) ? below(m, 5) : NO_VALUE;
        made.total = below(m, 5) ? below(m, 10) : NO_VALUE;
        made.is_deleted = may_delete && m->shape != APPENDED && below(m, 6) == 0;
        add_row(list, made);
    }
    return list;
}

typedef enum {
    EVERY_ROW,
    BY_VALUE,
    BY_SUM_OR_NULL,
    BY_ID,
    BY_PARTITION, /* from here on, the scope is one partition */
    BY_PARTITION_AND_IDS,
    FILTER_KINDS
} filter_kind;

typedef struct {
    filter_kind kind;
    int64_t pivot;
    const char *text;
} filter;

static filter filter_of(model *m, filter_kind kind)
{
    int pivot = (int)below(m, PARTITIONS);
    const char *const texts[] = {NULL,
                                 test_printf("a <> %d", pivot),
                                 test_printf("total > %d OR a IS NULL", 4 * pivot + 4),
                                 test_printf("id IN (%d, 17)", pivot),
                                 test_printf("p = %d", pivot),
                                 test_printf("p = %d AND id < 20", pivot)};

    return (filter){kind, pivot, texts[kind]};
}

static bool passes(filter f, const row *r)
{
    const bool answers[] = {true,
                            r->a != NO_VALUE && r->a != f.pivot,
                            r->total > 4 * f.pivot + 4 || r->a == NO_VALUE,
                            r->id == f.pivot || r->id == 17,
                            r->p == f.pivot,
                            r->p == f.pivot && r->id < 20};

    return answers[f.kind];
}

static void note_read(model *m, filter f)
{
    m->has_read = true;
    m->spans_all |= f.kind < BY_PARTITION;
}

typedef enum {
    INCREMENT,
    SWAP,
    RAISE_SEQUENCE,
    LOWER_SEQUENCE,
    MOVE, /* from here on, they set the key */
    RENUMBER,
    SET_KINDS
} set_kind;

static void assign(set_kind kind, row *r)
{
    row old = *r;

    r->a = kind == SWAP ? old.total : old.a + (kind == INCREMENT && old.a != NO_VALUE);
    r->total = kind == SWAP ? old.a : old.total;
    r->seq += (kind == RAISE_SEQUENCE) - (kind == LOWER_SEQUENCE);
    r->p = kind == MOVE ? (old.p + 1) % PARTITIONS : old.p;
    r->id += kind == RENUMBER;
}

/* Returns what the error must say, or NULL after changing the rows. */
static const char *update_rows(model *m, set_kind kind, filter f)
{
    rows *after = TARN_ARENA_NEW(&m->lake->arena, rows, 1);
    uint64_t updated = 0;

    if (m->shape == SEQUENCED && kind >= MOVE)
        return "cannot be set";
    for (size_t i = 0; i < m->own.count; i++) {
        row r = m->own.items[i];
        if (r.is_deleted && m->shape != SEQUENCED)
            continue;
        if (!r.is_deleted && passes(f, &r)) {
            assign(kind, &r);
            updated++;
        }
        if (find_key(m, after, &r))
            return "with two rows that have";
        add_row(after, r);
    }
    if (m->shape == SEQUENCED && kind == LOWER_SEQUENCE && updated > 0)
        return "cannot fall";
    m->own = *after;
    m->expected.rows_updated += updated;
    return NULL;
}

static void update(model *m)
{
    const tarn_pairs sets[] = {
        TEST_PAIRS({"a", "a + 1"}),       TEST_PAIRS({"a", "total"}, {"total", "a"}),
        TEST_PAIRS({"seq", "seq + 1"}),   TEST_PAIRS({"seq", "seq - 1"}),
        TEST_PAIRS({"p", "(p + 1) % 3"}), TEST_PAIRS({"id", "id + 1"})};
    set_kind kind = (set_kind)below(m, SET_KINDS);
    filter f = filter_of(m, (filter_kind)below(m, FILTER_KINDS));
    const char *refusal = update_rows(m, kind, f);
    tarn_table *table = any_handle(m);

    if (refusal) {
        FAILS(tarn_transaction_update(m->transaction, table, sets[kind], f.text, &m->options, &err),
              TARN_INVALID, refusal);
        return;
    }
    OK(tarn_transaction_update(m->transaction, table, sets[kind], f.text, &m->options, &err));
    note_read(m, f);
}

static void delete_rows(model *m, filter f, bool forgets)
{
    size_t kept = 0;

    for (size_t i = 0; i < m->own.count; i++) {
        row r = m->own.items[i];
        bool goes = passes(f, &r);
        m->expected.rows_deleted += goes && !r.is_deleted;
        r.is_deleted |= goes;
        if (!goes || !forgets)
            m->own.items[kept++] = r;
    }
    m->own.count = kept;
    note_read(m, f);
}

static void delete_where(model *m)
{
    filter f = filter_of(m, (filter_kind)below(m, FILTER_KINDS));

    OK(tarn_transaction_delete(m->transaction, any_handle(m), f.text, &m->options, &err));
    delete_rows(m, f, m->shape != SEQUENCED);
}

/* Its rows replace those of the same keys, whether or not those pass. */
static void overwrite(model *m)
{
    filter_kind whole = below(m, 4) ? BY_PARTITION : EVERY_ROW;
    filter f = filter_of(m, m->shape == SEQUENCED ? whole : (filter_kind)below(m, FILTER_KINDS));
    rows *given = random_rows(m, false);
    rows *inside = TARN_ARENA_NEW(&m->lake->arena, rows, 1);
    tarn_write_options options = {
        .mode = TARN_WRITE_OVERWRITE, .where = f.text, .strict = m->options.strict};

    delete_rows(m, f, true);
    for (size_t i = 0; i < given->count; i++) {
        row *old = find_key(m, &m->own, &given->items[i]);
        if (!passes(f, &given->items[i]))
            continue;
        add_row(inside, given->items[i]);
        if (old)
            old->is_deleted = true;
    }
    OK(tarn_transaction_write(m->transaction, any_handle(m), stream_of(m, inside), &options, &err));
    merge_rows(m, &m->own, inside);
    m->expected.rows += inside->count;
}

static void write_inside(model *m)
{
    rows *given = random_rows(m, true);

    OK(tarn_transaction_write(m->transaction, any_handle(m), stream_of(m, given), NULL, &err));
    merge_rows(m, &m->own, given);
    m->expected.rows += given->count;
}

static void write_outside(model *m)
{
    rows *given = random_rows(m, true);

    OK(tarn_table_write(any_handle(m), stream_of(m, given), NULL, NULL, &err));
    merge_rows(m, &m->committed, given);
    for (size_t i = 0; i < given->count; i++)
        add_row(&m->on_top, given->items[i]);
    m->expected.kept_commits++;
}

static tarn_transaction *begin_compaction(model *m)
{
    size_t first = (size_t)below(m, 2);
    return test_compact_run(any_handle(m), first, first + 1 + (size_t)below(m, 3));
}

static void check_result(model *m)
{
    tarn_result got;

    OK(tarn_transaction_result(m->transaction, m->handles[0], &got, &err));
    ck_assert_uint_eq(got.rows, m->expected.rows);
    ck_assert_uint_eq(got.rows_updated, m->expected.rows_updated);
    ck_assert_uint_le(got.rows_deleted, m->expected.rows_deleted);
    ck_assert(got.has_uncounted_deletes ? m->shape != APPENDED
                                        : got.rows_deleted == m->expected.rows_deleted);
    ck_assert_uint_le(got.kept_commits, m->options.strict ? 0 : m->expected.kept_commits);
    if (m->spans_all && got.changed)
        ck_assert_uint_eq(got.kept_commits, m->expected.kept_commits);
}

static void run_transaction(model *m)
{
    static void (*const operations[])(model *) = {update,       update,    update,
                                                  delete_where, overwrite, write_inside};
    tarn_error failure = {0};

    m->transaction = test_begin(m->lake);
    m->options.strict = below(m, 5) == 0;
    m->own = m->committed;
    m->on_top.count = 0;
    m->has_read = m->spans_all = false;
    m->expected = (tarn_result){0};
    for (int64_t left = 1 + below(m, MAX_OPERATIONS); left > 0 || !m->has_read; left--) {
        operations[below(m, TARN_COUNT(operations))](m);
        if (m->has_read && below(m, 2))
            write_outside(m);
        if (below(m, 2))
            test_finish(begin_compaction(m));
    }
    if (tarn_transaction_commit(m->transaction, &failure) == TARN_OK) {
        check_result(m);
        merge_rows(m, &m->own, &m->on_top);
        m->committed = m->own;
    } else {
        REQUIRE(failure.status == TARN_CONFLICT && m->options.strict && m->on_top.count > 0, "%s",
                failure.message);
    }
    tarn_transaction_close(m->transaction);
}

static void create_table(model *m)
{
    tarn_table_options options = {.partition_by = TEST_STRINGS("p"),
                                  .key = TEST_STRINGS("p", "id"),
                                  .merge = TEST_PAIRS({"total", "sum"}),
                                  .sequence = m->shape == SEQUENCED ? "seq" : NULL,
                                  .properties = TEST_PAIRS({"row_group_rows", "4"})};

    options.key.count *= m->shape != APPENDED;
    options.merge.count *= m->shape == KEYED;
    options.buckets = m->shape == APPENDED ? 0 : 1 + (uint32_t)below(m, 2);
    m->handles[0] = test_lake_create(m->lake, "t", SCHEMA, &options);
    m->handles[1] = test_lake_open(
        m->lake, "t", (tarn_client_options){.threads = 1, .memory_bytes = 64 * TARN_KIB});
}

TEST_EACH(an_update_reads_as_if_it_ran_just_after_the_version_that_it_read, SHAPES)
{
    model *m = calloc(1, sizeof *m);

    m->lake = test_lake_start();
    m->seed = test_seed(_i);
    m->shape = (shape)_i;
    create_table(m);
    for (size_t step = 0; step < STEPS; step++) {
        write_outside(m);
        tarn_transaction *slow_compaction = begin_compaction(m);
        run_transaction(m);
        test_finish(slow_compaction);

        tarn_batch *expected =
            test_batch(&m->lake->arena, SCHEMA, text_of(m, &m->committed, false));
        ck_assert_str_eq(test_read(m->lake, any_handle(m), NULL),
                         test_sorted_text(m->lake, expected));
    }
    test_lake_end(m->lake);
    free(m);
}
