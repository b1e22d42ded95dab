#include "client/formats/hive.h"

#include "tests/support/columns.h"

TEST(markers_checksums_and_unfinished_work_are_hidden)
{
    const char *hidden[] = {"_SUCCESS",     "a=1/.part-0.crc", "_temporary/0/a=1/p.parquet",
                            ".staging/p",   "a=1/_metadata",   "p.parquet._COPYING_",
                            "a=1_$folder$", "a=1/part-0.crc",  "_a=1"};
    const char *shown[] = {"000000_0", "_a=1/p.parquet", "a=_/p", "a=.5/p", "a_/b_.parquet"};

    for (size_t i = 0; i < TARN_COUNT(hidden); i++)
        ck_assert_msg(tarn_hive_is_hidden(hidden[i]), "%s", hidden[i]);
    for (size_t i = 0; i < TARN_COUNT(shown); i++)
        ck_assert_msg(!tarn_hive_is_hidden(shown[i]), "%s", shown[i]);
}

TEST(other_table_formats_are_known_by_their_marks)
{
    ck_assert_str_eq(tarn_hive_table_format("t/_delta_log/00000.json"), "Delta Lake");
    ck_assert_str_eq(tarn_hive_table_format(".hoodie/hoodie.properties"), "Hudi");
    ck_assert_str_eq(tarn_hive_table_format("metadata/v1.gz.metadata.json"), "Iceberg");
    ck_assert_ptr_null(tarn_hive_table_format("my_delta_log/a.parquet"));
    ck_assert_ptr_null(tarn_hive_table_format("metadata/a.parquet"));
}

TEST(folders_are_unescaped_once_and_only_the_default_partition_is_null)
{
    tarn_arena arena = {0};
    tarn_hive_pair *pairs = NULL;
    size_t count = 0;

    OK(tarn_hive_split(&arena,
                       "x/a%20b=x%253Ay+%2F/c=100%/d=a=b%zz/e=/f=__HIVE_DEFAULT_PARTITION__/"
                       "=1/g=1.parquet",
                       &pairs, &count, &err));
    ck_assert_uint_eq(count, 5);
    ck_assert_str_eq(pairs[0].name, "a b");
    const char *values[] = {"x%3Ay+/", "100%", "a=b%zz", ""};
    for (size_t i = 0; i < TARN_COUNT(values); i++)
        ck_assert(pairs[i].value.data &&
                  tarn_bytes_equal(pairs[i].value, tarn_bytes_of(values[i])));
    ck_assert_ptr_null(pairs[4].value.data);
    FAILS(tarn_hive_split(&arena, "a=1/A=2/f", &pairs, &count, &err), TARN_INVALID, "two of its");
    FAILS(tarn_hive_split(&arena, "a%00=1/f", &pairs, &count, &err), TARN_INVALID, "a%00");
    tarn_arena_free(&arena);
}

TEST(a_type_is_guessed_only_if_no_spelling_is_lost)
{
    const char *cases[][3] = {
        {"1", "-20", "int64"},
        {"1", "00501", "string"},
        {"1", "+1", "string"},
        {"1", "-0", "string"},
        {"1", "1.0", "string"},
        {"1", "1e3", "string"},
        {"1", " 1", "string"},
        {"1", "", "string"},
        {"1", "NULL", "string"},
        {"1", "9223372036854775808", "string"},
        {"2024-02-29", "0001-01-01", "date"},
        {"2024-02-29", "2023-02-29", "string"},
        {"2024-02-29", "2024-02-29 00:00:00", "string"},
        {"true", "false", "bool"},
        {"true", "True", "string"},
    };

    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_hive_guess guess = {0};
        tarn_hive_guess_add(&guess, (tarn_bytes){0});
        ck_assert_int_eq(tarn_hive_guess_type(&guess)->kind, TARN_TYPE_STRING);
        tarn_hive_guess_add(&guess, tarn_bytes_of(cases[i][0]));
        tarn_hive_guess_add(&guess, tarn_bytes_of(cases[i][1]));
        tarn_short_text name = tarn_type_name(tarn_hive_guess_type(&guess));
        ck_assert_msg(strcmp(name.text, cases[i][2]) == 0, "%s: %s", cases[i][1], name.text);
    }
}
