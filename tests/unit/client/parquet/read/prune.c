#include "client/parquet/prune.h"

#include "client/arrow/select.h"
#include "client/compute/evaluate.h"
#include "tests/support/parquet.h"

#include <stdlib.h>

#define ROWS 2000

static const size_t first_column = 0;

static int compare_rows(const void *a, const void *b, void *context)
{
    const tarn_column *column = context;
    tarn_value left = tarn_column_value(column, *(const uint32_t *)a);
    tarn_value right = tarn_column_value(column, *(const uint32_t *)b);

    if (left.is_null || right.is_null)
        return right.is_null - left.is_null;
    return tarn_value_compare(column->type, &left, &right);
}

/* Sorted, so that the bounds are tight and a wrong one shows. */
static tarn_batch *sorted_batch(const tarn_schema *schema, uint64_t *seed)
{
    tarn_batch *random = test_random_batch(schema, seed, ROWS);
    tarn_batch *sorted = NULL;
    uint32_t order[ROWS];

    for (uint32_t i = 0; i < ROWS; i++)
        order[i] = i;
    qsort_r(order, ROWS, sizeof order[0], compare_rows, random->children[0]);
    OK(tarn_column_take(random, order, ROWS, &sorted, &err));
    tarn_column_release(random);
    return sorted;
}

static void write_sorted(test_parquet *file, const tarn_batch *batch, size_t group_rows)
{
    test_parquet_write(file, batch,
                       (tarn_parquet_write_options){.row_group_rows = group_rows,
                                                    .page_bytes = 256,
                                                    .sorted_by = &first_column,
                                                    .sorted_by_count = 1});
}

/* Marks the rows that are kept, and returns how many they are. The filter has one column. */
static size_t prune(tarn_arena *arena, test_parquet *file, const tarn_expr *filter,
                    size_t file_column, bool *kept)
{
    tarn_points points;
    tarn_parquet_filter options = {filter, 1, &file_column, &points, {0, ROWS}};
    tarn_row_range *ranges = NULL;
    size_t range_count = 0;
    size_t count = 0;

    OK(tarn_prune_points(arena, filter, 0, &points, &err));
    OK(tarn_parquet_prune(arena, file->object, file->footer, &options, &ranges, &range_count,
                          &err));
    memset(kept, 0, ROWS);
    for (size_t i = 0; i < range_count; i++) {
        REQUIRE(i == 0 || ranges[i - 1].end < ranges[i].start, "ranges out of order");
        for (uint64_t row = ranges[i].start; row < ranges[i].end; row++, count++)
            kept[row] = true;
    }
    return count;
}

static const tarn_expr *compile(tarn_arena *arena, const tarn_schema *schema, const char *text)
{
    const tarn_expr *filter = NULL;

    OK(tarn_expr_compile_filter(arena, schema, text, &filter, &err));
    return filter;
}

static const char *random_literal(tarn_arena *arena, uint64_t *seed, const tarn_column *column)
{
    tarn_value value = tarn_column_value(column, test_below(seed, ROWS));
    tarn_builder text = {0};

    tarn_value_format_literal(column->type, &value, &text);
    const char *literal = tarn_arena_string(arena, tarn_builder_string(&text));
    tarn_builder_free(&text);
    return literal;
}

static const char *random_filter(tarn_arena *arena, uint64_t *seed, const tarn_column *column)
{
    static const char *const operators[] = {"=", "<>", "<", "<=", ">", ">="};
    const char *negation = test_below(seed, 4) ? "" : "NOT ";
    const char *literal = random_literal(arena, seed, column);
    size_t choice = test_below(seed, TARN_COUNT(operators) + 2);

    if (choice < TARN_COUNT(operators))
        return tarn_arena_printf(arena, "%s(c0 %s %s)", negation, operators[choice], literal);
    if (choice == TARN_COUNT(operators))
        return tarn_arena_printf(arena, "c0 IS %sNULL", negation);
    return tarn_arena_printf(arena, "c0 %sIN (%s, %s)", negation, literal,
                             random_literal(arena, seed, column));
}

TEST_EACH(no_row_that_passes_is_ever_pruned, 80) /* M2 */
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};
    const tarn_schema *schema = test_random_schema(&arena, &seed, 1, 0);
    tarn_batch *batch =
        _i % 4 ? sorted_batch(schema, &seed) : test_random_batch(schema, &seed, ROWS);
    test_parquet file = {0};

    write_sorted(&file, batch, 300);
    OK(test_parquet_open(&file, _i % 2, &err));
    for (int round = 0; round < 40; round++) {
        const char *text = random_filter(&arena, &seed, batch->children[0]);
        const tarn_expr *filter = compile(&arena, schema, text);
        bool kept[ROWS];
        uint32_t rows[ROWS];
        size_t count = 0;
        prune(&arena, &file, filter, 0, kept);
        OK(tarn_evaluate_filter(filter, batch->children, ROWS, rows, &count, &err));
        for (size_t i = 0; i < count; i++)
            REQUIRE(kept[rows[i]], "%s lost row %u", text, rows[i]);
    }
    ck_assert_uint_eq(file.memory.bytes_held, 0);
    test_parquet_close(&file);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

/* 0, 2, 4 and so on, as int32. */
static void write_evens(tarn_arena *arena, test_parquet *file)
{
    const tarn_schema *schema = test_schema(arena, "id int32");
    tarn_batch *batch = NULL;

    OK(tarn_column_new(schema, ROWS, &batch, &err));
    OK(tarn_column_new(&schema->children[0].type, ROWS, &batch->children[0], &err));
    for (int32_t i = 0; i < ROWS; i++)
        ((int32_t *)batch->children[0]->values)[i] = 2 * i;
    write_sorted(file, batch, ROWS / 2);
    tarn_column_release(batch);
}

TEST(statistics_blooms_and_pages_each_rule_rows_out_of_a_column_since_widened)
{
    tarn_arena arena = {0};
    const tarn_schema *schema = test_schema(&arena, "id int64");
    test_parquet file = {0};
    bool kept[ROWS];
    size_t false_hits = 0;

    write_evens(&arena, &file);
    ck_assert_uint_eq(prune(&arena, &file, compile(&arena, schema, "id > 3998"), 0, kept), 0);
    ck_assert_uint_eq(file.memory.reads, 0);
    ck_assert_uint_le(prune(&arena, &file, compile(&arena, schema, "id IN (6, 3000)"), 0, kept),
                      128);
    ck_assert(kept[3] && kept[1500]);
    for (int odd = 1; odd < 400; odd += 2) {
        const char *text = tarn_arena_printf(&arena, "id = %d", odd);
        false_hits += prune(&arena, &file, compile(&arena, schema, text), 0, kept) > 0;
    }
    ck_assert_uint_le(false_hits, 10);
    test_parquet_close(&file);
    tarn_arena_free(&arena);
}

TEST(a_missing_column_is_null_and_an_opaque_one_may_be_anything)
{
    tarn_arena arena = {0};
    const tarn_schema *schema = test_schema(&arena, "added int64");
    const tarn_expr *is_null = compile(&arena, schema, "added IS NULL");
    const tarn_expr *is_one = compile(&arena, schema, "added = 1");
    test_parquet file = {0};
    bool kept[ROWS];

    write_evens(&arena, &file);
    ck_assert_uint_eq(prune(&arena, &file, is_null, TARN_PARQUET_NO_COLUMN, kept), ROWS);
    ck_assert_uint_eq(prune(&arena, &file, is_one, TARN_PARQUET_NO_COLUMN, kept), 0);
    ck_assert_uint_eq(prune(&arena, &file, is_one, TARN_PARQUET_OPAQUE_COLUMN, kept), ROWS);
    test_parquet_close(&file);
    tarn_arena_free(&arena);
}

TEST(float_bounds_from_polars_are_not_trusted)
{
    tarn_arena arena = {0};
    tarn_batch *batch = test_batch(&arena, "x float64", "1; 2");
    const tarn_expr *filter = compile(&arena, batch->type, "x = 0");
    test_parquet file = {0};
    bool kept[ROWS];

    write_sorted(&file, batch, 0);
    ck_assert_uint_eq(prune(&arena, &file, filter, 0, kept), 0);
    const tarn_bytes polars = tarn_bytes_of("Polars");
    memcpy(memmem(file.bytes.data, file.bytes.len, "tarn version", 12), polars.data, polars.len);
    OK(test_parquet_open(&file, false, &err));
    ck_assert_uint_eq(prune(&arena, &file, filter, 0, kept), 2);
    test_parquet_close(&file);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

TEST(locating_a_range_of_keys_is_exact_to_a_page)
{
    uint64_t seed = 1;
    tarn_arena arena = {0};
    test_parquet file = {0};

    write_evens(&arena, &file);
    for (int round = 0; round < 500; round++) {
        size_t first = test_below(&seed, ROWS);
        size_t last = first + test_below(&seed, ROWS - first);
        uint8_t words[2][8];
        tarn_row_range got;
        tarn_order_store_word(tarn_order_of_int64(2 * (int64_t)first), words[0]);
        tarn_order_store_word(tarn_order_of_int64(2 * (int64_t)last), words[1]);
        OK(tarn_parquet_locate(file.object, file.footer, 0, &(tarn_bytes){words[0], 8},
                               &(tarn_bytes){words[1], 8}, &got, &err));
        REQUIRE(first - got.start < 64 && got.end - 1 - last < 64, "rows %zu to %zu", first, last);
    }
    test_parquet_close(&file);
    tarn_arena_free(&arena);
}
