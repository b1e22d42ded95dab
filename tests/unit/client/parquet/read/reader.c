#include "client/arrow/select.h"
#include "tests/support/parquet.h"

#include <stdlib.h>

#define COLUMNS 4
#define MAX_RANGES 12

static const size_t all_columns[COLUMNS] = {0, 1, 2, 3};

/* Lists the rows of the ranges too, and returns how many those are. */
static size_t pick_ranges(uint64_t *seed, size_t length, tarn_row_range *ranges, uint32_t *rows)
{
    size_t count = 0;

    for (size_t i = 0, at = 0; i < MAX_RANGES; i++) {
        size_t gap = test_below(seed, 3) ? test_below(seed, (length - at) / 4 + 1) : 0;
        ranges[i].start = at += gap;
        ranges[i].end = at + test_below(seed, (length - at) / 3 + 1);
        for (; at < ranges[i].end; at++)
            rows[count++] = (uint32_t)at;
    }
    return count;
}

static void read_and_skip(uint64_t *seed, tarn_parquet_reader *reader, size_t slot,
                          const tarn_column *whole, const uint32_t *rows, size_t count)
{
    for (size_t at = 0, part; at < count; at += part) {
        tarn_column *got = NULL;
        tarn_column *expected = NULL;
        part = test_below(seed, TARN_MIN(count - at, count / 3 + 1) + 1);
        if (test_below(seed, 3) == 0) {
            tarn_parquet_reader_skip(reader, slot, part);
            continue;
        }
        OK(tarn_parquet_reader_read(reader, slot, part, &got, &err));
        OK(tarn_column_take(whole, rows + at, part, &expected, &err));
        test_columns_equal(got, expected);
        tarn_column_release(got);
        tarn_column_release(expected);
    }
}

TEST_EACH(any_rows_of_any_schema_read_back, 60)
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};
    size_t length = 1 + test_below(&seed, _i % 10 ? 1500 : 20000);
    tarn_batch *batch =
        test_random_batch(test_random_schema(&arena, &seed, COLUMNS, 3), &seed, length);
    uint32_t *rows = TARN_ARENA_NEW(&arena, uint32_t, length);
    tarn_row_range ranges[MAX_RANGES];
    size_t count = pick_ranges(&seed, length, ranges, rows);
    tarn_parquet_read_options options = {all_columns, COLUMNS, ranges, MAX_RANGES, 0, true};
    tarn_parquet_reader *reader = NULL;
    test_parquet file = {0};

    test_parquet_write(
        &file, batch,
        (tarn_parquet_write_options){.compression = _i % 3 ? "snappy" : "none",
                                     .row_group_rows = length / (1 + test_below(&seed, 4)) + 1,
                                     .page_bytes = (size_t)256 << test_below(&seed, 10)});
    OK(test_parquet_open(&file, _i % 2, &err));
    OK(tarn_parquet_reader_open(file.object, file.footer, &options, &reader, &err));
    for (size_t i = 0; i < COLUMNS; i++)
        read_and_skip(&seed, reader, i, batch->children[i], rows, count);
    tarn_parquet_reader_close(reader);
    ck_assert_uint_eq(file.memory.bytes_held, 0);
    test_parquet_close(&file);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

/* One row group of numbers that do not compress, 8 bytes a row in each column. */
static void write_noise(test_parquet *file, size_t length)
{
    uint64_t seed = 1;
    tarn_arena arena = {0};
    const tarn_schema *schema = test_schema(&arena, "a int64, b int64, c int64, d int64");
    tarn_batch *batch = NULL;

    OK(tarn_column_new(schema, length, &batch, &err));
    for (size_t i = 0; i < COLUMNS; i++) {
        OK(tarn_column_new(&schema->children[i].type, length, &batch->children[i], &err));
        for (size_t row = 0; row < length; row++)
            ((uint64_t *)batch->children[i]->values)[row] = test_random(&seed);
    }
    test_parquet_write(file, batch,
                       (tarn_parquet_write_options){.row_group_rows = length, .page_bytes = 16384});
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

static void scan(test_parquet *file, tarn_row_range rows, size_t step, size_t prefetch_bytes)
{
    tarn_parquet_read_options options = {all_columns, COLUMNS, &rows, 1, prefetch_bytes, false};
    tarn_parquet_reader *reader = NULL;

    OK(tarn_parquet_reader_open(file->object, file->footer, &options, &reader, &err));
    for (size_t i = 0; i < (rows.end - rows.start) / step * COLUMNS; i++) {
        tarn_column *column = NULL;
        OK(tarn_parquet_reader_read(reader, i % COLUMNS, step, &column, &err));
        tarn_column_release(column);
    }
    tarn_parquet_reader_close(reader);
}

TEST(a_remote_scan_stays_ahead_of_its_reads_and_within_its_budget)
{
    test_parquet file = {0};

    write_noise(&file, 200000);
    OK(test_parquet_open(&file, true, &err));
    scan(&file, (tarn_row_range){0, 200000}, 10000, TARN_MIB);
    ck_assert_uint_eq(file.memory.missed_reads, 0);
    ck_assert_uint_le(file.memory.bytes_prefetched, file.bytes.len);
    ck_assert_uint_le(file.memory.most_bytes_held, 3 * TARN_MIB / 2);
    ck_assert_uint_eq(file.memory.bytes_held, 0);
    test_parquet_close(&file);
}

TEST_EACH(one_row_costs_one_page_of_each_column_once_the_index_is_cached, 2)
{
    test_parquet file = {0};

    write_noise(&file, 100000);
    OK(test_parquet_open(&file, _i, &err));
    scan(&file, (tarn_row_range){90000, 90001}, 1, 0);
    test_memory_object_open(&file.memory, tarn_builder_bytes(&file.bytes), _i);
    scan(&file, (tarn_row_range){50000, 50001}, 1, 0);
    ck_assert_uint_eq(file.memory.reads, COLUMNS);
    ck_assert_uint_le(file.memory.bytes_read, COLUMNS * 17000);
    ck_assert_uint_eq(file.memory.bytes_prefetched, _i ? file.memory.bytes_read : 0);
    test_parquet_close(&file);
}

TEST(a_changed_byte_fails_its_page_and_no_other)
{
    test_parquet file = {0};
    tarn_column *column = NULL;

    write_noise(&file, 10000);
    file.bytes.data[1000] ^= 1;
    FAILS(test_parquet_read(&file, 0, (tarn_row_range){0, 10}, &column, &err), TARN_CORRUPT,
          "memory, column \"a\": the page at byte");
    OK(test_parquet_read(&file, 0, (tarn_row_range){9000, 10000}, &column, &err));
    tarn_column_release(column);
    test_parquet_close(&file);
}

TEST(a_failure_of_any_read_is_reported)
{
    uint64_t seed = 3;
    tarn_arena arena = {0};
    const tarn_schema *schema = test_schema(&arena, "a list<struct<b string, c int8>>");
    tarn_batch *batch = test_random_batch(schema, &seed, 3000);
    test_parquet file = {0};
    size_t fail_at = 0;

    test_parquet_write(&file, batch,
                       (tarn_parquet_write_options){.row_group_rows = 1000, .page_bytes = 4096});
    for (tarn_status status = TARN_IO; status != TARN_OK;) {
        tarn_column *column = NULL;
        OK(test_parquet_open(&file, true, &err));
        file.memory.fail_at = ++fail_at;
        status = test_parquet_read(&file, 0, (tarn_row_range){500, 2500}, &column, NULL);
        ck_assert_int_eq(status, file.memory.reads >= fail_at ? TARN_IO : TARN_OK);
        ck_assert_uint_eq(file.memory.bytes_held, 0);
        tarn_column_release(column);
    }
    ck_assert_uint_gt(fail_at, 6);
    test_parquet_close(&file);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}
