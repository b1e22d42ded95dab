/* Races, repeats and refusals, as ordered steps against a real daemon. */
#include "tests/support/catalog.h"
#include "tests/support/proxy.h"

#include <pthread.h>

#define COMMITTED TARN__V1__OUTCOME__OUTCOME_COMMITTED
#define ABORTED TARN__V1__OUTCOME__OUTCOME_ABORTED

static test_commit *compaction_of_all(tarn_rpc *rpc, int64_t table, int64_t size)
{
    const Tarn__V1__PlanResponse *plan = test_catalog_plan(rpc, table, TEST_LATEST, "", 0);
    test_commit *commit = test_commit_of(table, 0, size);

    test_commit_compact(commit, table, plan->files, plan->n_files)->dropped_deletes = true;
    return commit;
}

TEST(a_compaction_slides_beneath_writes_and_never_revives_what_an_update_removed)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", true);
    test_commit *eight = test_commit_of(table, 0, 8);
    test_commit *nine = test_commit_of(table, 0, 9);

    test_commit_land(rpc, eight);
    test_commit *compaction = compaction_of_all(rpc, table, 80);
    test_commit_land(rpc, nine);
    test_commit_land(rpc, compaction);
    ck_assert_str_eq(test_catalog_files(rpc, table), "80 9");

    test_commit *late = compaction_of_all(rpc, table, 809);
    test_commit *deletion = test_commit_new();
    test_commit_remove(test_commit_update(deletion, table, 3, 0, 0),
                       test_catalog_plan(rpc, table, 3, "", 0)->files[0]);
    ck_assert_int_eq(test_commit_land(rpc, deletion), 4);
    ck_assert_int_eq(test_commit_land(rpc, late), 4);
    ck_assert(!late->response->results[0]->changed);
    ck_assert_uint_eq(late->response->n_unused_files, 1);
    ck_assert_str_eq(test_catalog_files(rpc, table), "9");
}

TEST(updates_conflict_in_a_partition_that_does_not_exist_yet_and_over_expired_versions)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t table = test_catalog_create(daemon->rpc, "t", true);
    test_commit *commits[] = {test_commit_of(table, 7, 1), test_commit_of(table, 7, 2),
                              test_commit_of(table, 8, 3)};

    test_commit_update(commits[0], table, 0, 7, 7);
    test_commit_update(commits[1], table, 0, 7, 7);
    test_commit_update(commits[2], table, 0, 8, 8);
    test_commit_land(daemon->rpc, commits[0]);
    for (int repeat = 0; repeat < 2; repeat++)
        FAILS(test_commit_send(daemon->rpc, commits[1], &err), TARN_CONFLICT, commits[0]->id);
    test_sql(daemon->postgres_url, "UPDATE table_head SET oldest_version = 1");
    FAILS(test_commit_send(daemon->rpc, commits[2], &err), TARN_CONFLICT, "expired");
    ck_assert_str_eq(test_catalog_files(daemon->rpc, table), "1");
}

typedef struct {
    tarn_rpc *rpc;
    test_commit *commit;
    int64_t table;
    pthread_t thread;
    tarn_status status;
} sender;

static void *send_one(void *context)
{
    sender *self = context;

    self->status = test_commit_send(self->rpc, self->commit, &(tarn_error){0});
    return NULL;
}

static void start(sender *self, void *(*work)(void *))
{
    REQUIRE(pthread_create(&self->thread, NULL, work, self) == 0, "cannot start a thread");
}

static tarn_status join(sender *self)
{
    pthread_join(self->thread, NULL);
    return self->status;
}

/* Among its good commits are some with a bucket that the table does not have. */
static void *append_a_hundred(void *context)
{
    sender *self = context;

    for (int i = 0; i < 100; i++) {
        test_commit_land(self->rpc, test_commit_of(self->table, 0, 1));
        if (i % 25 == 0) {
            test_commit *bad = test_commit_new();
            test_commit_file(bad, self->table, 0, 666)->bucket = 9;
            FAILS(test_commit_send(self->rpc, bad, &err), TARN_INVALID, "bucket 9");
        }
    }
    return NULL;
}

TEST(writers_share_transactions_beside_a_compaction_and_bad_commits)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t table = test_catalog_create(daemon->rpc, "t", false);
    sender writers[32];

    test_commit_land(daemon->rpc, test_commit_of(table, 0, 1));
    for (size_t i = 0; i < 32; i++) {
        writers[i] = (sender){.rpc = daemon->rpc, .table = table};
        start(&writers[i], append_a_hundred);
    }
    test_commit *compaction = compaction_of_all(daemon->rpc, table, 2);
    test_commit_land(daemon->rpc, compaction);
    for (size_t i = 0; i < 32; i++)
        join(&writers[i]);

    const Tarn__V1__PlanResponse *plan = test_catalog_plan(daemon->rpc, table, TEST_LATEST, "", 0);
    ck_assert_int_eq(plan->table->version, 3202);
    ck_assert_int_eq((int64_t)plan->n_files,
                     3202 - compaction->response->results[0]->files_removed);
    ck_assert_str_eq(test_sql(daemon->postgres_url,
                              "SELECT count(DISTINCT xmin::text) < count(*) FROM table_version"),
                     "t");
}

TEST(a_commit_to_a_dropped_table_is_refused_and_an_earlier_one_keeps_its_outcome)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *early = test_commit_of(table, 0, 1);

    test_commit_land(rpc, early);
    test_catalog_drop(rpc, table);
    int64_t successor = test_catalog_create(rpc, "t", true);
    FAILS(test_commit_send(rpc, test_commit_of(table, 0, 2), &err), TARN_NOT_FOUND, "dropped");
    FAILS(test_commit_prepare(rpc, test_commit_of(table, 0, 2), &err), TARN_NOT_FOUND, "dropped");
    ck_assert_int_eq(test_commit_land(rpc, early), 1);
    ck_assert_str_eq(test_catalog_files(rpc, successor), "");
}

TEST(a_reply_lost_on_either_hop_gives_the_first_version_again)
{
    test_proxy *to_postgres = test_proxy_to_postgres(test_postgres_start()->directory);
    test_daemon *daemon = test_daemon_start(&(test_daemon_options){.postgres = to_postgres->url});
    test_proxy *to_daemon = test_proxy_to_daemon(daemon->url);
    tarn_rpc *rpc = NULL;

    OK(tarn_rpc_open(&(tarn_rpc_options){.url = to_daemon->url, .token = daemon->token}, &rpc,
                     &err));
    int64_t table = test_catalog_create(rpc, "t", false);
    for (int64_t version = 1; version <= 4; version++) {
        if (version == 3)
            test_proxy_drop_replies(to_daemon, "/Commit ", 1);
        else
            test_proxy_drop_replies(to_postgres, "publish", 1);
        ck_assert_int_eq(test_commit_land(rpc, test_commit_of(table, 0, version)), version);
    }
    ck_assert(to_daemon->dropped == 1 && to_postgres->dropped == 3);
    ck_assert_str_eq(test_catalog_files(rpc, table), "1 2 3 4");
    tarn_rpc_close(rpc);
}

TEST(a_locked_table_holds_up_only_its_own_commits_which_an_abort_can_overtake)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_rpc *rpc = daemon->rpc;
    int64_t unlocked = test_catalog_create(rpc, "free", false);
    int64_t locked = test_catalog_create(rpc, "locked", false);
    struct pg_conn *holder = test_sql_open(daemon->postgres_url);
    sender stalled[] = {{.rpc = rpc, .commit = test_commit_of(locked, 0, 1)},
                        {.rpc = rpc, .commit = test_commit_of(locked, 0, 2)}};

    test_sql_on(holder, "BEGIN; SELECT FROM table_head WHERE table_id = 2 FOR UPDATE");
    test_commit_file(stalled[1].commit, unlocked, 0, 2);
    start(&stalled[0], send_one);
    start(&stalled[1], send_one);
    EVENTUALLY(*test_sql(daemon->postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"));
    ck_assert_int_eq(test_commit_land(rpc, test_commit_of(unlocked, 0, 3)), 1);
    ck_assert_int_eq(test_commit_abort(rpc, stalled[0].commit->id)->outcome, ABORTED);
    test_sql_close(holder);

    ck_assert_int_eq(join(&stalled[0]), TARN_CONFLICT);
    ck_assert_int_eq(join(&stalled[1]), TARN_OK);
    ck_assert_int_eq(test_commit_abort(rpc, stalled[1].commit->id)->outcome, COMMITTED);
    ck_assert_str_eq(test_catalog_files(rpc, locked), "2");
    ck_assert_str_eq(test_catalog_files(rpc, unlocked), "3 2");
}

TEST(a_commit_that_postgres_rejects_fails_alone)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t table = test_catalog_create(daemon->rpc, "t", false);
    struct pg_conn *holder = test_sql_open(daemon->postgres_url);
    sender senders[8];

    test_sql_on(holder, "ALTER TABLE membership ADD CHECK (size_bytes <> 5)");
    test_sql_on(holder, "BEGIN; SELECT FROM table_head FOR UPDATE");
    for (size_t i = 0; i < 8; i++) {
        senders[i] = (sender){.rpc = daemon->rpc, .commit = test_commit_of(table, 0, (int)i + 1)};
        start(&senders[i], send_one);
    }
    /* The first turn has timed out by then, so the next one takes them all. */
    EVENTUALLY(
        strstr(test_sql(daemon->postgres_url,
                        "SELECT bool_or(waitstart < now() - interval '100ms') FROM pg_locks"),
               "t"));
    test_sql_close(holder);
    for (size_t i = 0; i < 8; i++)
        ck_assert_int_eq(join(&senders[i]), i == 4 ? TARN_INTERNAL : TARN_OK);
    ck_assert_uint_eq(test_catalog_plan(daemon->rpc, table, 7, "", 0)->n_files, 7);
}

TEST(behind_the_horizon_an_outcome_is_unknown_and_only_what_was_prepared_can_land)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_rpc *rpc = daemon->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *landed = test_commit_of(table, 0, 1);
    test_commit *prepared = test_commit_of(table, 0, 2);
    test_commit *mixed = test_commit_of(table, 0, 3);
    test_commit *unprepared = test_commit_of(table, 0, 4);

    OK(test_commit_prepare(rpc, landed, &err));
    test_commit_land(rpc, landed);
    OK(test_commit_prepare(rpc, prepared, &err));
    OK(test_commit_prepare(rpc, mixed, &err));
    test_sql(daemon->postgres_url,
             "SELECT advance_horizon('ffffffff-0000-7000-8000-000000000000')");

    ck_assert_int_eq(test_commit_abort(rpc, landed->id)->outcome,
                     TARN__V1__OUTCOME__OUTCOME_UNKNOWN);
    FAILS(test_commit_send(rpc, landed, &err), TARN_UNKNOWN_OUTCOME, "keep its files");
    FAILS(test_commit_send_id(rpc, landed, &err), TARN_UNKNOWN_OUTCOME, "keep its files");
    FAILS(test_commit_prepare(rpc, unprepared, &err), TARN_CONFLICT, "so long ago");
    FAILS(test_commit_send(rpc, mixed, &err), TARN_CONFLICT, "did not prepare");
    OK(test_commit_send_id(rpc, prepared, &err));
    ck_assert_str_eq(test_catalog_files(rpc, table), "1 2");
}

TEST(prepare_repeats_and_abort_lists_what_was_prepared)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t table = test_catalog_create(rpc, "t", false);
    test_commit *commit = test_commit_new();
    Tarn__V1__File *file = test_commit_file(commit, table, 0, 1);

    FAILS(test_commit_send_id(rpc, commit, &err), TARN_NOT_FOUND, "no prepared commit");
    OK(test_commit_prepare(rpc, commit, &err));
    OK(test_commit_prepare(rpc, commit, &err));
    file->size++;
    FAILS(test_commit_prepare(rpc, commit, &err), TARN_EXISTS, "different manifest");
    for (int repeat = 0; repeat < 2; repeat++) {
        const Tarn__V1__AbortResponse *aborted = test_commit_abort(rpc, commit->id);
        ck_assert(aborted->outcome == ABORTED && aborted->n_files == 1);
        ck_assert_str_eq(aborted->files[0]->key, file->key);
    }
    FAILS(test_commit_prepare_parts(rpc, commit, &err), TARN_CONFLICT, "already aborted");
    FAILS(test_commit_send_id(rpc, commit, &err), TARN_CONFLICT, "was aborted");

    commit = test_commit_of(table, 0, 1);
    file = test_commit_file(commit, table, 0, 2);
    file->key = test_printf("%s-/../x.parquet", commit->id);
    FAILS(test_commit_send(rpc, commit, &err), TARN_INVALID, "its name must be");
    file->key = test_printf("%s-0.parquet", test_commit_new()->id);
    FAILS(test_commit_prepare(rpc, commit, &err), TARN_INVALID, "its name must be");
    file->key = test_printf("%s-0.parquet", commit->id);
    FAILS(test_commit_send(rpc, commit, &err), TARN_INVALID, "twice");
    ck_assert_str_eq(test_catalog_files(rpc, table), "");
}
