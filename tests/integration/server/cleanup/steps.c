/* The steps of cleanup one at a time, on files that need not exist. */
#include "client/include/tarn.h"
#include "common/base/arithmetic.h"
#include "tests/support/catalog.h"
#include "tests/support/orphans.h"

static tarn_client *connect_to(const test_daemon *daemon)
{
    tarn_client *client = NULL;

    OK(tarn_connect(&(tarn_client_options){.url = daemon->url, .token = daemon->token}, &client,
                    &err));
    return client;
}

static test_commit *old_commit(int64_t days)
{
    test_commit *commit = test_commit_new();

    memcpy(commit->id, test_old_id(days), sizeof commit->id);
    return commit;
}

TEST(expiry_takes_bounded_steps_and_can_stop_after_any)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_client *client = connect_to(daemon);
    tarn_rpc *rpc = daemon->rpc;
    int64_t id = test_catalog_create(rpc, "t", false);
    test_commit *load = test_commit_new();
    Tarn__V1__ExpireRequest request = TARN__V1__EXPIRE_REQUEST__INIT;
    Tarn__V1__Retention retention = TARN__V1__RETENTION__INIT;
    Tarn__V1__ExpireResponse *step = NULL;
    Tarn__V1__PlanRequest plan = TARN__V1__PLAN_REQUEST__INIT;

    for (int64_t i = 0; i < 2500; i++)
        test_commit_file(load, id, i % 50, 1);
    test_commit_land(rpc, load);
    const Tarn__V1__PlanResponse *files = test_catalog_plan(rpc, id, 1, "", 0);
    test_commit *removal = test_commit_new();
    Tarn__V1__Update *update = test_commit_update(removal, id, 1, 0, 49);
    for (size_t i = 1; i < files->n_files; i++)
        test_commit_remove(update, files->files[i]);
    test_commit_land(rpc, removal);

    request.table_id = plan.table_id = id;
    request.retention = &retention;
    FAILS(test_call(rpc, &request, NULL, &err), TARN_INVALID, "takes --force");
    retention.force = true;
    OK(test_call(rpc, &request, &step, &err));
    ck_assert(step->more);
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM garbage"), "1000");
    plan.at_case = TARN__V1__PLAN_REQUEST__AT_VERSION;
    plan.version = 1;
    FAILS(test_call(rpc, &plan, NULL, &err), TARN_NOT_FOUND, "has expired");

    tarn_vacuum_result result;
    OK(tarn_vacuum(client, "t", NULL, &result, NULL, &err));
    ck_assert_uint_eq(result.files_deleted, 2499);
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM partition_info"), "1");
    ck_assert_str_eq(test_catalog_files(rpc, id), "1");
    tarn_client_close(client);
}

TEST(an_outcome_that_has_expired_is_unknown_and_its_files_stay)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_client *client = connect_to(daemon);
    tarn_rpc *rpc = daemon->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    const char *location = test_sql(daemon->postgres_url, "SELECT location FROM tables");
    test_commit *commits[] = {old_commit(9), old_commit(9), old_commit(9), old_commit(0)};
    enum {
        LANDED,
        ABANDONED,
        WAITING,
        RECENT
    };
    const char *paths[TARN_COUNT(commits)];

    test_output(TEST_ARGUMENTS("mkdir", "-p", location));
    for (size_t i = 0; i < TARN_COUNT(commits); i++)
        paths[i] = test_put_file(location, test_commit_file(commits[i], table, 0, 5)->key);
    test_commit_land(rpc, commits[LANDED]);
    test_commit_land(rpc, commits[RECENT]);
    OK(test_commit_prepare(rpc, commits[ABANDONED], &err));
    test_catalog_open_writer(rpc, "w");
    test_sql(daemon->postgres_url,
             "UPDATE prepared_part SET prepared_at = now() - interval '8 days';"
             "UPDATE writer_opening SET opened_at = now() - interval '8 days';"
             "INSERT INTO commit_outcome SELECT commit_id_after(to_timestamp(i)), false"
             " FROM generate_series(1, 5000) i");
    OK(test_commit_prepare(rpc, commits[WAITING], &err));

    OK(tarn_vacuum(client, NULL, NULL, NULL, NULL, &err));
    FAILS(tarn_abort(client, commits[LANDED]->id, &err), TARN_UNKNOWN_OUTCOME,
          "no file was deleted");
    FAILS(tarn_abort(client, commits[RECENT]->id, &err), TARN_CONFLICT, "has landed");
    FAILS(test_commit_send_id(rpc, commits[ABANDONED], &err), TARN_CONFLICT, "so long ago");
    OK(test_commit_send_id(rpc, commits[WAITING], &err));
    test_commit *late = old_commit(8);
    test_commit_file(late, table, 0, 5);
    FAILS(test_commit_send(rpc, late, &err), TARN_UNKNOWN_OUTCOME, "cannot land now");

    OK(tarn_vacuum(client, NULL, NULL, NULL, NULL, &err));
    for (size_t i = 0; i < TARN_COUNT(commits); i++)
        ck_assert(test_exists(paths[i]) == (i != ABANDONED));
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT (SELECT count(*) FROM commit_outcome),"
                                                    " (SELECT count(*) FROM prepared_part),"
                                                    " (SELECT count(*) FROM writer_opening)"),
                     "1|0|0");
    tarn_client_close(client);
}

/* The sweep has listed the file and found it in no version, and then its commit lands. */
TEST(a_commit_that_lands_during_a_sweep_keeps_its_files)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_rpc *rpc = daemon->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *commit = old_commit(8);
    Tarn__V1__FoundFile found = TARN__V1__FOUND_FILE__INIT;
    Tarn__V1__ClaimOrphansRequest request = TARN__V1__CLAIM_ORPHANS_REQUEST__INIT;
    Tarn__V1__ClaimOrphansResponse *response = NULL;

    found.key = test_commit_file(commit, table, 0, 5)->key;
    test_commit_land(rpc, commit);
    request.location_id = 1;
    request.n_files = 1;
    request.files = (Tarn__V1__FoundFile *[]){&found};
    OK(test_call(rpc, &request, &response, &err));
    ck_assert_int_eq(response->verdicts[0], TARN__V1__VERDICT__VERDICT_NEEDED);

    found.key = test_printf("../%s", found.key);
    FAILS(test_call(rpc, &request, NULL, &err), TARN_INVALID, "not a name that Tarn gives");
    found.key = test_printf("%s-unused.parquet", commit->id);
    test_sql(daemon->postgres_url, "UPDATE location SET adopted = true");
    FAILS(test_call(rpc, &request, NULL, &err), TARN_NOT_FOUND, "does not write");
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM garbage"), "0");
}

/* Every commit waits for that step. The settings are the daemon's. */
TEST(a_step_of_the_horizon_reads_only_the_parts_that_it_forgets)
{
    const char *url = test_postgres_start()->url;

    test_sql(url, "INSERT INTO commit_outcome"
                  " SELECT lpad(n::text, 32, '0')::uuid, true FROM generate_series(1, 5000) n;"
                  "INSERT INTO prepared_part"
                  " SELECT commit_id, 'a', now(), 1, 0, '', '' FROM commit_outcome;"
                  "ANALYZE commit_outcome, prepared_part");
    ck_assert_str_eq(test_sql(url,
                              "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;"
                              "SET enable_bitmapscan = off;"
                              "SELECT advance_horizon(lpad('11', 32, '0')::uuid);"
                              "SELECT n_tup_del, idx_tup_fetch < 100 FROM pg_stat_xact_user_tables"
                              " WHERE relname = 'prepared_part'"),
                     "10|t");
}
