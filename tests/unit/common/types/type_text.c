#include "common/types/type_text.h"

#include "tests/support/columns.h"

TEST(a_type_reads_back_from_its_spelling)
{
    for (uint64_t round = 0, seed = 2; round < 500; round++) {
        tarn_arena arena = {0};
        tarn_builder text = {0};
        const tarn_type *type = test_random_type(&arena, &seed, 3);

        tarn_type_format(type, &text);
        const tarn_type *back = test_type(&arena, tarn_builder_string(&text));
        REQUIRE(tarn_type_equal(type, back) && type->layout == back->layout, "%s",
                tarn_builder_string(&text));
        tarn_builder_free(&text);
        tarn_arena_free(&arena);
    }
}
