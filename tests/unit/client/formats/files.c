#include "tests/unit/client/formats/fixture.h"

static const tarn_file_read_options defaults;

/* Random text is seldom JSON, and JSON comes back without its spaces. */
static void replace_json(tarn_type *type)
{
    if (type->kind == TARN_TYPE_JSON)
        type->kind = TARN_TYPE_STRING;
    for (size_t i = 0; i < type->child_count; i++)
        replace_json(&type->children[i].type);
}

TEST_EACH(random_rows_survive_each_format, 5)
{
    tarn_format format = TARN_FORMAT_CSV + (unsigned)_i;
    const char *path = test_printf("%s/rows", test_directory());
    tarn_file_read_options options = {.format = format, .keep_empty_rows = true};

    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        tarn_arena arena = {0};
        tarn_definition table = {.sequence = TARN_NO_COLUMN};
        tarn_stream *stream;

        OK(tarn_type_copy(&arena, test_random_schema(&arena, &seed, 1 + round % 6, 2),
                          &table.schema, &err));
        replace_json(&table.schema);
        tarn_batch *rows = test_random_batch(&table.schema, &seed, round == 5 ? 12000 : 1 + round);
        test_file_write(&(tarn_arena){0}, tarn_column_retain(rows), path, format);
        OK(tarn_files_read((tarn_strings){&path, 1}, &options, &table, TEST_FILE_LIMITS, &stream,
                           &err));
        tarn_batch *again = test_stream_collect(&arena, stream);
        test_columns_equal(again, rows);
        tarn_column_release(again);
        tarn_column_release(rows);
        tarn_arena_free(&arena);
    }
}

static const struct {
    tarn_format format;
    const char *text;
} renderings[] = {
    {TARN_FORMAT_CSV, "n,name,tags\n1.5,日本,[1]\n,\"\",\nnan,\"\033\"\"\n\",[]\n"},
    {TARN_FORMAT_JSON, "[\n{\"n\":1.5,\"name\":\"日本\",\"tags\":[1]},\n"
                       "{\"n\":null,\"name\":\"\",\"tags\":null},\n"
                       "{\"n\":\"nan\",\"name\":\"\\u001b\\\"\\n\",\"tags\":[]}\n]\n"},
    {TARN_FORMAT_TABLE, "   n  name     tags\n"
                        "----  -------  ----\n"
                        " 1.5  日本     [1]\n"
                        "NULL           NULL\n"
                        " nan  \\x1b\"\\n  []\n"},
};

TEST_EACH(each_format_spells_nulls_and_controls_its_own_way, TARN_COUNT(renderings))
{
    const char *path = test_file("rows", "older contents");
    tarn_arena arena = {0};
    tarn_batch *rows = test_batch(&arena, "n float64, name string, tags list<int8>",
                                  "1.5,日本,[1]; null,'',null; nan,'\033\"\n',[]");

    test_file_write(&arena, rows, path, renderings[_i].format);
    ck_assert_str_eq(test_read_text(path), renderings[_i].text);
}

TEST(a_failed_write_leaves_the_older_file)
{
    const char *source = test_file("bad.csv", "a\nx\n");
    const char *path = test_file("out.csv", "older contents");
    tarn_arena arena = {0};
    tarn_definition table = {.schema = *test_schema(&arena, "a int64")};
    tarn_stream *rows;

    OK(tarn_files_read((tarn_strings){&source, 1}, &defaults, &table, TEST_FILE_LIMITS, &rows,
                       &err));
    FAILS(tarn_files_write(rows, path, &(tarn_file_write_options){0}, NULL, TEST_FILE_LIMITS, &err),
          TARN_INVALID, "'x'");
    ck_assert_str_eq(test_read_text(path), "older contents");
    tarn_stream_close(rows);
    tarn_arena_free(&arena);
}

static const struct {
    const char *script;
    const char *expected;
} directories[] = {
    {"echo 'a,b\n1,x' >1.csv; mkdir z; echo 'B;A\ny;2' | gzip >z/2.csv.gz; echo x >_SUCCESS; echo "
     "x >.crc; : >0.csv",
     "a int64, b string: 1,x; 2,y"},
    {"(echo a | gzip; echo 1 | gzip) >1", "a int64: 1"},
    {"(echo a; seq 1000) | gzip | head -c 500 >1.gz", "1.gz: it is cut short"},
    {"echo 'a\n1' | iconv -t utf-16 >1.csv", "--encoding utf-16"},
    {"echo 'a,b\n1,x' >1.csv; echo 'a\n2' >2.csv", "a int64, b string: 1,x; 2,null"},
    {"echo 'a\n1' >1.csv; echo 'a,b\n2,x' >2.csv", "2.csv: does not fit the schema that the first"},
    {"mkdir -p b=x%2Fy/n=7 b=__HIVE_DEFAULT_PARTITION__/n=8; for d in */*; do echo 'a\n1' "
     ">$d/1.csv; done",
     "a int64, b string, n int64: 1,null,8; 1,x/y,7"},
    {"mkdir b=07; echo '{\"a\":1}' >b=07/1.jsonl", "a int64, b string: 1,07"},
    {"mkdir a=9; echo 'a\n1' >a=9/1.csv", "a int64: 1"},
    {"mkdir _delta_log; echo {} >_delta_log/0.json", "Delta Lake"},
    {"(echo 'a,b\n1,x'; printf '2,\"'; head -c 68000000 /dev/zero) >1.csv",
     "line 3: the row is over the limit of 64 MiB"},
    {"true", "there are no files to read"},
};

TEST_EACH(a_directory_is_read_in_order_or_refused_with_its_cause, TARN_COUNT(directories))
{
    const char *directory = test_directory();

    test_output(TEST_ARGUMENTS("sh", "-c", test_printf("cd \"$0\"; %s", directories[_i].script),
                               directory));
    const char *got = test_file_read(directory, NULL, defaults);
    REQUIRE(strstr(got, directories[_i].expected), "got \"%s\"", got);
}

TEST(parquet_takes_the_tables_types_or_names_the_row_that_cannot)
{
    const char *path = test_printf("%s/rows.parquet", test_directory());
    tarn_arena arena = {0};

    test_file_write(&arena, test_batch(&arena, "B string, a int64", "x,1; y,300"), path,
                    TARN_FORMAT_AUTO);
    ck_assert_str_eq(test_file_read(path, "a int16, b string", defaults),
                     "a int16, b string: 1,x; 300,y");
    ck_assert_ptr_nonnull(strstr(test_file_read(path, "a int8, b string", defaults),
                                 "rows.parquet, row 2: column 'a'"));
}
