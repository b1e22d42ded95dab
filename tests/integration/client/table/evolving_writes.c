/* Writes that change a table's columns, and writes through a handle that missed such a change. */
#include "tests/support/lake.h"
#include "tests/support/proxy.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

TEST_SHARE_DAEMON()

#define PAIRS "id int32, v int32"

static const tarn_write_options evolving = {.evolve = true};

static void alter(tarn_table *table, tarn_alteration alteration)
{
    OK(tarn_table_alter(table, &alteration, 1, NULL, NULL, &err));
}

static const char *schema_of(test_lake *lake, tarn_table *table)
{
    tarn_batch *rows = test_scan(lake, table, NULL);
    tarn_builder text = {0};

    tarn_schema_format(rows->type, &text);
    const char *kept = test_printf("%s", tarn_builder_string(&text));
    tarn_builder_free(&text);
    tarn_column_release(rows);
    return kept;
}

TEST(a_mismatch_is_spelled_out_and_evolve_takes_it_in_the_writes_own_version)
{
    test_lake *lake = test_lake_start();
    const char *before = "id int8, at struct<x int8>, day date";
    const char *after = "id int64, at struct<x int32, y string>, a bool, b list<int8>";
    const char *rows = "300,{70000,north},true,[1]";
    tarn_table *table = test_lake_create(lake, "t", before, NULL);
    tarn_result result;

    test_write(lake, table, before, "1,{1},2027-01-02");
    FAILS(tarn_table_write(table, test_rows(lake, after, rows), NULL, NULL, &err), TARN_INVALID,
          "no columns 'a', 'b'; column 'at': there is no field \"y\" in struct<x int8>. Change the "
          "input, or write with --evolve to widen id to int64; widen at.x to int32; add at.y "
          "string; add a bool; add b list<int8>");
    FAILS(tarn_table_write(table, test_rows(lake, "day string, a bool", "x,true"), &evolving, NULL,
                           &err),
          TARN_INVALID, "column 'day': cannot store string as date");
    ck_assert_str_eq(schema_of(lake, table), before);
    OK(tarn_table_write(table, test_rows(lake, after, rows), &evolving, &result, &err));
    ck_assert_int_eq(result.version, 2);
    ck_assert_str_eq(test_read(lake, table, NULL),
                     "1,{1,null},2027-01-02,null,null; 300,{70000,north},null,true,[1]");
    test_lake_end(lake);
}

TEST(later_operations_see_the_columns_that_earlier_ones_added)
{
    test_lake *lake = test_lake_start();
    tarn_write_options overwriting = {
        .mode = TARN_WRITE_OVERWRITE, .where = "b = 7", .evolve = true};

    for (int is_keyed = 0; is_keyed < 2; is_keyed++) {
        tarn_table_options keyed = {.key = TEST_STRINGS("id")};
        tarn_table *table =
            test_lake_create(lake, is_keyed ? "k" : "a", PAIRS, is_keyed ? &keyed : NULL);
        tarn_transaction *transaction = test_begin(lake);

        test_write(lake, table, PAIRS, "1,1; 2,2");
        OK(tarn_transaction_delete(transaction, table, "id = 2", NULL, &err));
        OK(tarn_transaction_write(transaction, table, test_rows(lake, "id int64, a string", "3,x"),
                                  &evolving, &err));
        OK(tarn_transaction_write(transaction, table, test_rows(lake, "id int32, b int8", "4,7"),
                                  &overwriting, &err));
        OK(tarn_transaction_write(
            transaction, table, test_rows(lake, "id int64, a string", "5000000000,y"), NULL, &err));
        OK(tarn_transaction_update(transaction, table, TEST_PAIRS({"b", "0"}), "a = 'x' OR v = 1",
                                   NULL, &err));
        ck_assert_str_eq(test_read(lake, table, NULL), "1,1; 2,2");
        test_finish(transaction);
        ck_assert_str_eq(test_read(lake, table, NULL),
                         "1,1,null,0; 3,null,x,0; 4,null,null,7; 5000000000,null,y,null");
    }
    test_lake_end(lake);
}

TEST(parts_and_other_writers_that_add_one_column_share_it)
{
    test_lake *lake = test_lake_start();
    tarn_table *table = test_lake_create(lake, "t", PAIRS, NULL);
    tarn_transaction *transaction = test_begin(lake);
    const char *const schemas[] = {"id int32, c int8", "id int32, c int8", "id int32, d int8"};

    for (size_t i = 0; i < TARN_COUNT(schemas); i++) {
        tarn_blob receipt;
        OK(tarn_part_write(table, tarn_transaction_id(transaction),
                           test_rows(lake, schemas[i], test_printf("%zu,1", i)), &evolving,
                           &receipt, &err));
        OK(tarn_transaction_add_part(transaction, &receipt, &err));
        free(receipt.data);
    }
    OK(tarn_table_write(table, test_rows(lake, "id int32, c int64", "9,999"), &evolving, NULL,
                        &err));
    test_finish(transaction);
    ck_assert_str_eq(schema_of(lake, table), PAIRS ", c int64, d int8");
    ck_assert_str_eq(test_read(lake, table, NULL),
                     "0,null,1,null; 1,null,1,null; 2,null,null,1; 9,null,999,null");
    test_lake_end(lake);
}

TEST(a_small_write_asks_for_the_table_only_after_it_has_changed)
{
    test_lake *lake = test_lake_start();
    test_proxy *proxy = test_proxy_to_daemon(lake->daemon->url);
    tarn_table *direct = test_lake_create(lake, "t", PAIRS, NULL);
    tarn_table *table = test_lake_open(lake, "t", (tarn_client_options){.url = proxy->url});

    test_proxy_drop_every(proxy, "/GetTable ", SIZE_MAX);
    test_write(lake, table, PAIRS, "1,1");
    test_write(lake, direct, PAIRS, "2,2");
    test_write(lake, table, PAIRS, "3,3");
    ck_assert_uint_eq(proxy->matched, 0);
    OK(tarn_table_set_properties(direct, TEST_PAIRS({"compression", "none"}), (tarn_strings){0},
                                 &err));
    test_write(lake, table, PAIRS, "4,4");
    ck_assert_int_eq(test_write(lake, table, PAIRS, "5,5"), 5);
    ck_assert_uint_eq(proxy->matched, 1);
    ck_assert_uint_eq(test_stored_files(lake), 5);
    test_lake_end(lake);
}

TEST(a_handle_that_missed_a_change_writes_as_a_new_one_would)
{
    test_lake *lake = test_lake_start();
    tarn_table *other = test_lake_create(lake, "t", "a int8, b int8", NULL);
    tarn_table *table = test_lake_open(lake, "t", (tarn_client_options){0});
    tarn_alteration swap[] = {{TARN_ALTER_RENAME, "a", .name = "b"},
                              {TARN_ALTER_RENAME, "b", .name = "a"}};

    OK(tarn_table_alter(other, swap, TARN_COUNT(swap), NULL, NULL, &err));
    test_write(lake, table, "a int8, b int8", "1,2");
    ck_assert_str_eq(test_read(lake, other, "a = 1 AND b = 2"), "2,1");

    alter(other, (tarn_alteration){TARN_ALTER_DROP, .column = "a"});
    alter(other, (tarn_alteration){TARN_ALTER_ADD, "a", .type = "int8"});
    test_write(lake, table, "a int8", "3");
    alter(other, (tarn_alteration){TARN_ALTER_WIDEN, "a", .type = "int64"});
    test_write(lake, table, "a int64", "400");
    ck_assert_str_eq(test_read(lake, other, NULL), "2,null; null,3; null,400");

    OK(tarn_table_add_check(other, "small", "a < 500", NULL, &err));
    FAILS(tarn_table_write(table, test_rows(lake, "a int64", "500"), NULL, NULL, &err),
          TARN_INVALID, "row 1: constraint 'small'");
    alter(other, (tarn_alteration){TARN_ALTER_DROP, .column = "b"});
    FAILS(tarn_table_write(table, test_rows(lake, "b int8", ""), NULL, NULL, &err), TARN_INVALID,
          "no column 'b'");
    OK(tarn_table_drop(lake->client, "t", &err));
    FAILS(tarn_table_write(table, test_rows(lake, "a int64", "1"), NULL, NULL, &err),
          TARN_NOT_FOUND, "");
    ck_assert_uint_eq(test_stored_files(lake), 3);
    test_lake_end(lake);
}

#define WRITERS 4
#define WRITES_EACH 15

typedef struct {
    tarn_table *table;
    struct ArrowArrayStream *rows[WRITES_EACH];
} writer;

static void *write_all(void *context)
{
    writer *self = context;

    for (size_t i = 0; i < WRITES_EACH; i++)
        OK(tarn_table_write(self->table, self->rows[i], &evolving, NULL, &err));
    return NULL;
}

TEST(threads_and_a_forked_child_share_a_handle_while_the_table_changes)
{
    test_lake *lake = test_lake_start();
    tarn_table *table = test_lake_create(lake, "t", PAIRS, NULL);
    writer writers[WRITERS];
    pthread_t threads[WRITERS];

    for (size_t w = 0; w < WRITERS; w++) {
        writers[w].table = table;
        for (size_t i = 0; i < WRITES_EACH; i++)
            writers[w].rows[i] = test_rows(lake, test_printf("c%zu int32", i / 3), "1");
    }
    for (size_t w = 0; w < WRITERS; w++)
        ck_assert_int_eq(pthread_create(&threads[w], NULL, write_all, &writers[w]), 0);
    for (size_t w = 0; w < WRITERS; w++)
        pthread_join(threads[w], NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(tarn_table_write(table, test_rows(lake, "c0 int32", "1"), NULL, NULL, NULL));
    ck_assert_int_eq(test_wait(child), 0);

    tarn_batch *rows = test_scan(lake, table, NULL);
    ck_assert_uint_eq(rows->length, WRITERS * WRITES_EACH + 1);
    ck_assert_uint_eq(rows->child_count, 2 + WRITES_EACH / 3);
    for (size_t column = 2; column < rows->child_count; column++)
        ck_assert_uint_eq(rows->length - tarn_column_null_count(rows->children[column]),
                          3 * WRITERS + (column == 2));
    tarn_column_release(rows);
    test_lake_end(lake);
}
