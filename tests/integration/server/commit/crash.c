/*
 * Writers commit through two daemons while daemons, PostgreSQL and the writers are killed, and
 * replies are dropped on both hops. TARN_CRASH_ROUNDS sets how many times each is killed.
 */
#include "tests/support/catalog.h"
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
    COMMITS_BETWEEN_FAULTS = 60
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

/* Each commit has two files in each of its tables, in the writer's own partition. */
static void write_until_killed(const trial *self, size_t writer)
{
    tarn_rpc *rpc = self->routes[writer % 2];
    const char *name = test_printf("writer %zu", writer);
    const Tarn__V1__OpenWriterResponse *opened = test_catalog_open_writer(rpc, name);

    for (int64_t sequence = opened->sequence + 1; self->journal->counts[writer] < ATTEMPTS;
         sequence++) {
        test_commit *commit = test_commit_new();
        attempt *entry = &self->journal->attempts[writer][self->journal->counts[writer]];

        for (size_t i = 0; i < (spans_tables(writer) ? 4 : 2); i++)
            test_commit_file(commit, self->tables[i / 2], (int64_t)writer, sequence + 1);
        if (keeps_checkpoints(writer))
            test_commit_checkpoint(commit, name, opened->epoch, sequence);
        memcpy(entry->id, commit->id, sizeof entry->id);
        self->journal->counts[writer]++;
        if (writer % 3 == 2)
            OK(test_commit_prepare_parts(rpc, commit, &err));
        entry->version = test_commit_land(rpc, commit);
        self->journal->acknowledged++;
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

TEST(every_acknowledged_commit_survives_once_and_whole)
{
    test_postgres *postgres = test_postgres_start();
    test_proxy *to_postgres = test_proxy_to_postgres(postgres->directory);
    test_daemon *daemons[] = {
        test_daemon_start(&(test_daemon_options){.postgres = postgres->url}),
        test_daemon_start(&(test_daemon_options){.postgres = to_postgres->url})};
    test_proxy *to_daemon = test_proxy_to_daemon(daemons[0]->url);
    const char *rounds = getenv("TARN_CRASH_ROUNDS");
    trial self = {
        .journal =
            mmap(NULL, sizeof(journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .routes = {route(to_daemon->url, daemons[1]->url, daemons[0]->token),
                   route(daemons[1]->url, to_daemon->url, daemons[0]->token)},
        .tables = {test_catalog_create(daemons[0]->rpc, "a", false),
                   test_catalog_create(daemons[0]->rpc, "b", true)},
    };

    REQUIRE(self.journal != MAP_FAILED, "cannot map the journal");
    test_proxy_drop_every(to_daemon, "/Commit ", 11);
    test_proxy_drop_every(to_postgres, "publish", 13);
    for (size_t i = 0; i < WRITERS; i++)
        start_writer(&self, i);
    for (size_t round = 0; round < (rounds ? strtoul(rounds, NULL, 10) : 2); round++) {
        for (size_t i = 0; i < WRITERS; i++) {
            let_them_write(&self);
            kill_writer(&self, i);
            start_writer(&self, i);
        }
        test_daemon_kill(daemons[round % 2]);
        let_them_write(&self);
        test_daemon_restart(daemons[round % 2]);
        test_postgres_kill(postgres);
        test_postgres_restart(postgres);
    }
    let_them_write(&self);
    for (size_t i = 0; i < WRITERS; i++)
        kill_writer(&self, i);

    size_t total = 0;
    for (size_t i = 0; i < WRITERS; i++)
        total += check_writer(&self, daemons[0]->rpc, i);
    ck_assert_uint_ge(total, self.journal->acknowledged);
    ck_assert(to_daemon->dropped > 0 && to_postgres->dropped > 0);
    ck_assert_str_eq(test_sql(postgres->url, "SELECT count(*) - 1, max(version) FROM history"
                                             " WHERE table_name = 'default.a'"),
                     test_printf("%zu|%zu", total, total));
    tarn_rpc_close(self.routes[0]);
    tarn_rpc_close(self.routes[1]);
}
