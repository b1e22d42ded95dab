#include "client/arrow/appender.h"

#include "tests/support/columns.h"

TEST(nested_rows_read_back_as_they_were_appended)
{
    static const char rows[] = "1,'a, ''b''',[{1,[x,null]},null]; null,'',null; 3,null,[]";
    tarn_arena arena = {0};
    tarn_batch *batch =
        test_batch(&arena, "id int8, s string, l list<struct<n int32, t list<string>>>", rows);

    test_column_is(batch, rows);
    ck_assert_uint_eq(tarn_column_null_count(batch->children[2]), 1);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

TEST_EACH(random_rows_keep_the_invariants_and_survive_text, 4)
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};
    const tarn_schema *schema = test_random_schema(&arena, &seed, 40, 3);
    tarn_batch *batch = test_random_batch(schema, &seed, 100);
    tarn_batch *parsed = test_column_of(schema, test_column_text(&arena, batch));

    OK(tarn_schema_check(schema, &err));
    test_columns_equal(batch, parsed);
    tarn_column_release(batch);
    tarn_column_release(parsed);
    tarn_arena_free(&arena);
}

TEST(an_appender_starts_again_after_finish_and_keeps_a_failure)
{
    tarn_appender *appender = NULL;
    tarn_column *first = NULL;
    tarn_column *second = NULL;
    tarn_value value = {.bytes = tarn_bytes_of("longer than twelve")};

    OK(tarn_appender_new(tarn_type_simple(TARN_TYPE_STRING), &appender, &err));
    tarn_appender_value(appender, &value);
    OK(tarn_appender_finish(appender, &first, &err));
    value.bytes = tarn_bytes_of("another long value");
    tarn_appender_null(appender);
    tarn_appender_value(appender, &value);
    OK(tarn_appender_finish(appender, &second, &err));
    test_column_is(first, "longer than twelve");
    test_column_is(second, "null; another long value");

    value.bytes.len = TARN_VALUE_MAX_BYTES + 1;
    tarn_appender_value(appender, &value);
    tarn_appender_null(appender);
    FAILS(tarn_appender_finish(appender, &second, &err), TARN_TOO_LARGE, "the limit is");
    tarn_column_release(first);
    tarn_column_release(second);
    tarn_appender_free(appender);
}
