/* R9 to R11, and the locks that keep old versions, as ordered steps. */
#include "tests/support/catalog.h"

#include <inttypes.h>

#define ADD_CHECK TEST_ALTERATION(ADD_CHECK, .name = "positive", .condition = "v > 0")
#define CONFIRM(version) TEST_ALTERATION(CONFIRM, .name = "positive", .scanned_version = (version))

TEST(no_rows_land_that_were_not_checked_against_a_constraint)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", true);
    test_commit *running = test_commit_of(table, 1, 2);
    test_commit *prepared = test_commit_of(table, 1, 3);
    test_commit *update = test_commit_of(table, 1, 4);
    test_commit *compaction = test_commit_of(table, 1, 5);

    test_commit_land(rpc, test_commit_of(table, 1, 1));
    OK(test_commit_prepare(rpc, prepared, &err));
    test_commit_update(update, table, 1, 1, 1);
    test_commit_compact(compaction, table, test_catalog_plan(rpc, table, 1, "", 0)->files, 1);
    OK(test_catalog_alter(rpc, table, ADD_CHECK, &err));

    FAILS(test_commit_send(rpc, running, &err), TARN_CONFLICT,
          "version 2 added the constraint \"positive\"");
    FAILS(test_commit_send_id(rpc, prepared, &err), TARN_CONFLICT, "\"positive\"");
    test_commit_change(update, table)->checked_version = 2;
    FAILS(test_commit_send(rpc, update, &err), TARN_CONFLICT, "\"positive\"");
    ck_assert_int_eq(test_commit_land(rpc, compaction), 3);
    ck_assert_uint_eq(test_commit_abort(rpc, prepared->id)->n_files, 1);

    /* Confirming stops no writer a second time. */
    test_commit_change(running, table)->checked_version = 2;
    FAILS(test_catalog_alter(rpc, table, CONFIRM(1), &err), TARN_CONFLICT, "check them again");
    FAILS(test_catalog_alter(rpc, table, CONFIRM(4), &err), TARN_INVALID, "no version 4");
    OK(test_catalog_alter(rpc, table, CONFIRM(3), &err));
    ck_assert_int_eq(test_commit_land(rpc, running), 5);
    ck_assert_str_eq(test_catalog_files(rpc, table), "5 2");
}

TEST(a_rollback_brings_back_no_rows_that_were_not_checked)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *repair = test_commit_of(table, 1, 2);

    test_commit_land(rpc, test_commit_of(table, 1, 1));
    OK(test_catalog_alter(rpc, table, ADD_CHECK, &err));
    test_commit_change(repair, table)->checked_version = 2;
    test_commit_land(rpc, repair);
    FAILS(test_catalog_rollback(rpc, table, 3, &err), TARN_INVALID, "never checked");
    OK(test_catalog_alter(rpc, table, CONFIRM(3), &err));
    FAILS(test_catalog_rollback(rpc, table, 2, &err), TARN_INVALID, "never checked");
    OK(test_catalog_rollback(rpc, table, 0, &err));
    OK(test_catalog_rollback(rpc, table, 3, &err));
    OK(test_catalog_alter(rpc, table, TEST_ALTERATION(DROP_CONSTRAINT, .name = "positive"), &err));
    OK(test_catalog_rollback(rpc, table, 1, &err));
    ck_assert_str_eq(test_catalog_files(rpc, table), "1");
}

TEST(a_writer_that_remembers_the_table_learns_that_it_changed)
{
    const test_daemon_options options = {.postgres = test_postgres_start()->url};
    tarn_rpc *rpc = test_daemon_start(&options)->rpc;
    tarn_rpc *other = test_daemon_start(&options)->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *first = test_commit_of(table, 1, 1);
    test_commit *second = test_commit_of(table, 1, 2);

    test_commit_land(rpc, first);
    test_commit_change(second, table)->required_revision = first->response->results[0]->revision;
    OK(test_catalog_alter(other, table, TEST_ALTERATION(DROP, .column = "s"), &err));
    FAILS(test_commit_send(rpc, second, &err), TARN_CONFLICT, "has changed");

    int64_t revision = test_catalog_plan(rpc, table, TEST_LATEST, "", 0)->table->revision;
    test_commit_change(second, table)->required_revision = revision;
    ck_assert_int_eq(test_commit_land(rpc, second), 3);
    ck_assert_int_eq(second->response->results[0]->revision, revision);
}

TEST(a_schema_change_lands_with_its_files_and_checkpoint_or_not_at_all)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t tables[] = {test_catalog_create(daemon->rpc, "t", false),
                        test_catalog_create(daemon->rpc, "u", false)};
    int64_t epoch = test_catalog_open_writer(daemon->rpc, "w")->epoch;
    Tarn__V1__Alteration *drops[] = {test_alteration_message(TEST_ALTERATION(DROP, .column = "s")),
                                     test_alteration_message(TEST_ALTERATION(DROP, .column = "p"))};

    for (int attempt = 0; attempt < 3; attempt++) {
        test_commit *commit = test_commit_of(tables[0], 1, 1);

        test_commit_checkpoint(commit, "w", epoch, 7);
        for (size_t i = 0; i < 2; i++) {
            test_commit_change(commit, tables[i])->alterations = &drops[attempt == 0 ? i : 0];
            test_commit_change(commit, tables[i])->n_alterations = 1;
        }
        if (attempt == 0)
            FAILS(test_commit_send(daemon->rpc, commit, &err), TARN_INVALID, "partitioned by it");
        else
            OK(test_commit_send(daemon->rpc, commit, &err));
        ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM columns"),
                         attempt == 0 ? "8" : "6");
    }
    ck_assert_str_eq(
        test_sql(daemon->postgres_url,
                 "SELECT kind, message FROM history WHERE version > 0 ORDER BY table_name"),
        "append|drop s\nalter|drop s");
}

TEST(holding_a_version_stops_expiry_but_no_commit)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t table = test_catalog_create(daemon->rpc, "t", false);
    struct pg_conn *cloning = test_sql_open(daemon->postgres_url);
    const char *unlocked = "SELECT count(*) FROM (SELECT FROM table_head FOR UPDATE SKIP LOCKED) h";

    test_sql_on(cloning, test_printf("BEGIN; SELECT hold_version(%" PRId64 ", 0)", table));
    ck_assert_int_eq(test_commit_land(daemon->rpc, test_commit_of(table, 1, 1)), 1);
    ck_assert_str_eq(test_sql(daemon->postgres_url, "%s", unlocked), "0");
    test_sql_close(cloning);
    EVENTUALLY(strcmp(test_sql(daemon->postgres_url, "%s", unlocked), "1") == 0);
}

TEST(a_table_that_is_being_purged_cannot_come_back)
{
    test_daemon *daemon = test_daemon_start(NULL);
    Tarn__V1__UndropTableRequest request = TARN__V1__UNDROP_TABLE_REQUEST__INIT;

    request.table_id = test_catalog_create(daemon->rpc, "t", false);
    test_catalog_drop(daemon->rpc, request.table_id);
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT table_name FROM dropped_tables"),
                     "default.t");
    test_sql(daemon->postgres_url, "UPDATE table_head SET oldest_version = version + 1");
    FAILS(test_call(daemon->rpc, &request, NULL, &err), TARN_NOT_FOUND, "purged");
}
