#include "client/rpc/rpc.h"
#include "common/connect/protocol.h"
#include "tarn/v1/catalog.pb-c.h"
#include "tests/support/daemon.h"
#include "tests/support/proxy.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static tarn_rpc *open_rpc(tarn_rpc_options options)
{
    tarn_rpc *rpc = NULL;

    OK(tarn_rpc_open(&options, &rpc, &err));
    return rpc;
}

static tarn_status deliver(tarn_rpc *rpc, tarn_rpc_delivery *delivery, tarn_error *err)
{
    Tarn__V1__ListNamespacesRequest request = TARN__V1__LIST_NAMESPACES_REQUEST__INIT;
    Tarn__V1__ListNamespacesResponse *response = NULL;
    tarn_arena arena = {0};
    tarn_status status = tarn_rpc_deliver(rpc, &arena, &request.base, &response, delivery, err);

    tarn_arena_free(&arena);
    return status;
}

static tarn_status ping(tarn_rpc *rpc, tarn_error *err)
{
    return deliver(rpc, &(tarn_rpc_delivery){0}, err);
}

static tarn_status get_table(tarn_rpc *rpc, char *name, tarn_error *err)
{
    Tarn__V1__GetTableRequest request = TARN__V1__GET_TABLE_REQUEST__INIT;
    Tarn__V1__GetTableResponse *response = NULL;
    tarn_arena arena = {0};

    request.name = name;
    tarn_status status = tarn_rpc_call(rpc, &arena, &request.base, &response, err);
    tarn_arena_free(&arena);
    return status;
}

TEST(a_local_daemon_is_found_with_nothing_set_and_no_proxy_is_used)
{
    const char *home = test_directory();
    const char *postgres_url = NULL;

    unsetenv("TARN_URL");
    unsetenv("TARN_TOKEN");
    setenv("XDG_DATA_HOME", home, 1);
    tarn_rpc *rpc = open_rpc((tarn_rpc_options){0});
    FAILS(ping(rpc, &err), TARN_UNAVAILABLE, "no daemon is running here");
    tarn_rpc_close(rpc);

    test_daemon *daemon = test_daemon_start(&(test_daemon_options){
        .directory = test_printf("%s/tarn", home), .postgres = test_postgres_start()->url});
    test_proxy *proxy = test_proxy_to_daemon(daemon->url);
    setenv("http_proxy", proxy->url, 1);
    setenv("no_proxy", "", 1);
    setenv("NO_PROXY", "", 1);
    rpc = open_rpc((tarn_rpc_options){0});
    OK(ping(rpc, &err));
    ck_assert_uint_eq(proxy->connections, 0);
    OK(tarn_rpc_postgres_url(rpc, &postgres_url, &err));
    ck_assert_str_eq(postgres_url, daemon->postgres_url);
    tarn_rpc_close(rpc);
}

TEST(refusals_are_final_and_not_in_doubt)
{
    test_daemon *daemon = test_daemon_start(NULL);
    tarn_rpc *stranger = open_rpc((tarn_rpc_options){.url = daemon->url, .token = "wrong"});
    tarn_rpc_delivery delivery = {0};
    char *huge = calloc(TARN_CONNECT_MAX_REQUEST_BYTES + 1, 1);

    FAILS(deliver(stranger, &delivery, &err), TARN_UNAUTHENTICATED, "token");
    ck_assert(!delivery.in_doubt);
    FAILS(get_table(daemon->rpc, "absent", &err), TARN_NOT_FOUND, "absent");
    FAILS(get_table(daemon->rpc, memset(huge, 'a', TARN_CONNECT_MAX_REQUEST_BYTES), &err),
          TARN_TOO_LARGE, "the limit is 64 MiB");
    free(huge);
    tarn_rpc_close(stranger);
}

TEST(lost_replies_are_asked_for_again_until_the_deadline)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_proxy *proxy = test_proxy_to_daemon(daemon->url);
    tarn_rpc *rpc = open_rpc((tarn_rpc_options){.url = proxy->url, .token = daemon->token});
    tarn_rpc_delivery delivery = {.retry_ms = 100};

    for (int i = 0; i < 20; i++)
        OK(ping(rpc, &err));
    ck_assert_uint_eq(proxy->connections, 1);
    test_proxy_drop_replies(proxy, "/ListNamespaces", 4);
    OK(ping(rpc, &err));
    ck_assert_uint_eq(proxy->dropped, 4);

    test_proxy_drop_every(proxy, "", 1);
    FAILS(deliver(rpc, &delivery, &err), TARN_UNAVAILABLE, "no answer from the daemon");
    ck_assert(delivery.in_doubt);
    ck_assert_uint_lt(proxy->dropped, 20);
    tarn_rpc_close(rpc);
}

TEST(a_reply_that_is_lost_on_a_reused_connection_leaves_doubt)
{
    test_daemon *daemon = test_daemon_start(NULL);
    test_proxy *proxy = test_proxy_to_daemon(daemon->url);
    tarn_rpc *rpc = open_rpc((tarn_rpc_options){.url = proxy->url, .token = daemon->token});
    tarn_rpc_delivery delivery = {0};

    OK(deliver(rpc, &delivery, &err));
    ck_assert(!delivery.in_doubt);
    test_proxy_drop_replies(proxy, "/ListNamespaces", 1);
    OK(deliver(rpc, &delivery, &err));
    ck_assert(delivery.in_doubt);
    tarn_rpc_close(rpc);
}

TEST(calls_fail_over_and_a_stopped_daemon_is_reported_at_once)
{
    const test_daemon_options shared = {.postgres = test_postgres_start()->url};
    test_daemon *first = test_daemon_start(&shared);
    test_daemon *second = test_daemon_start(&shared);
    const tarn_rpc_options both = {.url = test_printf("%s,%s", first->url, second->url),
                                   .token = first->token,
                                   .retry_ms = INT32_MAX};
    tarn_rpc *rpc = open_rpc(both);
    tarn_rpc_delivery delivery = {0};

    OK(ping(rpc, &err));
    test_daemon_kill(first);
    OK(ping(rpc, &err));
    test_daemon_restart(first);
    test_daemon_stop(second);
    OK(ping(rpc, &err));
    tarn_rpc_close(rpc);

    test_daemon_stop(first);
    rpc = open_rpc(both);
    FAILS(deliver(rpc, &delivery, &err), TARN_UNAVAILABLE, "is tarnd running?");
    ck_assert(!delivery.in_doubt);
    tarn_rpc_close(rpc);
}

static bool on_third_poll(void *polls)
{
    return ++*(int *)polls >= 3;
}

TEST(a_call_to_a_frozen_daemon_can_be_interrupted)
{
    test_daemon *daemon = test_daemon_start(NULL);
    int polls = 0;
    tarn_rpc *rpc = open_rpc((tarn_rpc_options){
        .url = daemon->url, .token = daemon->token, .interrupt = {on_third_poll, &polls}});

    kill(daemon->pid, SIGSTOP);
    FAILS(ping(rpc, &err), TARN_CANCELLED, "interrupted");
    kill(daemon->pid, SIGCONT);
    OK(deliver(rpc, &(tarn_rpc_delivery){.uninterruptible = true}, &err));
    tarn_rpc_close(rpc);
}

/* Each error names the table asked for, so a crossed reply would show. */
static void *ask_many_times(void *rpc)
{
    for (int i = 0; i < 100; i++) {
        char *name = test_printf("t%d_%d_", gettid(), i);
        FAILS(get_table(rpc, name, &err), TARN_NOT_FOUND, name);
    }
    return NULL;
}

TEST(threads_and_a_forked_child_each_get_their_own_replies)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    pthread_t threads[4];

    OK(ping(rpc, &err));
    pid_t child = fork();
    if (child == 0) {
        ask_many_times(rpc);
        tarn_rpc_close(rpc);
        _exit(0);
    }
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, ask_many_times, rpc);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(test_wait(child), 0);
}
