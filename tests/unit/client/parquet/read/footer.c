#include "tests/support/parquet.h"

static void write_small(test_parquet *file)
{
    tarn_arena arena = {0};
    tarn_batch *batch = test_batch(&arena, "id int64, tags list<string>", "1,[a,b]; 2,null; 3,[]");

    test_parquet_write(file, batch, (tarn_parquet_write_options){.row_group_rows = 2});
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

TEST(files_that_cannot_be_read_are_refused_by_cause)
{
    test_parquet file = {0};

    write_small(&file);
    uint8_t *trailer = file.bytes.data + file.bytes.len - 8;
    trailer[7] = 'E';
    FAILS(test_parquet_open(&file, false, &err), TARN_UNSUPPORTED, "memory: the file is encrypted");
    trailer[7] = '1';
    trailer[3] = 0x7f;
    FAILS(test_parquet_open(&file, false, &err), TARN_CORRUPT, "the footer claims");
    file.bytes.len -= 1;
    FAILS(test_parquet_open(&file, false, &err), TARN_CORRUPT, "cut short");
    file.bytes.len = 0;
    FAILS(test_parquet_open(&file, false, &err), TARN_CORRUPT, "0 bytes are too few");
    test_parquet_close(&file);
}

TEST(any_changed_byte_gives_an_error_or_well_formed_columns)
{
    test_parquet file = {0};
    size_t refused = 0;

    write_small(&file);
    for (size_t bit = 0; bit < file.bytes.len * 8; bit++) {
        file.bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        tarn_status status = test_parquet_open(&file, false, NULL);
        for (size_t i = 0;
             status == TARN_OK && i < tarn_parquet_footer_schema(file.footer)->child_count; i++) {
            tarn_column *column = NULL;
            status = test_parquet_read(&file, i, (tarn_row_range){1, 3}, &column, NULL);
            if (status == TARN_OK)
                test_column_check(column);
            tarn_column_release(column);
        }
        refused += status != TARN_OK;
        file.bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    ck_assert_uint_gt(refused, file.bytes.len);
    test_parquet_close(&file);
}

static bool is_cached(tarn_footer_cache *cache, test_parquet *file, const char *name)
{
    tarn_parquet_footer *footer = NULL;
    size_t reads = file->memory.reads;

    file->object->name = name;
    OK(tarn_footer_cache_load(cache, file->object, &footer, &err));
    REQUIRE(tarn_parquet_footer_rows(footer) == 3, "wrong footer");
    tarn_parquet_footer_release(footer);
    return file->memory.reads == reads;
}

TEST(the_cache_keeps_the_footers_most_recently_used)
{
    tarn_arena arena = {0};
    test_parquet file = {0};
    tarn_footer_cache *cache = NULL;

    write_small(&file);
    OK(tarn_footer_cache_new(64 * TARN_KIB, &cache, &err));
    ck_assert(!is_cached(cache, &file, "cold"));
    ck_assert(!is_cached(cache, &file, "hot"));
    for (int i = 0; i < 100; i++) {
        ck_assert(!is_cached(cache, &file, tarn_arena_printf(&arena, "%d", i)));
        ck_assert(is_cached(cache, &file, "hot"));
    }
    ck_assert(!is_cached(cache, &file, "cold"));
    tarn_footer_cache_free(cache);
    test_parquet_close(&file);
    tarn_arena_free(&arena);
}
