#include "common/expr/prune.h"

#include "client/compute/evaluate.h"
#include "tests/support/columns.h"

#define COLUMNS 3
#define ROWS 24

static void random_constant(uint64_t *seed, const tarn_column *column, tarn_builder *text)
{
    tarn_value value = tarn_column_value(column, test_below(seed, ROWS));

    /* An expression cannot hold a NUL. */
    value.is_null |= !value.is_null && tarn_type_is_text(column->type) &&
                     memchr(value.bytes.data, 0, value.bytes.len);
    tarn_value_format_literal(column->type, &value, text);
}

static void random_filter(uint64_t *seed, const tarn_batch *batch, int depth, tarn_builder *text)
{
    static const char *const tests[] = {"=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"};
    size_t column = test_below(seed, COLUMNS);
    size_t shape = test_below(seed, depth > 0 ? 10 : 5);

    if (shape >= 5) {
        tarn_builder_text(text, shape == 5 ? "NOT (" : "(");
        random_filter(seed, batch, depth - 1, text);
        tarn_builder_text(text, test_below(seed, 3) ? " AND " : " OR ");
        random_filter(seed, batch, depth - 1, text);
        tarn_builder_text(text, ")");
    } else if (shape >= 3) {
        tarn_builder_printf(text, shape == 3 ? "c%zu IN (" : "(c%zu, c0) IN (", column);
        for (size_t left = 1 + test_below(seed, 20); left-- > 0;) {
            tarn_builder_text(text, "(");
            random_constant(seed, batch->children[column], text);
            if (shape == 4) {
                tarn_builder_text(text, ", ");
                random_constant(seed, batch->children[0], text);
            }
            tarn_builder_text(text, left ? "), " : "))");
        }
    } else {
        tarn_builder_printf(text, "c%zu %s ", column, tests[test_below(seed, TARN_COUNT(tests))]);
        random_constant(seed, batch->children[column], text);
    }
}

typedef struct {
    const tarn_batch *batch;
    size_t rows[2];
    uint8_t room[2][TARN_ORDER_NUMBER_MAX_BYTES];
} row_pair;

static void bounds_of_pair(void *context, size_t column, tarn_bounds *out)
{
    row_pair *pair = context;
    const tarn_column *values = pair->batch->children[column];

    *out = (tarn_bounds){.no_nulls = true, .only_nulls = true};
    for (size_t i = 0; i < 2; i++) {
        tarn_value value = tarn_column_value(values, pair->rows[i]);
        *(value.is_null ? &out->no_nulls : &out->only_nulls) = false;
        if (value.is_null)
            continue;
        if (tarn_type_is_float(values->type) && value.real != value.real) {
            out->may_hide_nan = true;
            continue;
        }
        tarn_bytes bytes = tarn_order_encode(values->type, &value, pair->room[i]);
        if (!out->has_lower || tarn_bytes_compare(bytes, out->lower) < 0)
            out->lower = bytes;
        if (!out->has_upper || tarn_bytes_compare(bytes, out->upper) > 0)
            out->upper = bytes;
        out->has_lower = out->has_upper = true;
    }
}

static bool allows(const tarn_points *points, const tarn_batch *batch, size_t row, size_t width)
{
    tarn_builder key = {0};
    bool found = !points->is_finite;

    for (size_t i = 0; i < width; i++) {
        tarn_value value = tarn_column_value(batch->children[i], row);
        if (value.is_null) {
            tarn_builder_free(&key);
            return found || width > 1; /* keys are never null */
        }
        tarn_order_append(batch->children[i]->type, &value, i + 1 < width, &key);
    }
    for (size_t i = 0; i < points->count; i++)
        found |= tarn_bytes_equal(points->values[i], tarn_builder_bytes(&key));
    tarn_builder_free(&key);
    return found;
}

static void find_passing(const tarn_expr *filter, const tarn_batch *batch, bool *passes)
{
    uint32_t rows[ROWS];
    size_t count = 0;

    if (filter)
        OK(tarn_evaluate_filter(filter, batch->children, ROWS, rows, &count, &err));
    memset(passes, !filter, ROWS);
    for (size_t i = 0; i < count; i++)
        passes[rows[i]] = true;
}

static void check_pruning(tarn_arena *arena, const tarn_definition *table, const tarn_batch *batch,
                          const char *text)
{
    const tarn_expr *filter, *weaker;
    bool passes[ROWS], passes_weaker[ROWS];
    tarn_points points, keys;
    tarn_scope scope;
    tarn_builder partition = {0};

    OK(tarn_expr_compile_filter(arena, batch->type, text, &filter, &err));
    OK(tarn_expr_restrict(arena, filter, (bool[]){true, false, true}, &weaker, &err));
    OK(tarn_prune_points(arena, filter, 0, &points, &err));
    OK(tarn_prune_keys(arena, filter, table, &keys, &err));
    OK(tarn_prune_scope(arena, filter, table, &scope, &err));
    find_passing(filter, batch, passes);
    find_passing(weaker, batch, passes_weaker);
    for (size_t row = 0; row < ROWS; row++, partition.len = 0) {
        tarn_match match = TARN_MATCH_SOME;
        for (size_t part = 0; part < table->part_count; part++) {
            tarn_value value = tarn_column_value(batch->children[table->parts[part].column], row);
            tarn_partition_append(table, part, &value, &partition);
        }
        if (partition.len <= TARN_PARTITION_MAX_BYTES)
            OK(tarn_prune_partition(filter, table, tarn_builder_bytes(&partition), &match, &err));
        REQUIRE(match != (passes[row] ? TARN_MATCH_NONE : TARN_MATCH_ALL), "partition: %.900s",
                text);
        if (!passes[row])
            continue;
        row_pair pair = {.batch = batch, .rows = {row, (row + 1) % ROWS}};
        REQUIRE(tarn_prune_may_match(filter, bounds_of_pair, &pair), "bounds: %.900s", text);
        REQUIRE(tarn_scope_contains(&scope, tarn_builder_bytes(&partition)), "scope: %.900s", text);
        REQUIRE(allows(&points, batch, row, 1) && allows(&keys, batch, row, 2), "points: %.900s",
                text);
        REQUIRE(passes_weaker[row], "restricted: %.900s", text);
    }
    tarn_builder_free(&partition);
}

TEST_EACH(no_row_that_passes_is_pruned, 4)
{
    for (uint64_t round = 0, seed = (uint64_t)_i; round < 150; round++) {
        tarn_arena arena = {0};
        const tarn_schema *schema = test_random_schema(&arena, &seed, COLUMNS, 0);
        tarn_batch *batch = test_random_batch(schema, &seed, ROWS);
        tarn_partition_part parts[3];
        tarn_definition table = {
            .schema = *schema, .key_count = 2, .key = (size_t[]){0, 1}, .parts = parts};

        for (int tries = 0; tries < 12 && table.part_count < 1 + round % 3; tries++) {
            parts[table.part_count] = (tarn_partition_part){.column = test_below(&seed, COLUMNS)};
            parts[table.part_count].transform = (tarn_transform)test_below(&seed, 6);
            parts[table.part_count].width = 1 + (uint32_t)test_below(&seed, 5);
            table.part_count +=
                tarn_partition_part_check(schema, &parts[table.part_count], NULL) == TARN_OK;
        }
        for (int i = 0; i < 12; i++) {
            tarn_builder text = {0};
            random_filter(&seed, batch, i % 4, &text);
            check_pruning(&arena, &table, batch, tarn_builder_string(&text));
            tarn_builder_free(&text);
        }
        tarn_column_release(batch);
        tarn_arena_free(&arena);
    }
}

/* For each of the rows below, whether none, some or all of its partition passes. */
static const char *const verdicts[][2] = {
    {"s IS NULL", "ANNN"},
    {"s = ''", "NANN"},
    {"s IN (' ', 'NULL')", "NNAA"},
    {"s LIKE 'NU%' AND ts >= '2027-01-02' AND ts < '2027-01-03'", "NNNA"},
    {"s = 'NULL' AND date(ts) = '2027-01-01'", "NNNN"},
    {"s = '' AND year(ts) = 2026", "NANN"},
    {"s = ' ' AND ts > '2027-01-01 12:00' OR s IS NULL AND ts IS NULL", "ANSN"},
};

TEST_EACH(partitions_and_scopes_are_as_narrow_as_the_filter, TARN_COUNT(verdicts))
{
    tarn_arena arena = {0};
    tarn_batch *batch = test_batch(&arena, "s string, ts timestamp(us)",
                                   "null,null; '',2026-12-31; ' ',2027-01-01; 'NULL',2027-01-02");
    tarn_partition_part parts[] = {{0, TARN_TRANSFORM_IDENTITY, 0}, {1, TARN_TRANSFORM_DAY, 0}};
    tarn_definition table = {.schema = *batch->type, .part_count = 2, .parts = parts};
    const tarn_expr *filter;
    tarn_scope scope;

    OK(tarn_expr_compile_filter(&arena, batch->type, verdicts[_i][0], &filter, &err));
    OK(tarn_prune_scope(&arena, filter, &table, &scope, &err));
    for (size_t row = 0; row < batch->length; row++) {
        tarn_builder partition = {0};
        tarn_match match;
        for (size_t part = 0; part < 2; part++) {
            tarn_value value = tarn_column_value(batch->children[part], row);
            tarn_partition_append(&table, part, &value, &partition);
        }
        OK(tarn_prune_partition(filter, &table, tarn_builder_bytes(&partition), &match, &err));
        ck_assert_int_eq("NSA"[match], verdicts[_i][1][row]);
        ck_assert(tarn_scope_contains(&scope, tarn_builder_bytes(&partition)) ==
                  (match != TARN_MATCH_NONE));
        tarn_builder_free(&partition);
    }
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

TEST(whole_keys_are_listed_without_their_product)
{
    static const struct {
        const char *filter;
        int count;
    } lists[] = {{"(b, a) IN (('x', 1), ('y', 2))", 2},
                 {"a = 1 AND b = 'x' OR a = 2 AND b = 'y'", 2},
                 {"a IN (1, 2, 2.5) AND b IN ('x', 'y')", 4},
                 {"a = 1", -1}};
    tarn_arena arena = {0};
    tarn_definition table = {.schema = *test_schema(&arena, "a int32, b string"),
                             .key_count = 2,
                             .key = (size_t[]){0, 1}};

    for (size_t i = 0; i < TARN_COUNT(lists); i++) {
        const tarn_expr *filter;
        tarn_points keys;
        OK(tarn_expr_compile_filter(&arena, &table.schema, lists[i].filter, &filter, &err));
        OK(tarn_prune_keys(&arena, filter, &table, &keys, &err));
        ck_assert_int_eq(keys.is_finite ? (int)keys.count : -1, lists[i].count);
    }
    tarn_arena_free(&arena);
}
