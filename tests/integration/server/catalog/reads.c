/* Plans, pulls and lists from a real daemon. */
#include "common/types/order.h"
#include "tests/support/catalog.h"

#include <pthread.h>

enum {
    K = 2,
    V = 3,
    S = 4
}; /* field ids */

static void bound(Tarn__V1__File *file, int32_t field, ProtobufCBinaryData lower,
                  ProtobufCBinaryData upper)
{
    static tarn_arena arena;

    file->n_bounds = 1;
    file->bounds = tarn_wire_new_list(&arena, &tarn__v1__column_bounds__descriptor, 1);
    file->bounds[0]->field_id = field;
    file->bounds[0]->has_lower = file->bounds[0]->has_upper = file->bounds[0]->no_nulls = true;
    file->bounds[0]->lower = lower;
    file->bounds[0]->upper = upper;
}

static void bound_integer(Tarn__V1__File *file, int32_t field, int64_t value)
{
    bound(file, field, test_catalog_integer(value), test_catalog_integer(value));
}

static const char *planned(tarn_rpc *rpc, int64_t table, const char *where, uint32_t page_size)
{
    return test_catalog_sizes(test_catalog_plan(rpc, table, TEST_LATEST, where, page_size));
}

TEST(plans_prune_by_partition_and_by_bytes_whatever_the_collation)
{
    test_postgres *postgres = test_postgres_start();
    test_sql(postgres->url, "CREATE DATABASE english TEMPLATE template0 ENCODING 'UTF8'"
                            " LOCALE_PROVIDER icu ICU_LOCALE 'en-US'");
    const char *url =
        test_printf("%s%cdbname=english", postgres->url, strchr(postgres->url, '?') ? '&' : '?');
    tarn_rpc *rpc = test_daemon_start(&(test_daemon_options){.postgres = url})->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *commit = test_commit_new();

    ck_assert_str_eq(test_sql(url, "SELECT 'a' < 'Z'"), "t");
    bound(test_commit_file(commit, table, -1, 1), S, tarn_wire_binary(tarn_bytes_of("B")),
          tarn_wire_binary(tarn_bytes_of("a")));
    bound(test_commit_file(commit, table, -1, 2), S, tarn_wire_binary(tarn_bytes_of("b")),
          tarn_wire_binary(tarn_bytes_of("z")));
    for (int64_t p = 3; p <= 6; p++)
        bound_integer(test_commit_file(commit, table, p, p), V, p);
    test_commit_land(rpc, commit);

    for (uint32_t page_size = 0; page_size < 4; page_size++) {
        ck_assert_str_eq(planned(rpc, table, "s = 'Z' and p < 0", page_size), "1");
        ck_assert_str_eq(planned(rpc, table, "p in (-1, 4, 6, 9)", page_size), "1 2 4 6");
        ck_assert_str_eq(planned(rpc, table, "v >= 5", page_size), "1 2 5 6");
        ck_assert_str_eq(planned(rpc, table, "p = 1 and p = 2", page_size), "");
    }
}

TEST(in_a_keyed_table_other_columns_prune_only_a_file_that_shares_no_keys)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", true);
    test_commit *commit = test_commit_new();

    bound_integer(test_commit_file(commit, table, 0, 1), V, 10);
    bound_integer(test_commit_file(commit, table, 0, 2), V, 20);
    bound_integer(test_commit_file(commit, table, 1, 3), V, 20);
    bound_integer(test_commit_file(commit, table, 2, 4), K, 4);
    bound_integer(test_commit_file(commit, table, 2, 5), K, 5);
    test_commit_file(commit, table, 3, 6)->bucket = 0;
    test_commit_file(commit, table, 3, 7)->bucket = 1;
    test_commit_land(rpc, commit);

    uint8_t key[16];
    memcpy(key, test_catalog_integer(3).data, 8);
    memcpy(key + 8, test_catalog_integer(42).data, 8);
    ck_assert_str_eq(planned(rpc, table, "p = 3 and k = 42", 0),
                     tarn_order_bucket((tarn_bytes){key, sizeof key}, 2) ? "7" : "6");
    ck_assert_str_eq(planned(rpc, table, "v = 10 and p < 2", 0), "1 2");
    ck_assert_str_eq(planned(rpc, table, "v = 10 and p = 0", 1), "1 2");
    ck_assert_str_eq(planned(rpc, table, "k > 4 and p = 2", 0), "5");
}

TEST(a_plan_stays_at_its_version_from_page_to_page)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *commit = test_commit_new();
    Tarn__V1__PlanRequest plan = TARN__V1__PLAN_REQUEST__INIT;
    Tarn__V1__RollbackRequest emptying = TARN__V1__ROLLBACK_REQUEST__INIT;
    int64_t seen = 0;

    for (int64_t i = 0; i < 3000; i++)
        test_commit_file(commit, table, i / 7, i + 1);
    test_commit_land(rpc, commit);
    plan.table_id = emptying.table_id = table;
    plan.page_size = 500;
    do {
        Tarn__V1__PlanResponse *page = NULL;
        OK(test_call(rpc, &plan, &page, &err));
        for (size_t i = 0; i < page->n_files; i++)
            REQUIRE(page->files[i]->size == ++seen, "a file is missing or out of order");
        plan.page_token = page->next_page_token;
        emptying.commit_id = test_commit_new()->id;
        OK(test_call(rpc, &emptying, NULL, &err));
        test_commit_land(rpc, test_commit_of(table, 400, 9999));
    } while (plan.page_token.len > 0);
    ck_assert_int_eq(seen, 3000);

    plan.at_case = TARN__V1__PLAN_REQUEST__AT_VERSION;
    plan.version = 99;
    FAILS(test_call(rpc, &plan, NULL, &err), TARN_NOT_FOUND, "there is no version 99");
}

typedef struct {
    tarn_rpc *rpc;
    Tarn__V1__PullRequest request;
    Tarn__V1__PullResponse *response;
} follower;

static void *pull(void *context)
{
    follower *self = context;

    OK(test_call(self->rpc, &self->request, &self->response, &err));
    return NULL;
}

TEST(a_follower_gets_each_commit_once_in_the_order_they_land_through_another_daemon)
{
    const test_daemon_options options = {.postgres = test_postgres_start()->url};
    tarn_rpc *rpc = test_daemon_start(&options)->rpc;
    follower reader = {test_daemon_start(&options)->rpc, TARN__V1__PULL_REQUEST__INIT, NULL};
    int64_t table = reader.request.table_id = test_catalog_create(rpc, "t", false);
    test_commit *slow = test_commit_of(table, 0, 1);
    test_commit *quick = test_commit_of(table, 0, 2);
    pthread_t thread;

    OK(test_commit_prepare(rpc, slow, &err));
    test_commit_land(rpc, quick);
    pull(&reader);
    ck_assert_uint_eq(reader.response->n_versions, 1);
    ck_assert_str_eq(reader.response->versions[0]->commit_id, quick->id);

    reader.request.after = 1;
    reader.request.wait_ms = 20;
    pull(&reader);
    ck_assert_uint_eq(reader.response->n_versions, 0);

    /* The sweep runs only for a poll that is parked. */
    struct pg_conn *watcher = test_sql_open(options.postgres);
    reader.request.wait_ms = 25000;
    int64_t deadline_ms = tarn_clock_steady_ms() + reader.request.wait_ms;
    REQUIRE(pthread_create(&thread, NULL, pull, &reader) == 0, "cannot start a thread");
    EVENTUALLY(*test_sql_on(watcher, "SELECT 1 FROM pg_stat_activity"
                                     " WHERE query LIKE 'SELECT id, (SELECT version%'"));
    OK(test_commit_send_id(rpc, slow, &err));
    pthread_join(thread, NULL);
    ck_assert_int_lt(tarn_clock_steady_ms(), deadline_ms);
    ck_assert_uint_eq(reader.response->n_versions, 1);
    ck_assert_str_eq(reader.response->versions[0]->commit_id, slow->id);
    test_sql_close(watcher);
}

TEST(tables_are_listed_in_pages_and_in_the_views)
{
    test_daemon *daemon = test_daemon_start(NULL);
    Tarn__V1__ListTablesRequest list = TARN__V1__LIST_TABLES_REQUEST__INIT;
    Tarn__V1__DropNamespaceRequest drop = TARN__V1__DROP_NAMESPACE_REQUEST__INIT;
    const char *names = "";

    test_commit_land(daemon->rpc,
                     test_commit_of(test_catalog_create(daemon->rpc, "b.a", true), 7, 1));
    test_catalog_create(daemon->rpc, "a.z", false);
    test_catalog_create(daemon->rpc, "a.'; --", false);
    test_catalog_drop(daemon->rpc, test_catalog_create(daemon->rpc, "c.gone", false));
    list.page_size = 1;
    do {
        Tarn__V1__ListTablesResponse *page = NULL;
        OK(test_call(daemon->rpc, &list, &page, &err));
        if (page->n_tables > 0)
            names = test_printf("%s[%s]", names, page->tables[0]->name);
        list.page_token = page->next_page_token;
    } while (list.page_token.len > 0);
    ck_assert_str_eq(names, "[a.'; --][a.z][b.a]");

    drop.name = "a";
    FAILS(test_call(daemon->rpc, &drop, NULL, &err), TARN_INVALID, "drop its 2 tables first");
    drop.name = "c";
    OK(test_call(daemon->rpc, &drop, NULL, &err));
    list.namespace_name = "c";
    FAILS(test_call(daemon->rpc, &list, NULL, &err), TARN_NOT_FOUND, "no namespace");
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT * FROM partitions"), "b.a|p=7|1|1|1|1");
}

TEST(no_method_answers_without_a_token_that_the_catalog_knows)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_arena arena = {0};
    tarn_rpc *stranger = NULL;

    OK(tarn_rpc_open(&(tarn_rpc_options){.url = daemon->url, .token = "wrong"}, &stranger, &err));
    for (size_t i = 0; i < tarn__v1__catalog__descriptor.n_methods; i++) {
        const void *request = tarn_wire_new(&arena, tarn__v1__catalog__descriptor.methods[i].input);
        FAILS(test_call(stranger, request, NULL, &err), TARN_UNAUTHENTICATED, "token");
        ck_assert_int_ne(test_call(daemon->rpc, request, NULL, &(tarn_error){0}), TARN_UNSUPPORTED);
    }
    Tarn__V1__SnapshotRequest request = TARN__V1__SNAPSHOT_REQUEST__INIT;
    test_sql(daemon->postgres_url, "DELETE FROM token");
    EVENTUALLY(test_call(daemon->rpc, &request, NULL, &(tarn_error){0}) == TARN_UNAUTHENTICATED);
    tarn_rpc_close(stranger);
    tarn_arena_free(&arena);
}
