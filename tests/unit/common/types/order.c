#include "common/types/order.h"

#include "tests/support/columns.h"

/* Stored tables depend on these. The buckets are out of 65,536. */
static const struct {
    const char *type, *value, *bytes;
    uint32_t bucket;
} vectors[] = {
    {"bool", "true", "8000000000000001", 52830},
    {"int8", "-1", "7fffffffffffffff", 63538},
    {"int16", "-1", "7fffffffffffffff", 63538},
    {"int32", "-1", "7fffffffffffffff", 63538},
    {"int64", "-1", "7fffffffffffffff", 63538},
    {"uint8", "34", "8000000000000022", 49101},
    {"uint16", "34", "8000000000000022", 49101},
    {"uint32", "34", "8000000000000022", 49101},
    {"uint64", "34", "0000000000000022", 43850},
    {"float16", "1.5", "bff8000000000000", 55265},
    {"float32", "-1.5", "4007ffffffffffff", 32441},
    {"float64", "-0.0", "8000000000000000", 47018},
    {"float64", "nan", "fff8000000000000", 3833},
    {"decimal(9,2)", "-0.01", "7fffffffffffffffffffffffffffffff", 65355},
    {"date", "1970-01-03", "8000000000000002", 44706},
    {"time(ms)", "00:00:01", "80000000000003e8", 543},
    {"timestamp(us)", "1969-12-31 23:59:59", "7ffffffffff0bdc0", 49692},
    {"duration(s)", "PT90S", "800000000000005a", 61186},
    {"string", "", "", 11526},
    {"string", "tarné", "7461726ec3a9", 32697},
    {"json", "{}", "7b7d", 4937},
    {"binary", "00ff", "00ff", 43419},
    {"fixed_binary(2)", "0102", "0102", 2067},
    {"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09677c4bbda4793f349cb785e7", 20118},
};

TEST_EACH(order_bytes_and_buckets_never_change, TARN_COUNT(vectors))
{
    tarn_arena arena = {0};
    tarn_builder bytes = {0}, hex = {0};
    const tarn_type *type = test_type(&arena, vectors[_i].type);
    tarn_value value;

    OK(tarn_value_parse(&arena, type, tarn_bytes_of(vectors[_i].value), &value, &err));
    tarn_order_append(type, &value, false, &bytes);
    tarn_builder_hex(&hex, tarn_builder_bytes(&bytes));
    ck_assert_str_eq(tarn_builder_string(&hex), vectors[_i].bytes);
    ck_assert_uint_eq(tarn_order_bucket(tarn_builder_bytes(&bytes), 65536), vectors[_i].bucket);
    tarn_builder_free(&bytes);
    tarn_builder_free(&hex);
    tarn_arena_free(&arena);
}

TEST(delimiting_keeps_the_columns_of_a_key_apart)
{
    const tarn_type *binary = tarn_type_simple(TARN_TYPE_BINARY);
    tarn_builder key = {0};

    tarn_order_append(binary, &(tarn_value){.bytes = {(const uint8_t *)"a\0b", 3}}, true, &key);
    tarn_order_append(binary, &(tarn_value){.bytes = tarn_bytes_of("c")}, false, &key);
    ck_assert_uint_eq(key.len, 7);
    ck_assert_mem_eq(key.data, "a\0\377b\0\0c", 7);
    tarn_builder_free(&key);
}

static int sign(int order)
{
    return (order > 0) - (order < 0);
}

TEST(bytes_sort_as_values_do_and_both_they_and_text_read_back)
{
    for (uint64_t round = 0, seed = 1; round < 400; round++) {
        tarn_arena arena = {0};
        const tarn_type *type = test_random_type(&arena, &seed, 0);
        tarn_column *column = test_random_column(type, &seed, 100, false);

        for (size_t row = 1; row < column->length && type->kind != TARN_TYPE_NULL; row++) {
            tarn_value a = tarn_column_value(column, row - 1), b = tarn_column_value(column, row),
                       back;
            tarn_builder x = {0}, y = {0}, text = {0};
            tarn_order_append(type, &a, true, &x);
            tarn_order_append(type, &b, true, &y);
            REQUIRE(sign(tarn_bytes_compare(tarn_builder_bytes(&x), tarn_builder_bytes(&y))) ==
                        sign(tarn_value_compare(type, &a, &b)),
                    "%s and %s", tarn_value_name(type, &a).text, tarn_value_name(type, &b).text);

            tarn_cursor cursor = tarn_cursor_over(tarn_builder_bytes(&x));
            OK(tarn_order_read(&arena, type, &cursor, true, &back, &err));
            REQUIRE(cursor.left == 0 && tarn_value_compare(type, &a, &back) == 0, "bytes of %s",
                    tarn_value_name(type, &a).text);

            tarn_value_format(type, &a, &text);
            OK(tarn_value_parse(&arena, type, tarn_builder_bytes(&text), &back, &err));
            REQUIRE(tarn_value_compare(type, &a, &back) == 0, "text %s",
                    tarn_builder_string(&text));
            tarn_builder_free(&x);
            tarn_builder_free(&y);
            tarn_builder_free(&text);
        }
        tarn_column_release(column);
        tarn_arena_free(&arena);
    }
}
