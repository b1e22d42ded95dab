/* Row groups that are copied from one file to another. */
#include "client/arrow/select.h"
#include "tests/support/parquet.h"

#define ROWS 240
#define GROUP_ROWS 40

static tarn_status receive(void *bytes, const void *data, size_t len, tarn_error *err)
{
    tarn_builder_append(bytes, data, len);
    return tarn_builder_check(bytes, err);
}

static tarn_parquet_writer *open_writer(const tarn_schema *schema, test_parquet *file)
{
    tarn_parquet_writer *writer = NULL;

    OK(tarn_parquet_writer_open(schema, NULL, (tarn_parquet_sink){receive, &file->bytes}, NULL,
                                &writer, &err));
    return writer;
}

/* Offers some groups to be copied, and writes the rest. Returns how many were copied. */
static size_t mix(tarn_parquet_writer *writer, test_parquet *from, const tarn_batch *rows,
                  uint64_t *seed)
{
    size_t count = 0;

    for (size_t group = 0; group < ROWS / GROUP_ROWS; group++) {
        tarn_batch *slice = NULL;
        bool copied = false;
        if (seed && test_below(seed, 3))
            OK(tarn_parquet_writer_copy(writer, from->object, from->footer, group, &copied, &err));
        OK(tarn_column_slice(rows, group * GROUP_ROWS, copied ? 0 : GROUP_ROWS, &slice, &err));
        OK(tarn_parquet_writer_write(writer, slice, &err));
        tarn_column_release(slice);
        count += copied;
    }
    return count;
}

static void expect_same_bounds(const tarn_bounds *a, const tarn_bounds *b)
{
    ck_assert(a->no_nulls == b->no_nulls && a->only_nulls == b->only_nulls);
    ck_assert(a->has_lower == b->has_lower && a->has_upper == b->has_upper);
    ck_assert(tarn_bytes_equal(a->lower, b->lower) && tarn_bytes_equal(a->upper, b->upper));
}

static size_t check_one_file(uint64_t *seed)
{
    tarn_arena arena = {0};
    const tarn_schema *schema = test_random_schema(&arena, seed, 2, 2);
    tarn_batch *rows = test_random_batch(schema, seed, ROWS);
    test_parquet source = {0};
    test_parquet files[2] = {0};
    tarn_parquet_writer *writers[2];
    tarn_parquet_summary summaries[2];
    size_t copied = 0;

    test_parquet_write(
        &source, rows,
        (tarn_parquet_write_options){.row_group_rows = GROUP_ROWS, .page_bytes = 64});
    for (size_t i = 0; i < 2; i++) {
        writers[i] = open_writer(schema, &files[i]);
        copied += mix(writers[i], &source, rows, i ? NULL : seed);
        OK(tarn_parquet_writer_finish(writers[i], &summaries[i], &err));
    }
    OK(test_parquet_open(&files[0], false, &err));
    for (size_t column = 0; column < schema->child_count; column++) {
        /* Starting within a group takes its page index. */
        tarn_row_range range = {test_below(seed, ROWS), ROWS};
        tarn_column *got = NULL;
        tarn_column *expected = NULL;
        OK(test_parquet_read(&files[0], column, range, &got, &err));
        OK(tarn_column_slice(rows->children[column], range.start, ROWS - range.start, &expected,
                             &err));
        test_columns_equal(got, expected);
        expect_same_bounds(&summaries[0].bounds[column], &summaries[1].bounds[column]);
        tarn_column_release(got);
        tarn_column_release(expected);
    }
    for (size_t i = 0; i < 2; i++) {
        tarn_parquet_writer_close(writers[i]);
        test_parquet_close(&files[i]);
    }
    test_parquet_close(&source);
    tarn_column_release(rows);
    tarn_arena_free(&arena);
    return copied;
}

TEST(copied_groups_read_and_are_bounded_as_written_ones)
{
    uint64_t seed = test_seed(0);
    size_t copied = 0;

    for (int round = 0; round < 150; round++)
        copied += check_one_file(&seed);
    ck_assert_uint_gt(copied, 150);
}

TEST(a_group_is_not_copied_into_another_schema)
{
    const char *const schemas[] = {
        "a int32, b int32", "a int64, b int32", "a int32 not null, b int32",
        "b int32, a int32", "a int32",          "a int32, b int32"};
    tarn_arena arena = {0};
    tarn_batch *rows = test_batch(&arena, schemas[0], "1,2");
    test_parquet source = {0};

    test_parquet_write(&source, rows, (tarn_parquet_write_options){0});
    for (size_t i = 0; i < TARN_COUNT(schemas); i++) {
        const tarn_schema *schema = test_schema(&arena, schemas[i]);
        test_parquet file = {0};
        bool copied = false;
        /* The last is a column that was dropped and added again. */
        schema->children[0].id += i + 1 == TARN_COUNT(schemas);
        tarn_parquet_writer *writer = open_writer(schema, &file);
        OK(tarn_parquet_writer_copy(writer, source.object, source.footer, 0, &copied, &err));
        ck_assert_int_eq(copied, i == 0);
        tarn_parquet_writer_close(writer);
        test_parquet_close(&file);
    }
    test_parquet_close(&source);
    tarn_column_release(rows);
    tarn_arena_free(&arena);
}
