/* Any text as a filter: compiled, evaluated on awkward rows, and checked against its pruning. */
#include "client/arrow/appender.h"
#include "client/compute/evaluate.h"
#include "common/expr/prune.h"

#include <stdlib.h>

#define COLUMNS 7
#define ROWS 3

static const char *const cells[COLUMNS][ROWS] = {
    {"-9223372036854775808", "9223372036854775807", NULL},
    {"", "é_%a long piece of text", NULL},
    {"1969-12-31 23:59:59.999999999", "2262-01-01", NULL},
    {"nan", "-0.0", NULL},
    {"-0.01", "999999999999999999999999999999999999.99", NULL},
    {"true", "false", NULL},
    {"0001-01-01", "2027-01-02", NULL},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static tarn_column *make_column(tarn_arena *arena, const tarn_type *type, const char *const *texts)
{
    tarn_appender *appender = NULL;
    tarn_column *column = NULL;

    require(tarn_appender_new(type, &appender, NULL) == TARN_OK);
    for (size_t row = 0; row < ROWS; row++) {
        tarn_value value = {.is_null = true};
        require(!texts[row] ||
                tarn_value_parse(arena, type, tarn_bytes_of(texts[row]), &value, NULL) == TARN_OK);
        tarn_appender_value(appender, &value);
    }
    require(tarn_appender_finish(appender, &column, NULL) == TARN_OK);
    tarn_appender_free(appender);
    return column;
}

static void check(tarn_arena *arena, const tarn_definition *table, const tarn_expr *filter,
                  tarn_column *const *columns)
{
    uint32_t rows[ROWS];
    size_t count = 0;
    tarn_scope scope;
    tarn_points keys;

    require(tarn_prune_scope(arena, filter, table, &scope, NULL) == TARN_OK);
    require(tarn_prune_keys(arena, filter, table, &keys, NULL) == TARN_OK);
    if (tarn_evaluate_filter(filter, columns, ROWS, rows, &count, NULL) != TARN_OK)
        return;
    for (size_t i = 0; i < count; i++) {
        tarn_builder partition = {0};
        tarn_match match;
        for (size_t part = 0; part < table->part_count; part++) {
            tarn_value value = tarn_column_value(columns[table->parts[part].column], rows[i]);
            tarn_partition_append(table, part, &value, &partition);
        }
        tarn_bytes bytes = tarn_builder_bytes(&partition);
        require(tarn_prune_partition(filter, table, bytes, &match, NULL) == TARN_OK);
        require(match != TARN_MATCH_NONE && tarn_scope_contains(&scope, bytes));
        tarn_builder_free(&partition);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tarn_arena arena = {0};
    tarn_partition_part parts[] = {{1, TARN_TRANSFORM_TRUNCATE, 2},
                                   {2, TARN_TRANSFORM_MONTH, 0},
                                   {0, TARN_TRANSFORM_TRUNCATE, 10}};
    tarn_definition table = {
        .key_count = 2, .key = (size_t[]){0, 1}, .part_count = 3, .parts = parts};
    tarn_column *columns[COLUMNS];
    const tarn_expr *filter = NULL;
    tarn_error err;

    require(tarn_schema_parse(
                &arena,
                "i int64, s string, t timestamp(ns), f float64, d decimal(38,2), b bool, e date",
                &table.schema, NULL) == TARN_OK);
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = make_column(&arena, &table.schema.children[i].type, cells[i]);
    const char *text = tarn_arena_copy(&arena, data, size);
    if (tarn_expr_compile_filter(&arena, &table.schema, text, &filter, &err) == TARN_OK)
        check(&arena, &table, filter, columns);
    for (size_t i = 0; i < COLUMNS; i++)
        tarn_column_release(columns[i]);
    tarn_arena_free(&arena);
    return 0;
}
