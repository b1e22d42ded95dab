#include "client/compute/cast.h"

#include "client/arrow/select.h"
#include "common/types/convert.h"
#include "tests/support/columns.h"

/* A case that fails has its row, from 1, and part of the message. */
static const struct {
    const char *from, *rows, *to, *result;
    size_t bad_row;
} cases[] = {
    {"int64", "1; null; -128", "int8", "1; null; -128", 0},
    {"int64", "1; 128", "int8", "128 is out of range for int8", 2},
    {"int64", "9007199254740993", "float64", "would be rounded", 1},
    {"float64", "0.1; 2", "decimal(9,2)", "0.10; 2.00", 0},
    {"float64", "2; 2.5", "int32", "2.5 would be rounded", 2},
    {"float64", "nan", "int32", "out of range", 1},
    {"float64", "1e300", "float32", "out of range", 1},
    {"timestamp(ns)", "2027-01-02T00:00:00.000000001", "timestamp(us)", "would be rounded", 1},
    {"timestamp(ns)", "2027-01-02", "date", "2027-01-02", 0},
    {"timestamp(us)", "2027-01-02", "timestamptz", "time zone", 1},
    {"string", "1", "int64", "cannot store string as int64", 1},
    {"string", "'[1]'; oops", "json", "'oops' is not a valid json", 2},
    {"binary", "61; ff", "string", "not UTF-8", 2},
    {"list<int64>", "[1]; []; [2,300]", "list<int8>", "300", 3},
    {"list<int64>", "[1,2]; null; [3]", "fixed_list<int64, 2>", "1 items", 3},
    {"map<string, int8>", "[{a,1}]", "map<string, int64>", "[{a,1}]", 0},
    {"list<struct<key string, value int8>>", "[{a,1}]", "map<string, int64>", "[{a,1}]", 0},
    {"struct<B int8, a int8>", "{1,2}", "struct<a int64, b int64, c bool>", "2,1,null", 0},
    {"struct<a int8, z int8>", "{1,2}", "struct<a int8>", "no field \"z\"", 1},
    {"struct<a int8>", "{1}; {null}", "struct<a int8 not null>", "\"a\" cannot be null", 2},
};

TEST_EACH(a_cast_keeps_each_value_or_names_it, TARN_COUNT(cases))
{
    tarn_arena arena = {0};
    tarn_column *column = test_column(&arena, cases[_i].from, cases[_i].rows), *out = NULL;
    const tarn_type *to = test_type(&arena, cases[_i].to);
    size_t row = 0;

    if (cases[_i].bad_row) {
        FAILS(tarn_cast(column, to, TARN_CAST_BY_NAME, &out, &row, &err), TARN_INVALID,
              cases[_i].result);
        ck_assert_uint_eq(row + 1, cases[_i].bad_row);
    } else {
        OK(tarn_cast(column, to, TARN_CAST_BY_NAME, &out, &row, &err));
        test_column_is(out, cases[_i].result);
    }
    tarn_column_release(out);
    tarn_column_release(column);
    tarn_arena_free(&arena);
}

TEST(stored_fields_follow_their_ids_and_share_their_memory)
{
    tarn_arena arena = {0};
    tarn_batch *file = test_batch(&arena, "a int8, b int8, c int8", "1,2,3"), *out = NULL;
    const tarn_schema *table = test_schema(&arena, "a int8, b int8, c int8");

    for (int i = 0; i < 3; i++) {
        file->type->children[i].id = i + 1;
        table->children[i].id = (int[]){2, 1, 4}[i];
    }
    OK(tarn_cast(file, table, TARN_CAST_BY_ID, &out, NULL, &err));
    test_column_is(out, "2,1,null");
    ck_assert_ptr_eq(out->children[0]->values, file->children[1]->values);
    tarn_column_release(out);
    tarn_column_release(file);
    tarn_arena_free(&arena);
}

TEST(items_outside_a_slice_are_not_refused)
{
    tarn_arena arena = {0};
    tarn_column *lists = test_column(&arena, "list<int64>", "[300]; [1,2]; [400]"), *slice, *out;

    OK(tarn_column_slice(lists, 1, 1, &slice, &err));
    OK(tarn_cast(slice, test_type(&arena, "list<int8>"), TARN_CAST_BY_NAME, &out, NULL, &err));
    test_column_is(out, "[1,2]");
    tarn_column_release(out);
    tarn_column_release(slice);
    tarn_column_release(lists);
    tarn_arena_free(&arena);
}

TEST(columns_cast_as_their_values_convert)
{
    for (uint64_t round = 0, seed = 4; round < 20000; round++) {
        tarn_arena arena = {0};
        const tarn_type *from = test_random_type(&arena, &seed, 0),
                        *to = test_random_type(&arena, &seed, 0);
        tarn_column *column = test_random_column(from, &seed, 1, true), *out = NULL;
        tarn_value value = tarn_column_value(column, 0), wanted;
        tarn_builder room = {0};

        if (!value.is_null && tarn_convert_is_implicit(from, to) && from->kind != TARN_TYPE_JSON) {
            tarn_status status =
                tarn_convert(from, &value, to, TARN_CONVERT_EXACT, &room, &wanted, NULL);
            bool agrees = tarn_cast(column, to, TARN_CAST_BY_NAME, &out, NULL, NULL) == status;
            tarn_value got = out ? tarn_column_value(out, 0) : value;
            REQUIRE(agrees && (!out || tarn_value_compare(to, &got, &wanted) == 0), "%s %s to %s",
                    tarn_type_name(from).text, tarn_value_name(from, &value).text,
                    tarn_type_name(to).text);
        }
        tarn_builder_free(&room);
        tarn_column_release(out);
        tarn_column_release(column);
        tarn_arena_free(&arena);
    }
}
