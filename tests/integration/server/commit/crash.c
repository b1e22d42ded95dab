/*
 * Writers commit through two daemons while daemons, PostgreSQL and the writers are killed, and
 * replies are dropped on both hops. Janitors expire every version and sweep uploads from under the
 * writers, and are killed too. TARN_CRASH_ROUNDS sets how many times each is killed.
 */
#include "client/include/tarn.h"
#include "client/store/store.h"
#include "tests/support/catalog.h"
#include "tests/support/janitors.h"
#include "tests/support/proxy.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WRITERS = 6,
    ATTEMPTS = 200000,
    COMMITS_BETWEEN_FAULTS = 30
};

typedef struct {
    char id[TARN_UUID_TEXT_BYTES];
    int64_t version; /* 0 unless it was acknowledged */
} attempt;

/* In shared memory, so that it outlives a killed writer. */
typedef struct {
    atomic_size_t acknowledged;
    atomic_size_t counts[WRITERS];
    attempt attempts[WRITERS][ATTEMPTS];
} journal;

typedef struct {
    journal *journal;
    tarn_rpc *routes[2];
    int64_t tables[2];
    tarn_store *stores[2];
    pid_t writers[WRITERS];
} trial;

/* Writers differ: one table or two, one call or two, and the last two keep checkpoints. */
static bool spans_tables(size_t writer)
{
    return writer >= 3;
}

static bool keeps_checkpoints(size_t writer)
{
    return writer >= 4;
}

/* A sweep may discard the upload. It has then aborted the commit, which must not land. */
static void upload_file(tarn_store *store, const Tarn__V1__File *file)
{
    static const uint8_t zeros[ATTEMPTS];
    tarn_upload *upload = NULL;

    OK(tarn_upload_open(store, file->key, &upload, &err));
    OK(tarn_upload_write(upload, zeros, (size_t)file->size, &err));
    tarn_status status = tarn_upload_finish(upload, NULL);
    REQUIRE(status == TARN_OK || status == TARN_NOT_FOUND, "cannot store %s", file->key);
    tarn_upload_close(upload);
}

/* Each commit has two files in each of its tables, in the writer's own partition. */
static void write_until_killed(const trial *self, size_t writer)
{
    tarn_rpc *rpc = self->routes[writer % 2];
    const char *name = test_printf("writer %zu", writer);
    const Tarn__V1__OpenWriterResponse *opened = test_catalog_open_writer(rpc, name);

    for (int64_t sequence = opened->sequence + 1; self->journal->counts[writer] < ATTEMPTS;) {
        test_commit *commit = test_commit_new();
        attempt *entry = &self->journal->attempts[writer][self->journal->counts[writer]];

        for (size_t i = 0; i < (spans_tables(writer) ? 4 : 2); i++)
            upload_file(self->stores[i / 2], test_commit_file(commit, self->tables[i / 2],
                                                              (int64_t)writer, sequence + 1));
        if (keeps_checkpoints(writer))
            test_commit_checkpoint(commit, name, opened->epoch, sequence);
        memcpy(entry->id, commit->id, sizeof entry->id);
        self->journal->counts[writer]++;
        tarn_error error;
        tarn_status status =
            writer % 3 == 2 ? test_commit_prepare_parts(rpc, commit, &error) : TARN_OK;
        if (status == TARN_OK)
            status = test_commit_send(rpc, commit, &error);
        if (status == TARN_CONFLICT &&
            (strstr(error.message, "a vacuum deleted") || strstr(error.message, "already aborted")))
            continue;
        REQUIRE(status == TARN_OK, "%s", error.message);
        entry->version = commit->response->results[0]->version;
        self->journal->acknowledged++;
        sequence++;
    }
}

static void start_writer(trial *self, size_t writer)
{
    self->writers[writer] = fork();
    REQUIRE(self->writers[writer] >= 0, "cannot fork");
    if (self->writers[writer] == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        write_until_killed(self, writer);
        _exit(EXIT_FAILURE);
    }
}

static void kill_writer(const trial *self, size_t writer)
{
    kill(self->writers[writer], SIGKILL);
    ck_assert_int_eq(test_wait(self->writers[writer]), 128 + SIGKILL);
}

static void let_them_write(const trial *self)
{
    size_t goal = self->journal->acknowledged + COMMITS_BETWEEN_FAULTS;

    EVENTUALLY(self->journal->acknowledged >= goal);
}

/* Settles every attempt, and expects the files of the committed ones, once each and in order. */
static size_t check_writer(const trial *self, tarn_rpc *rpc, size_t writer)
{
    const char *where = test_printf("p = %zu", writer);
    const attempt **committed = calloc(ATTEMPTS, sizeof(const attempt *));
    size_t count = 0;

    REQUIRE(committed, "out of memory");
    for (size_t i = 0; i < self->journal->counts[writer]; i++) {
        const attempt *entry = &self->journal->attempts[writer][i];
        const Tarn__V1__CommitResponse *outcome = test_commit_abort(rpc, entry->id)->commit;
        REQUIRE(entry->version == 0 || (outcome && outcome->results[0]->version == entry->version),
                "%s was acknowledged, and is lost", entry->id);
        if (outcome && !outcome->replayed)
            committed[count++] = entry;
    }
    for (size_t table = 0; table < (spans_tables(writer) ? 2 : 1); table++) {
        const Tarn__V1__PlanResponse *plan =
            test_catalog_plan(rpc, self->tables[table], TEST_LATEST, where, 0);
        ck_assert_uint_eq(plan->n_files, 2 * count);
        for (size_t i = 0; i < plan->n_files; i++) {
            const Tarn__V1__PlannedFile *file = plan->files[i];
            bool found = false;
            /* A killed writer's last commit can land after its successor's first. */
            for (size_t j = i / 2; j < count + i / 2 && !found; j++)
                found = strstr(file->key, committed[j % count]->id) != NULL;
            REQUIRE(found && file->added_version == plan->files[i ^ 1]->added_version,
                    "%s is there, but its commit is not whole", file->key);
            REQUIRE(!keeps_checkpoints(writer) || file->size == (int64_t)i / 2 + 1,
                    "writer %zu skipped or repeated checkpoint %zu", writer, i / 2);
        }
    }
    free(committed);
    return count;
}

static tarn_rpc *route(const char *first, const char *second, const char *token)
{
    const tarn_rpc_options options = {
        .url = test_printf("%s,%s", first, second), .token = token, .retry_ms = TEST_PATIENCE_MS};
    tarn_rpc *rpc = NULL;

    OK(tarn_rpc_open(&options, &rpc, &err));
    test_catalog_open_writer(rpc, "reaches a daemon once, so that later calls keep trying");
    return rpc;
}

/* Its files are not Parquet, so it must not be compacted. */
static void add_table(trial *self, const test_daemon *daemon, size_t index)
{
    int64_t id = self->tables[index] = test_catalog_create(daemon->rpc, index ? "b" : "a", index);

    test_sql(daemon->postgres_url,
             "SELECT set_properties(%" PRId64 ", '{\"retention\": \"0 force\","
             " \"compaction_deltas\": \"off\"}', '{}', 2)",
             id);
    OK(tarn_store_open(
        test_sql(daemon->postgres_url, "SELECT location FROM tables WHERE table_id = %" PRId64, id),
        NULL, &self->stores[index], &err));
}

static void check_storage(const test_daemon *daemon)
{
    tarn_client *client = NULL;
    tarn_verify_result result;

    OK(tarn_connect(&(tarn_client_options){.url = daemon->url, .token = daemon->token}, &client,
                    &err));
    OK(tarn_vacuum(client, NULL, &(tarn_vacuum_options){.retain = "0", .force = true}, NULL, NULL,
                   &err));
    OK(tarn_verify(client, NULL, NULL, &result, NULL, &err));
    ck_assert_uint_eq(result.bad_files, 0);
    ck_assert_uint_eq(result.orphans, 0);
    tarn_client_close(client);
}

TEST(every_acknowledged_commit_survives_once_and_whole)
{
    test_postgres *postgres = test_postgres_start();
    test_proxy *to_postgres = test_proxy_to_postgres(postgres->directory);
    test_daemon *daemons[] = {
        test_daemon_start(
            &(test_daemon_options){.postgres = postgres->url, .warehouse = test_warehouse()}),
        test_daemon_start(&(test_daemon_options){.postgres = to_postgres->url})};
    test_proxy *to_daemon = test_proxy_to_daemon(daemons[0]->url);
    const char *rounds = getenv("TARN_CRASH_ROUNDS");
    trial self = {
        .journal =
            mmap(NULL, sizeof(journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .routes = {route(to_daemon->url, daemons[1]->url, daemons[0]->token),
                   route(daemons[1]->url, to_daemon->url, daemons[0]->token)},
    };
    test_janitors janitors = {.daemon = daemons[0], .seed = test_seed(0)};

    REQUIRE(self.journal != MAP_FAILED, "cannot map the journal");
    add_table(&self, daemons[0], 0);
    add_table(&self, daemons[0], 1);
    test_janitors_start(&janitors);
    test_proxy_drop_every(to_postgres, "publish", 13);
    test_proxy_drop_every(to_daemon, "/Commit ", 11);
    for (size_t i = 0; i < WRITERS; i++)
        start_writer(&self, i);
    for (size_t round = 0; round < (rounds ? strtoul(rounds, NULL, 10) : 2); round++) {
        for (size_t i = 0; i < WRITERS; i++) {
            let_them_write(&self);
            kill_writer(&self, i);
            start_writer(&self, i);
            test_janitors_kill(&janitors);
            test_janitors_start(&janitors);
        }
        test_daemon_kill(daemons[round % 2]);
        let_them_write(&self);
        /* A starting daemon sends the text of the migrations, which has that word too. */
        test_proxy_drop_every(to_postgres, "publish", 0);
        test_daemon_restart(daemons[round % 2]);
        test_proxy_drop_every(to_postgres, "publish", 13);
        test_postgres_kill(postgres);
        test_postgres_restart(postgres);
    }
    let_them_write(&self);
    for (size_t i = 0; i < WRITERS; i++)
        kill_writer(&self, i);
    test_janitors_kill(&janitors);

    size_t total = 0;
    for (size_t i = 0; i < WRITERS; i++)
        total += check_writer(&self, daemons[0]->rpc, i);
    ck_assert_uint_ge(total, self.journal->acknowledged);
    ck_assert(to_daemon->dropped > 0 && to_postgres->dropped > 0);
    ck_assert_str_eq(test_sql(postgres->url,
                              "SELECT version, oldest_version > 0 FROM table_head"
                              " WHERE table_id = %" PRId64,
                              self.tables[0]),
                     test_printf("%zu|t", total));
    check_storage(daemons[0]);
    for (size_t i = 0; i < 2; i++) {
        tarn_rpc_close(self.routes[i]);
        tarn_store_close(self.stores[i]);
    }
}
