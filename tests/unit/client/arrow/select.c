#include "client/arrow/select.h"

#include "tests/support/columns.h"

#define SEEDS 8
#define ROUNDS 25

/* Sliced, so that offsets do not start from 0 and heaps hold more than the rows need. */
static tarn_column *random_slice(const tarn_type *type, uint64_t *seed, size_t length)
{
    tarn_column *whole = test_random_column(type, seed, length + 20, true);
    tarn_column *slice = NULL;
    size_t start = test_below(seed, 21);

    OK(tarn_column_slice(whole, start, length, &slice, &err));
    test_column_check(slice);
    for (size_t row = 0; row < length; row++)
        REQUIRE(test_rows_equal(slice, row, whole, start + row), "row %zu of a slice", row);
    tarn_column_release(whole);
    return slice;
}

TEST_EACH(take_gives_the_rows_asked_for_and_nulls_for_the_rest, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};

    for (size_t round = 0; round < ROUNDS; round++) {
        tarn_column *column = random_slice(test_random_type(&arena, &seed, 3), &seed, round * 3);
        tarn_column *taken = NULL;
        uint32_t rows[100];
        size_t count = test_below(&seed, TARN_COUNT(rows));
        bool with_nulls = round % 2 == 0;

        for (size_t i = 0; i < count; i++) {
            bool absent = with_nulls && (round == 0 || test_below(&seed, 4) == 0);
            rows[i] = absent ? TARN_NULL_ROW : (uint32_t)test_below(&seed, column->length);
        }
        OK((with_nulls ? tarn_column_take_or_null : tarn_column_take)(column, rows, count, &taken,
                                                                      &err));
        test_column_check(taken);
        ck_assert_uint_eq(taken->length, count);
        for (size_t i = 0; i < count; i++)
            REQUIRE(rows[i] == TARN_NULL_ROW ? !tarn_column_is_valid(taken, i)
                                             : test_rows_equal(taken, i, column, rows[i]),
                    "row %zu of %s", i, tarn_type_name(column->type).text);
        tarn_column_release(column);
        tarn_column_release(taken);
    }
    tarn_arena_free(&arena);
}

TEST(take_from_a_column_larger_than_the_cache)
{
    enum {
        ROWS = 200000
    };
    static uint32_t rows[ROWS];
    tarn_column *column = NULL;
    tarn_column *taken = NULL;
    uint64_t seed = 1;

    OK(tarn_column_new(tarn_type_simple(TARN_TYPE_UINT64), ROWS, &column, &err));
    for (size_t i = 0; i < ROWS; i++) {
        ((uint64_t *)column->values)[i] = i * 3;
        rows[i] = (uint32_t)test_below(&seed, ROWS);
    }
    OK(tarn_column_take(column, rows, ROWS, &taken, &err));
    for (size_t i = 0; i < ROWS; i++)
        REQUIRE(((uint64_t *)taken->values)[i] == rows[i] * 3ULL, "row %zu", i);
    tarn_column_release(column);
    tarn_column_release(taken);
}

TEST_EACH(concat_joins_parts_in_order_and_compact_changes_no_row, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};

    for (size_t round = 0; round < ROUNDS; round++) {
        const tarn_type *type = test_random_type(&arena, &seed, 3);
        tarn_column *parts[5];
        tarn_column *whole = NULL;
        tarn_column *compact = NULL;
        size_t count = 1 + test_below(&seed, TARN_COUNT(parts));
        size_t at = 0;

        for (size_t i = 0; i < count; i++)
            parts[i] = random_slice(type, &seed, test_below(&seed, 4) * 17);
        OK(tarn_column_concat(parts, count, &whole, &err));
        test_column_check(whole);
        for (size_t i = 0; i < count; i++) {
            for (size_t row = 0; row < parts[i]->length; row++)
                REQUIRE(test_rows_equal(whole, at++, parts[i], row), "part %zu, row %zu", i, row);
            tarn_column_release(parts[i]);
        }
        ck_assert_uint_eq(whole->length, at);
        OK(tarn_column_compact(whole, &compact, &err));
        test_columns_equal(compact, whole);
        tarn_column_release(whole);
        tarn_column_release(compact);
    }
    tarn_arena_free(&arena);
}

TEST_EACH(a_take_across_parts_equals_one_from_their_concatenation, SEEDS)
{
    enum {
        MOST_PARTS = 5,
        MOST_ROWS = 40
    };
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};

    for (size_t round = 0; round < ROUNDS; round++) {
        const tarn_type *type = test_random_type(&arena, &seed, 1);
        tarn_column *parts[MOST_PARTS];
        uint32_t owners[MOST_PARTS * MOST_ROWS];
        uint32_t rows[MOST_ROWS];
        tarn_column *whole = NULL;
        tarn_column *expected = NULL;
        tarn_column *taken = NULL;
        size_t count = 1 + test_below(&seed, MOST_PARTS);
        size_t length = 0;

        for (uint32_t i = 0; i < count; i++) {
            parts[i] = random_slice(type, &seed, 1 + test_below(&seed, MOST_ROWS));
            for (size_t row = 0; row < parts[i]->length; row++)
                owners[length++] = i;
        }
        for (size_t i = 0; i < MOST_ROWS; i++)
            rows[i] = (uint32_t)test_below(&seed, length);
        OK(tarn_column_concat(parts, count, &whole, &err));
        OK(tarn_column_take(whole, rows, MOST_ROWS, &expected, &err));
        OK(tarn_column_take_across(parts, count, owners, rows, MOST_ROWS, &taken, &err));
        while (count > 0)
            tarn_column_release(parts[--count]);
        test_column_check(taken);
        test_columns_equal(taken, expected);
        tarn_column_release(whole);
        tarn_column_release(expected);
        tarn_column_release(taken);
    }
    tarn_arena_free(&arena);
}

TEST(concat_and_compact_let_go_of_text_that_no_row_needs)
{
    tarn_arena arena = {0};
    tarn_column *parts[] = {
        test_column(&arena, "string", "the first long value; a"),
        test_column(&arena, "string", "the second long value; a third long one")};
    tarn_column *whole = NULL;
    tarn_column *slices[2];
    tarn_column *joined = NULL;
    tarn_column *compact = NULL;

    OK(tarn_column_concat(parts, 2, &whole, &err));
    ck_assert_uint_eq(whole->heap_count, 2);
    OK(tarn_column_slice(whole, 1, 1, &slices[0], &err));
    OK(tarn_column_slice(whole, 3, 1, &slices[1], &err));
    OK(tarn_column_concat(slices, 2, &joined, &err));
    ck_assert_uint_eq(joined->heap_count, 1);
    OK(tarn_column_compact(joined, &compact, &err));
    test_column_is(compact, "a; a third long one");
    ck_assert_uint_eq(compact->heaps[0]->size, strlen("a third long one"));

    tarn_column *all[] = {parts[0], parts[1], whole, slices[0], slices[1], joined, compact};
    for (size_t i = 0; i < TARN_COUNT(all); i++)
        tarn_column_release(all[i]);
    tarn_arena_free(&arena);
}

TEST(unread_columns_of_a_batch_stay_unread)
{
    tarn_arena arena = {0};
    tarn_batch *batch = test_batch(&arena, "a int8, b string", "1,x; 2,y");
    tarn_batch *taken = NULL;
    tarn_batch *joined = NULL;

    tarn_column_release(batch->children[0]);
    batch->children[0] = NULL;
    OK(tarn_column_take(batch, (uint32_t[]){1}, 1, &taken, &err));
    OK(tarn_column_concat((tarn_batch *[]){taken, batch}, 2, &joined, &err));
    test_column_is(joined, "unread,y; unread,x; unread,y");
    tarn_column_release(batch);
    tarn_column_release(taken);
    tarn_column_release(joined);
    tarn_arena_free(&arena);
}
