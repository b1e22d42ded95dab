/* The `tarn` command against a real daemon, driven from a shell as its users drive it. */
#include "common/base/arithmetic.h"
#include "tests/support/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void enter_new_directory(void)
{
    const char *program = test_program("tarn");
    int directory_len = (int)(strrchr(program, '/') - program);

    setenv("PATH", test_printf("%.*s:%s", directory_len, program, getenv("PATH")), 1);
    ck_assert_int_eq(chdir(test_directory()), 0);
}

static test_daemon *start(void)
{
    test_daemon *daemon = test_daemon_start(NULL);

    test_daemon_export(daemon);
    enter_new_directory();
    return daemon;
}

static void expect(const char *script, int status, const char *phrase)
{
    test_outcome outcome = test_run(TEST_ARGUMENTS("sh", "-ec", script));

    REQUIRE(outcome.status == status && strstr(outcome.output, phrase), "%s\ngave %d: %.1500s",
            script, outcome.status, outcome.output);
}

static void expect_output(const char *script, const char *output)
{
    ck_assert_str_eq(test_output(TEST_ARGUMENTS("sh", "-ec", script)), output);
}

#define ROWS(table) "tarn read " table " | tail -n +2 | sort"

TEST(misuse_is_explained_without_a_daemon)
{
    static const char *const cases[][2] = {
        {"tarn", "Usage: tarn COMMAND"},
        {"tarn raed t", "did you mean 'read'?"},
        {"tarn read t --wher x", "did you mean --where?"},
        {"tarn read t --limit -1", "--limit must be a whole number"},
        {"tarn read t --format xml", "not 'xml'"},
        {"tarn write t", "write needs TABLE FILE..."},
        {"tarn write t f --where x", "--where needs --overwrite"},
        {"tarn create t", "--like FILE or --schema"},
    };

    enter_new_directory();
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        expect(cases[i][0], 2, cases[i][1]);
    expect("tarn write --help", 0, "--date-order");
}

TEST(a_keyed_table_takes_upserts_partial_rows_and_deletes)
{
    start();
    expect("printf 'id,name,price\n1,a,1.50\n2,b,2.00\n3,c,\n' >a.csv;"
           "tarn create shop.t --like a.csv --key id; tarn write shop.t a.csv",
           0, "Wrote 3 rows to shop.t: version 1.");
    expect("printf '{\"id\":1,\"name\":null}\n{\"id\":3,\"price\":9}\n"
           "{\"id\":2,\"_change\":\"delete\"}' | tarn write shop.t - --json",
           0, "\"version\":2");
    expect_output(ROWS("shop.t"), "1,,1.50\n3,c,9.00\n");
    expect_output(ROWS("shop.t --version 1 --columns name --where 'price > 1.5'"), "b\n");
    expect("printf 'id\n1' | tarn write shop.t - --delete", 0, "Deleted 1 key");
    expect_output("tarn read shop.t --format table",
                  "id  name  price\n--  ----  -----\n 3  c      9.00\n");
    expect("tarn compact shop.t", 0, "Compacted");
    expect("tarn rollback shop.t 1", 0, "version 5");
    expect_output(ROWS("shop.t"), "1,a,1.50\n2,b,2.00\n3,c,\n");

    expect("tarn tables", 0, "shop.t");
    expect("tarn describe shop.t", 0, "decimal(18,2)");
    expect("tarn describe shop.t --json", 0, "\"key\":[\"id\"]");
    expect("tarn log shop.t -n 1 --json", 0, "\"version\":5");
    expect("tarn files shop.t", 0, ".parquet");
    expect_output("tarn psql -XAtc 'SELECT max(version) FROM history'", "5\n");
    expect("tarn namespace drop shop", 1, "shop");
    expect("tarn drop shop.t; tarn namespace drop shop; tarn read shop.t", 1, "shop.t");
}

TEST(a_load_lands_once_or_not_at_all)
{
    test_daemon *daemon = start();

    expect("printf 'n\n1\n' >a.csv; tarn create t --schema 'n int32'", 0, "Created");
    expect("(echo n; seq 300000; echo x) >bad.csv; tarn write t a.csv bad.csv", 1,
           "bad.csv, line 300002: column 'n': 'x'");
    expect("printf 'n,m\n1,2' | tarn write t -", 1, "\"m\"");
    expect("TARN_TOKEN=wrong tarn write t a.csv", 1, "token");
    expect("id=$(tarn write t a.csv --prepare); tarn abort $id; tarn commit $id", 3, "aborted");
    expect_output(test_printf("tarn read t; find %s -name '*.parquet'", daemon->directory), "n\n");

    expect("id=$(tarn write t a.csv --prepare); tarn commit $id; tarn commit $id; tarn abort $id",
           3, "cannot be aborted");
    expect("for try in 1 2; do tarn write t a.csv --writer w --checkpoint 7; done", 0,
           "already committed");
    expect(": >empty.csv; tarn write t empty.csv --overwrite", 1, "is empty");
    expect("tarn read t --format parquet | tarn write t -", 0, "Wrote 2 rows");
    expect_output(ROWS("t"), "1\n1\n1\n1\n");

    test_daemon_stop(daemon);
    expect("tarn write t a.csv", 1, "tarnd");
}

TEST(pipes_signals_and_terminals_are_handled_as_a_shell_expects)
{
    start();
    expect("tarn create t --schema 's string'; (echo s; seq 200000) | tarn write t -", 0, "200000");
    expect_output("(tarn read t; echo $? >status) | head -n 1; cat status", "s\n0\n");
    expect("tarn read t >/dev/full", 1, "No space left");

    /* The writer has taken most of the rows once `seq` ends, and the pipe stays open. */
    expect("mkfifo rows", 0, "");
    pid_t writer = test_spawn(TEST_ARGUMENTS("tarn", "write", "t", "rows"), "writer.log");
    pid_t feeder = test_spawn(
        TEST_ARGUMENTS("sh", "-c", "exec >rows; echo s; seq 500000; : >fed; exec sleep 60"), "log");
    EVENTUALLY(access("fed", F_OK) == 0);
    kill(writer, SIGTERM);
    ck_assert_int_eq(test_wait(writer), 128 + SIGTERM);
    kill(feeder, SIGTERM);
    test_wait(feeder);
    expect_output("tarn read t | wc -l", "200001\n");

    expect("printf 's\n\\033[2J\n' | tarn write t - --overwrite", 0, "version 2");
    expect("script -qec 'tarn read t' /dev/null </dev/null", 0, "-\r\n\\x1b[2J");
    expect("script -qec 'tarn read t --format csv' /dev/null </dev/null", 0, "s\r\n\\x1b[2J");
    expect("script -qec 'tarn read t --format parquet' /dev/null </dev/null", 1,
           "not for a terminal");

    pid_t follower = test_spawn(TEST_ARGUMENTS("tarn", "log", "t", "--follow"), "follower.log");
    expect("printf 's\nx' | tarn write t - -m 'seen live'", 0, "");
    EVENTUALLY(strstr(test_read_text("follower.log"), "seen live"));
    kill(follower, SIGTERM);
    ck_assert_int_eq(test_wait(follower), 128 + SIGTERM);
}
