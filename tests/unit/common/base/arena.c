#include "common/base/arena.h"

#include "tests/support/test.h"

TEST(an_arena_stops_at_its_limit)
{
    tarn_arena arena = {.limit_bytes = 10000};
    size_t given = 0;
    while (tarn_arena_alloc(&arena, 96))
        given += 96;
    ck_assert(arena.exhausted);
    ck_assert_uint_gt(given, 9000);
    ck_assert_uint_le(given, 10000);
    tarn_arena_free(&arena);
    ck_assert_ptr_null(tarn_arena_array(&arena, SIZE_MAX / 2, 4));
    ck_assert_str_eq(tarn_arena_printf(&arena, "%s-%d", "a", 1), "a-1");
    tarn_arena_free(&arena);
}
