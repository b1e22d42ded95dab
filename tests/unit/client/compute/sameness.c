#include "client/compute/sameness.h"

#include "client/arrow/select.h"
#include "tests/support/columns.h"

#define ROWS 40

static bool spell_alike(const tarn_column *left, size_t a, const tarn_column *right, size_t b)
{
    tarn_builder bytes[2] = {0};

    tarn_sameness_spell(left, a, &bytes[0]);
    tarn_sameness_spell(right, b, &bytes[1]);
    bool is_alike = tarn_bytes_equal(tarn_builder_bytes(&bytes[0]), tarn_builder_bytes(&bytes[1]));
    tarn_builder_free(&bytes[0]);
    tarn_builder_free(&bytes[1]);
    return is_alike;
}

static bool are_kept(const tarn_column *left, uint32_t a, const tarn_column *right, uint32_t b)
{
    tarn_row_matches one = {&(tarn_row_match){a, b}, 1};

    tarn_sameness_keep(left, right, &one);
    return one.count == 1;
}

TEST(rows_of_any_type_are_the_same_as_their_copies_and_differ_from_others)
{
    uint64_t seed = test_seed(0);

    for (int round = 0; round < 200; round++) {
        tarn_arena arena = {0};
        tarn_column *left =
            test_random_column(test_random_type(&arena, &seed, 2), &seed, ROWS, true);
        tarn_column *right = NULL;
        OK(tarn_column_compact(left, &right, &err));
        for (uint32_t a = 0; a < ROWS; a++) {
            for (uint32_t b = 0; b < ROWS; b++) {
                bool is_same = are_kept(left, a, right, b);
                REQUIRE(is_same == spell_alike(left, a, right, b), "rows %u and %u", a, b);
                REQUIRE(is_same ? test_rows_equal(left, a, right, b) : a != b, "rows %u, %u", a, b);
            }
        }
        tarn_column_release(left);
        tarn_column_release(right);
        tarn_arena_free(&arena);
    }
}

TEST(values_that_look_alike_are_told_apart)
{
    tarn_arena arena = {0};
    tarn_batch *rows = test_batch(&arena, "f float64, a string, b string, l list<int8>",
                                  "0,x,y,[]; -0.0,x,y,[]; 0,xy,'',[]; 0,xy,null,[]; 0,x,y,null;"
                                  "0,x,y,[null]; nan,x,y,[]");

    for (uint32_t a = 0; a < rows->length; a++) {
        for (uint32_t b = 0; b < rows->length; b++) {
            ck_assert(are_kept(rows, a, rows, b) == (a == b));
            ck_assert(spell_alike(rows, a, rows, b) == (a == b));
        }
    }
    tarn_column_release(rows);
    tarn_arena_free(&arena);
}
