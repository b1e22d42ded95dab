#include "tests/support/cleanup.h"

#include "client/arrow/select.h"

#include <stdlib.h>

test_lake *test_lake_on(test_daemon *daemon)
{
    test_lake *lake = calloc(1, sizeof *lake);
    tarn_client_options options = {.url = daemon->url, .token = daemon->token};

    REQUIRE(lake, "out of memory");
    lake->daemon = daemon;
    OK(tarn_connect(&options, &lake->client, &err));
    return lake;
}

test_lake *test_lake_start_blank(void)
{
    test_lake *lake = test_lake_start();

    /* A replica checks no foreign keys, so the order does not matter. */
    TEST_QUERY(lake,
               "SET session_replication_role = replica; DO $$ DECLARE name text; BEGIN"
               " FOR name IN SELECT table_name FROM information_schema.columns"
               "  JOIN pg_tables ON (schemaname, tablename) = (table_schema, table_name)"
               "  WHERE table_schema = 'tarn' AND column_name IN ('table_id', 'commit_id', 'url')"
               "  AND table_name NOT IN ('audit_entry', 'audit_intake')"
               " LOOP EXECUTE 'DELETE FROM ' || name; END LOOP; END $$");
    test_remove(test_printf("%s/warehouse", lake->daemon->directory));
    return lake;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *test_report_text(test_lake *lake, struct ArrowArrayStream *rows, size_t first,
                             size_t count)
{
    tarn_batch *batch = test_collect(lake, rows);
    const char **lines = TARN_ARENA_NEW(&lake->arena, const char *, batch->length);
    const char *text = "";

    for (size_t row = 0; row < batch->length; row++) {
        for (size_t i = first; i < first + count; i++) {
            tarn_column *cell = NULL;
            OK(tarn_column_slice(batch->children[i], row, 1, &cell, &err));
            const char *value = test_column_text(&lake->arena, cell);
            lines[row] = i > first ? test_printf("%s,%s", lines[row], value) : value;
            tarn_column_release(cell);
        }
    }
    qsort(lines, batch->length, sizeof *lines, by_text);
    for (size_t row = 0; row < batch->length; row++)
        text = test_printf("%s%s%s", text, row ? "; " : "", lines[row]);
    tarn_column_release(batch);
    return text;
}

test_vacuumed test_vacuum(test_lake *lake, const char *name)
{
    test_vacuumed out = {0};
    struct ArrowArrayStream pins;

    OK(tarn_vacuum(lake->client, name, TEST_KEEP_NOTHING, &out.counts, &pins, &err));
    out.pins = test_report_text(lake, &pins, 1, 4);
    return out;
}

void test_verify(test_lake *lake, bool is_tidy)
{
    tarn_verify_result result;
    struct ArrowArrayStream rows;

    OK(tarn_verify(lake->client, NULL, &(tarn_verify_options){.deep = is_tidy}, &result, &rows,
                   &err));
    const char *findings = test_report_text(lake, &rows, 0, 4);
    REQUIRE(result.bad_files == 0 && (!is_tidy || result.orphans == 0), "%.3000s", findings);
    if (is_tidy)
        ck_assert_str_eq(TEST_QUERY(lake, "SELECT count(*) FROM garbage"), "0");
}

void test_overwrite(test_lake *lake, tarn_table *table, const char *schema, const char *rows)
{
    OK(tarn_table_write(table, test_rows(lake, schema, rows),
                        &(tarn_write_options){.mode = TARN_WRITE_OVERWRITE}, NULL, &err));
}

const char *test_read_version(test_lake *lake, tarn_table *table, int64_t version)
{
    return test_sorted_text(lake,
                            test_scan(lake, table, &(tarn_scan_options){.version = &version}));
}

tarn_transaction *test_upload(test_lake *lake, tarn_table *table, const char *schema,
                              const char *rows, tarn_write_mode mode)
{
    tarn_transaction *transaction = test_begin(lake);

    OK(tarn_transaction_write(transaction, table, test_rows(lake, schema, rows),
                              &(tarn_write_options){.mode = mode}, &err));
    return transaction;
}
