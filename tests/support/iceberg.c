#include "tests/support/iceberg.h"

#include "client/arrow/appender.h"
#include "client/interop/iceberg/draft.h"

#include <glob.h>

void test_work(const test_lake *lake, size_t memory_bytes)
{
    const tarn_worker_options options = {.client = {.url = lake->daemon->url,
                                                    .token = lake->daemon->token,
                                                    .memory_bytes = memory_bytes},
                                         .until_idle = true};

    OK(tarn_worker_run(&options, &err));
}

static const char *location_of(const test_lake *lake)
{
    return TEST_QUERY(lake, "SELECT url FROM location ORDER BY location_id LIMIT 1");
}

const char *test_iceberg_folder(const test_lake *lake)
{
    return test_printf("%s/iceberg", location_of(lake));
}

size_t test_iceberg_files(const test_lake *lake, const char *pattern)
{
    glob_t found = {0};

    glob(test_printf("%s/%s", test_iceberg_folder(lake), pattern), GLOB_NOSORT, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static tarn_batch *read_file(test_lake *lake, const char *location, const char *key)
{
    struct ArrowArrayStream rows;

    OK(tarn_file_read(lake->client, TEST_STRINGS(test_printf("%s/%s", location, key)), NULL, &rows,
                      &err));
    return test_collect(lake, &rows);
}

static void add_live_rows(test_lake *lake, char *const *locations, const tarn_iceberg_entry *entry,
                          tarn_appender *out)
{
    tarn_batch *rows = read_file(lake, locations[entry->file->location], entry->file->key);
    bool *is_dead = TARN_ARENA_NEW(&lake->arena, bool, rows->length);

    for (size_t i = 0; i < entry->n_deletes; i++) {
        tarn_batch *deletes = read_file(lake, locations[0], entry->deletes[i]->key);
        for (size_t row = 0; row < deletes->length; row++) {
            size_t position = (size_t)tarn_column_value(deletes->children[1], row).integer;
            REQUIRE(position < rows->length && !is_dead[position], "position %zu", position);
            is_dead[position] = true;
        }
        tarn_column_release(deletes);
    }
    for (size_t row = 0; row < rows->length; row++) {
        for (size_t column = 0; column < 2 && !is_dead[row]; column++) {
            tarn_value value = column < rows->child_count
                                   ? tarn_column_value(rows->children[column], row)
                                   : (tarn_value){.is_null = true};
            tarn_appender_value(tarn_appender_child(out, column), &value);
        }
        if (!is_dead[row])
            tarn_appender_end_row(out);
    }
    tarn_column_release(rows);
}

const char *test_iceberg_rows(test_lake *lake)
{
    const char *key =
        TEST_QUERY(lake, "SELECT root_key FROM iceberg_publication WHERE state = 'current'");
    tarn_schema *schema = TARN_ARENA_NEW(&lake->arena, tarn_schema, 1);
    Tarn__V1__IcebergRoot *root = NULL;
    tarn_iceberg_folder folder;
    tarn_appender *rows = NULL;
    tarn_batch *batch = NULL;

    OK(tarn_schema_parse(&lake->arena, "id int64, v int64", schema, &err));
    OK(tarn_appender_new(schema, &rows, &err));
    OK(tarn_iceberg_folder_init(&folder, lake->client, location_of(lake), 0, &err));
    OK(tarn_iceberg_folder_load(&folder, &lake->arena, key, &tarn__v1__iceberg_root__descriptor,
                                &root, &err));
    for (size_t i = 0; i < root->n_leaves; i++) {
        Tarn__V1__IcebergEntries *all = NULL;
        OK(tarn_iceberg_folder_load(&folder, &lake->arena, root->leaves[i]->key,
                                    &tarn__v1__iceberg_entries__descriptor, &all, &err));
        for (size_t e = 0; e < all->n_entries; e++)
            if (tarn_iceberg_entry_is_listed(all->entries[e]))
                add_live_rows(lake, root->locations, all->entries[e], rows);
    }
    OK(tarn_appender_finish(rows, &batch, &err));
    tarn_appender_free(rows);
    return test_sorted_text(lake, batch);
}
