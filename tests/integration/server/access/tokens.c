/* Tokens, and how soon a daemon stops honouring what was taken away. */
#include "common/base/arithmetic.h"
#include "tests/support/catalog.h"
#include "tests/support/proxy.h"
#include "tests/support/users.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PING "ListNamespaces {}"
#define BOUND_MS 3000

static tarn_status status_of(const test_user *user, const char *call)
{
    return test_ask(user, call, NULL, &(tarn_error){0});
}

static const char *token_id(const test_daemon *daemon, const char *token)
{
    return test_sql(daemon->postgres_url, "SELECT token_id FROM token WHERE hash = sha256('%s')",
                    token);
}

TEST(a_token_is_random_and_only_its_hash_is_kept)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *ann = test_user_add(daemon, "ann", "default");
    const char *reply = test_tell(test_user_admin(daemon), "CreateToken {'user': 'ann'}");
    const char *second = test_printf("%.69s", strstr(reply, "tarn_"));

    ck_assert_uint_eq(strspn(second + strlen("tarn_"), "0123456789abcdef"), 64);
    ck_assert_str_ne(second, ann->token);
    test_tell(test_user_at(daemon, "ann", second), PING);
    ck_assert_str_eq(token_id(daemon, second), "4");

    const char *dump = test_output(TEST_ARGUMENTS("pg_dump", "--data-only", daemon->postgres_url));
    ck_assert(!strstr(dump, second + 5) && !strstr(dump, daemon->token + 5));
    ck_assert_ptr_null(strstr(test_tell(ann, "ListTokens {}"), "tarn_"));
    TEST_REFUSED(ann, TARN_DENIED, "admin on the workspace", "CreateToken {'user': 'ann'}");
    TEST_REFUSED(ann, TARN_DENIED, "administrators", "CreateWorkspace {'name': 'w'}");
    ck_assert_ptr_nonnull(
        strstr(test_read_text(daemon->log_path), "refused CreateToken to \"ann\""));
}

TEST(a_token_that_the_daemon_remembers_still_expires)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *admin = test_user_admin(daemon);
    const char *reply = test_tell(admin, "CreateToken {'user': 'admin', 'lifetimeMs': 1000}");
    test_user *brief = test_user_at(daemon, "admin", test_printf("%.69s", strstr(reply, "tarn_")));

    EVENTUALLY(status_of(brief, PING) != TARN_OK);
    TEST_REFUSED(brief, TARN_UNAUTHENTICATED, "has expired", PING);
    ck_assert_ptr_nonnull(strstr(test_tell(admin, "ListTokens {}"), "'state':'expired'"));
    TEST_REFUSED(admin, TARN_INVALID, "more than 0",
                 "CreateToken {'user': 'admin', 'lifetimeMs': -1}");
}

/* Each takes away Ann's reading of table 1, which she has through a role, on its namespace. */
static const struct {
    const char *call;
    tarn_status refusal;
} LOSSES[] = {
    {"Revoke {'level': 'read', 'object': 'shop', 'who': 'readers'}", TARN_NOT_FOUND},
    {"SetRole {'role': 'readers', 'user': 'ann'}", TARN_NOT_FOUND},
    {"DropPrincipal {'name': 'readers', 'isRole': true}", TARN_NOT_FOUND},
    {"AssignNamespace {'workspace': 'default', 'namespaceName': 'shop'}", TARN_NOT_FOUND},
    {"RevokeToken {'id': 5}", TARN_UNAUTHENTICATED},
    {"DropPrincipal {'name': 'ann'}", TARN_UNAUTHENTICATED},
    {"RenameTable {'tableId': 1, 'name': 'other.t'}", TARN_NOT_FOUND},
};

static test_user *add_reader(const test_daemon *daemon)
{
    test_user *ann = test_user_add(daemon, "ann", "sales");

    test_catalog_create(daemon->rpc, "shop.t", false);
    test_sql(daemon->postgres_url,
             "SELECT assign_namespace('sales', 'shop'), add_role('readers', 'sales');"
             "SELECT assign_role('readers', 'ann'), grant_access('read', 'shop', 'readers')");
    return ann;
}

TEST_EACH(what_is_taken_away_stops_at_once_here_and_soon_everywhere, TARN_COUNT(LOSSES))
{
    const test_daemon_options options = {.postgres = test_postgres_start()->url};
    test_daemon *near = test_daemon_start(&options);
    test_daemon *far = test_daemon_start(&options);
    test_user *here = add_reader(near);
    test_user *there = test_user_at(far, "ann", here->token);

    test_tell(here, "Plan {'tableId': 1}");
    test_tell(there, "Plan {'tableId': 1}");
    test_tell(test_user_admin(near), "%s", LOSSES[_i].call);
    if (!strstr(LOSSES[_i].call, "Rename"))
        ck_assert_int_eq(status_of(here, "Plan {'tableId': 1}"), LOSSES[_i].refusal);
    EVENTUALLY(status_of(there, "Plan {'tableId': 1}") == LOSSES[_i].refusal);
}

TEST(a_daemon_that_cannot_hear_of_changes_stops_trusting_what_it_remembers)
{
    test_postgres *postgres = test_postgres_start();
    test_proxy *proxy = test_proxy_to_postgres(postgres->directory);
    test_daemon *daemon = test_daemon_start(&(test_daemon_options){.postgres = proxy->url});
    test_user *ann =
        test_user_at(daemon, "ann",
                     test_sql(postgres->url, "SELECT add_user('ann'); SELECT create_token('ann')"));

    test_tell(ann, PING);
    tarn_rpc_close(ann->rpc);
    OK(tarn_rpc_open(&(tarn_rpc_options){.url = daemon->url, .token = ann->token, .retry_ms = 1},
                     &ann->rpc, &err));
    test_proxy_drop_every(proxy, "access_epoch", 1);
    test_sql(postgres->url, "SELECT revoke_token(3)");
    tarn_clock_sleep(BOUND_MS);
    ck_assert_int_ne(status_of(ann, PING), TARN_OK);
    test_proxy_drop_every(proxy, "access_epoch", 0);
    EVENTUALLY(status_of(ann, PING) == TARN_UNAUTHENTICATED);
}

typedef struct {
    const test_user *user;
    const char *call;
    tarn_status status;
} long_poll;

static void *wait_for_answer(void *context)
{
    long_poll *poll = context;

    poll->status = status_of(poll->user, poll->call);
    return NULL;
}

static void await_statement(const test_daemon *daemon, const char *words)
{
    EVENTUALLY(*test_sql(daemon->postgres_url,
                         "SELECT 1 FROM pg_stat_activity WHERE query LIKE '%s'", words));
}

TEST(a_long_poll_that_outlives_its_right_gets_nothing)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *admin = test_user_admin(daemon);
    long_poll polls[] = {
        {add_reader(daemon), .call = "Pull {'tableId': 1, 'waitMs': 25000}"},
        {test_user_add(daemon, "night", "default"),
         .call = test_printf("LeaseJob {'leaseId': '%s', 'kinds': ['major_compaction'],"
                             " 'waitMs': 25000}",
                             test_commit_new()->id)},
    };
    pthread_t threads[2];

    test_tell(admin, "SetRole {'role': 'workers', 'user': 'night', 'isMember': true}");
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, wait_for_answer, &polls[i]), 0);
    await_statement(daemon, "LISTEN%tarn_jobs%");
    test_tell(admin, "%s", LOSSES[0].call);
    test_tell(admin, "SetRole {'role': 'workers', 'user': 'night'}");
    test_commit_land(daemon->rpc, test_commit_of(1, 0, 1));
    test_sql(daemon->postgres_url, "SELECT request_job('major_compaction', 1)");
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(polls[0].status, TARN_NOT_FOUND);
    ck_assert_int_eq(polls[1].status, TARN_DENIED);
}

TEST(unknown_tokens_share_one_connection_while_known_ones_go_on)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int64_t table = test_catalog_create(daemon->rpc, "t", false);
    struct pg_conn *blocker = test_sql_open(daemon->postgres_url);
    int strangers[100];
    char reply[16] = "";

    test_sql_on(blocker, "BEGIN; LOCK token");
    for (size_t i = 0; i < TARN_COUNT(strangers); i++) {
        strangers[i] = test_connect(daemon->url);
        dprintf(strangers[i],
                "POST /tarn.v1.Catalog/ListTables HTTP/1.1\r\nAuthorization: Bearer wrong%zu\r\n"
                "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}",
                i);
    }
    test_commit_land(daemon->rpc, test_commit_of(table, 0, 1));
    EVENTUALLY(*test_sql_on(blocker, "SELECT 1 FROM pg_locks WHERE NOT granted"));
    ck_assert_str_eq(test_sql_on(blocker, "SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
    test_sql_close(blocker);
    for (size_t i = 0; i < TARN_COUNT(strangers); i++) {
        ck_assert_int_eq(read(strangers[i], reply, 12), 12);
        ck_assert_str_eq(reply, "HTTP/1.1 401");
        close(strangers[i]);
    }
}

TEST(commits_of_a_known_writer_ask_nothing_about_rights)
{
    test_postgres *postgres = test_postgres_start();
    test_proxy *proxy = test_proxy_to_postgres(postgres->directory);
    test_daemon *daemon = test_daemon_start(&(test_daemon_options){.postgres = proxy->url});
    int64_t table = test_catalog_create(daemon->rpc, "t", false);
    test_user *ann =
        test_user_at(daemon, "ann",
                     test_sql(postgres->url, "SELECT add_user('ann');"
                                             "SELECT grant_access('write', 't', 'ann');"
                                             "SELECT create_token('ann')"));
    int64_t epoch = test_catalog_open_writer(ann->rpc, "w")->epoch;

    for (int64_t i = 0; i < 5; i++) {
        test_commit *checkpointed = test_commit_of(table, 0, 1);
        test_commit *prepared = test_commit_of(table, 0, 2);

        test_commit_checkpoint(checkpointed, "w", epoch, i);
        test_commit_land(ann->rpc, checkpointed);
        test_commit_land(ann->rpc, test_commit_of(table, 0, 3));
        OK(test_commit_prepare(ann->rpc, prepared, &err));
        OK(test_commit_send_id(ann->rpc, prepared, &err));
        test_proxy_drop_replies(proxy, "authorize", 1);
    }
    ck_assert_uint_eq(proxy->dropped, 0);
    test_tell(ann, "GetTable {'name': 't'}");
    ck_assert_uint_eq(proxy->dropped, 1);
}

TEST(the_last_administrator_cannot_lock_themselves_out)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *admin = test_user_admin(daemon);
    test_user *ann = test_user_add(daemon, "ann", "default");
    const char *revoke = test_printf("RevokeToken {'id': %s}", token_id(daemon, daemon->token));

    test_tell(admin, "CreateToken {'user': 'admin', 'lifetimeMs': 100000}");
    TEST_REFUSED(admin, TARN_INVALID, "no administrator", "%s", revoke);
    TEST_REFUSED(admin, TARN_INVALID, "built in", "DropPrincipal {'name': 'admin'}");
    TEST_REFUSED(admin, TARN_INVALID, "built in",
                 "DropPrincipal {'name': 'administrators', 'isRole': true}");
    TEST_REFUSED(admin, TARN_INVALID, "built-in",
                 "SetRole {'role': 'administrators', 'user': 'admin'}");

    test_tell(admin, "SetRole {'role': 'administrators', 'user': 'ann', 'isMember': true}");
    test_tell(admin, "%s", revoke);
    TEST_REFUSED(ann, TARN_INVALID, "no administrator", "DropPrincipal {'name': 'ann'}");
    TEST_REFUSED(ann, TARN_INVALID, "no administrator",
                 "SetRole {'role': 'administrators', 'user': 'ann'}");

    test_daemon_stop(daemon);
    test_daemon_restart(daemon);
    TEST_REFUSED(admin, TARN_UNAUTHENTICATED, "revoked", PING);
    ck_assert_ptr_nonnull(strstr(test_read_text(daemon->log_path), "remove its file and restart"));
    test_daemon_stop(daemon);
    unlink(test_printf("%s/token", daemon->directory));
    test_daemon_restart(daemon);
    test_tell(test_user_admin(daemon), "DropPrincipal {'name': 'ann'}");
}

TEST(nor_can_the_last_admin_of_a_workspace)
{
    static const char REVOKE[] =
        "Revoke {'level': 'admin', 'kind': 'workspace', 'object': 'sales', 'who': 'ann'}";
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *ann = test_user_add(daemon, "ann", "sales");

    test_user_add(daemon, "bob", "sales");
    test_sql(daemon->postgres_url, "SELECT grant_access('admin', 'sales', 'ann', 'workspace')");
    TEST_REFUSED(ann, TARN_INVALID, "nobody who can administer", REVOKE);
    TEST_REFUSED(ann, TARN_INVALID, "nobody who can administer", "DropPrincipal {'name': 'ann'}");
    test_tell(ann,
              "Grant {'level': 'admin', 'kind': 'workspace', 'object': 'sales', 'who': 'bob'}");
    ck_assert_str_eq(test_tell(ann, REVOKE), "{'revoked':true}");
}

TEST(a_workspace_s_admin_cannot_come_by_an_administrator_s_token)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_user *ann = test_user_add(daemon, "ann", "default");
    test_user *bob = test_user_add(daemon, "bob", "default");

    test_sql(daemon->postgres_url, "SELECT grant_access('admin', 'default', 'ann', 'workspace')");
    TEST_REFUSED(ann, TARN_DENIED, "administrators", "CreateToken {'user': 'admin'}");
    TEST_REFUSED(ann, TARN_DENIED, "administrators", "CreateToken {'user': 'worker'}");
    TEST_REFUSED(ann, TARN_DENIED, "administrators",
                 "CreatePrincipal {'name': 'x', 'roles': ['workers']}");
    TEST_REFUSED(ann, TARN_NOT_FOUND, "no token", "RevokeToken {'id': 1}");

    const char *reply = test_tell(ann, "CreateToken {'user': 'bob'}");
    test_user *kept = test_user_at(daemon, "bob", test_printf("%.69s", strstr(reply, "tarn_")));
    test_tell(kept, PING);
    test_tell(test_user_admin(daemon),
              "SetRole {'role': 'administrators', 'user': 'bob', 'isMember': true}");
    TEST_REFUSED(kept, TARN_UNAUTHENTICATED, "revoked", PING);
    TEST_REFUSED(ann, TARN_DENIED, "administrators", "CreateToken {'user': 'bob'}");
    test_tell(bob, "CreateWorkspace {'name': 'w'}");
}
