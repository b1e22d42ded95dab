#include "client/arrow/column.h"

#include "tests/support/columns.h"

TEST(a_column_of_nulls_is_null_at_every_depth)
{
    uint64_t seed = 1;
    tarn_arena arena = {0};
    tarn_column *column = NULL;

    OK(tarn_column_new_nulls(test_random_schema(&arena, &seed, 60, 3), 9, &column, &err));
    test_column_check(column);
    ck_assert_uint_eq(tarn_column_null_count(column), 9);
    tarn_column_release(column);
    tarn_arena_free(&arena);
}

TEST(adding_a_heap_leaves_the_column_that_shared_its_heaps_alone)
{
    tarn_arena arena = {0};
    tarn_column *first = test_column(&arena, "string", "longer than twelve");
    tarn_column *second = NULL;
    tarn_buffer *heap = tarn_buffer_new(1);
    uint32_t index = 0;

    OK(tarn_column_share(first, first->type, 0, 1, &second, &err));
    for (int i = 0; i < 2; i++) {
        OK(tarn_column_add_heap(second, heap, &index, &err));
        ck_assert_uint_eq(index, 1);
    }
    ck_assert_uint_eq(first->heap_count, 1);
    tarn_column_release(first);
    test_column_is(second, "longer than twelve");
    tarn_column_release(second);
    tarn_buffer_release(heap);
    tarn_arena_free(&arena);
}

TEST(size_counts_only_the_rows_own_bytes)
{
    tarn_arena arena = {0};
    tarn_column *lists =
        test_column(&arena, "list<string>", "[some other long value]; [a,thirteen char]");
    tarn_column *last = NULL;

    OK(tarn_column_share(lists, lists->type, 1, 1, &last, &err));
    last->children[0] = tarn_column_retain(lists->children[0]);
    ck_assert_uint_eq(tarn_column_size(last), 2 * sizeof(uint32_t) + 2 * sizeof(tarn_view) + 13);
    tarn_column_release(lists);
    tarn_column_release(last);
    tarn_arena_free(&arena);
}

TEST(too_many_rows_are_refused)
{
    tarn_column *column = NULL;
    FAILS(
        tarn_column_new(tarn_type_simple(TARN_TYPE_INT8), TARN_COLUMN_MAX_ROWS + 1, &column, &err),
        TARN_TOO_LARGE, "the limit is 2147483647");
}
