/* Reads a whole Parquet file, then scattered rows of it, and prunes it by each column. */
#include "client/parquet/prune.h"
#include "tests/support/memory_object.h"

#include <assert.h>

#define MAX_ROWS 3000
#define MAX_COLUMNS 24
#define BATCH_ROWS 700

/* A few bytes can rightly stand for gigabytes. Such an allocation fails instead. */
const char *__asan_default_options(void) /* NOLINT(*-reserved-identifier,cert-dcl*) */
{
    return "allocator_may_return_null=1:max_allocation_size_mb=40";
}

static void check_column(const tarn_column *column)
{
    for (size_t i = 0; i < column->child_count; i++) {
        const tarn_column *child = column->children[i];
        bool is_list = tarn_type_is_list(column->type);
        assert(child->length == (is_list ? column->offsets[column->length] : column->length));
        check_column(child);
    }
    for (size_t row = 0; row < TARN_MIN(column->length, MAX_ROWS); row++) {
        assert(!column->valid || column->valid[row] <= 1);
        if (tarn_type_is_list(column->type))
            assert(column->offsets[row] <= column->offsets[row + 1]);
        const tarn_view *view = tarn_type_is_bytes(column->type) ? &column->views[row] : NULL;
        if (view && view->len > TARN_VIEW_INLINE_BYTES)
            assert(view->heap < column->heap_count &&
                   (size_t)view->offset + view->len <= column->heaps[view->heap]->size);
    }
}

static void read_rows(tarn_object *object, tarn_parquet_footer *footer, size_t column,
                      const tarn_row_range *ranges, size_t range_count)
{
    tarn_parquet_read_options options = {&column, 1, ranges, range_count, TARN_KIB, true};
    tarn_parquet_reader *reader = NULL;
    tarn_error err;
    size_t rows = 0;

    for (size_t i = 0; i < range_count; i++)
        rows += ranges[i].end - ranges[i].start;
    tarn_status status = tarn_parquet_reader_open(object, footer, &options, &reader, &err);
    for (; rows > 0 && status == TARN_OK; rows -= TARN_MIN(rows, BATCH_ROWS)) {
        tarn_column *got = NULL;
        status = tarn_parquet_reader_read(reader, 0, TARN_MIN(rows, BATCH_ROWS), &got, &err);
        if (status == TARN_OK) {
            assert(got->length == TARN_MIN(rows, BATCH_ROWS));
            check_column(got);
        }
        tarn_column_release(got);
    }
    tarn_parquet_reader_close(reader);
}

/* Looks for the column's first lower bound, so that its bloom filter and page index are reached. */
static void read_pruned(tarn_object *object, tarn_parquet_footer *footer, size_t column,
                        uint64_t rows)
{
    tarn_field field = tarn_parquet_footer_schema(footer)->children[column];
    tarn_schema schema = {.kind = TARN_TYPE_STRUCT, .child_count = 1, .children = &field};
    tarn_arena arena = {0};
    tarn_bounds bounds = {0};
    tarn_points points = {.count = 1, .values = &bounds.lower};
    tarn_parquet_filter filter = {NULL, 1, &column, &points, {0, rows}};
    tarn_row_range *ranges = NULL;
    size_t count = 0;

    field.name = "c";
    tarn_status status = tarn_parquet_group_bounds(&arena, footer, 0, column, &bounds, NULL);
    points.is_finite = bounds.has_lower;
    if (status == TARN_OK)
        status = tarn_expr_compile_filter(&arena, &schema, "c IS NOT NULL", &filter.filter, NULL);
    if (status == TARN_OK)
        status = tarn_parquet_prune(&arena, object, footer, &filter, &ranges, &count, NULL);
    if (status == TARN_OK)
        read_rows(object, footer, column, ranges, count);
    tarn_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static test_memory_object memory;
    tarn_object *object = test_memory_object_open(&memory, (tarn_bytes){data, size}, size % 2);
    tarn_parquet_footer *footer = NULL;
    tarn_error err;

    if (tarn_parquet_footer_load(object, &footer, &err) != TARN_OK)
        return 0;
    uint64_t rows = TARN_MIN(tarn_parquet_footer_rows(footer), MAX_ROWS);
    size_t columns = TARN_MIN(tarn_parquet_footer_schema(footer)->child_count, MAX_COLUMNS);
    tarn_row_range scattered[] = {{rows / 7, rows / 5}, {rows / 2, rows * 2 / 3}, {rows - 1, rows}};

    for (size_t column = 0; column < columns && rows > 0; column++) {
        read_rows(object, footer, column, &(tarn_row_range){0, rows}, 1);
        read_rows(object, footer, column, scattered, TARN_COUNT(scattered));
        read_pruned(object, footer, column, rows);
    }
    tarn_parquet_footer_release(footer);
    return 0;
}
