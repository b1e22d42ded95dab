/* Files and pipes are applied exactly once. The table has no key, so a repeat would show. */
#include "tests/integration/client/ingest/jobs.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

TEST_SHARE_DAEMON()

#define RUN "tarn ingest debezium "
#define ROWS(expected) ck_assert_str_eq(test_table_rows(lake, "shop.t"), expected)
#define HAS_ROWS(expected) (strcmp(test_table_rows(lake, "shop.t"), expected) == 0)
#define ROW(n) INSERT("{'n':" #n "}")
#define ROW_AT(n, place) EVENT_AT("t", "c", "null", "{'n':" #n "}", place)

TEST(an_input_is_known_by_its_content)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("a", ROW(1), ROW(2));
    test_shell(RUN "a a", 0, "Passed over 2 records");
    test_shell("cp a b; " RUN "b; sed 's/$/\\r/' a | " RUN "-", 0, "Ingested 0 rows");
    TEST_LINES("a", ROW(3));
    test_shell(RUN "- <a", 0, "Ingested 1 row");
    ROWS("1; 2; 3");

    test_shell(RUN "b", 1,
               "b begins like an input of which this job has applied 3 records, but it "
               "has fewer");
    TEST_LINES("b", ROW(4), ROW(5));
    test_shell(RUN "b", 1, "but they differ");
    test_shell(RUN "a --namespace other", 0, "Ingested 3 rows");
    ROWS("1; 2; 3");
    test_lake_end(lake);
}

TEST(files_are_read_as_people_save_them)
{
    test_lake *lake = test_jobs_start();

    test_shell("mkdir -p d/sub; echo junk >d/_SUCCESS; printf '\\357\\273\\277' >d/part-23", 0, "");
    TEST_LINES("d/part-23", ROW_AT(1, ",'lsn':23") "\r", "", "  ");
    TEST_LINES("d/part-123", "{\n\t'op': 'c',\n\t'after': {\n\t\t'n': 2\n\t},",
               "\t'source': {'db': 'shop', 'table': 't', 'lsn': 123}\n}", "bad");
    test_shell(RUN "d", 1, "d/part-123, line 8: invalid JSON");
    test_shell(
        test_printf("sed -i '$d' d/part-123; printf '%s' >d/sub/x; " RUN "d", test_json(ROW(3))), 0,
        "Ingested 1 row");
    ROWS("1; 2; 3");
    test_shell("cat d/sub/x d/sub/x | sed 's/}{/}\\r{/' | " RUN "- --quarantine q", 1,
               "standard input ends its lines with CR alone");
    test_shell("echo '[{}]' | " RUN "-", 1, "one JSON array");
    test_shell("printf '\\357\\273\\277\\n [\\n{}\\n]\\n' | " RUN "- --quarantine q", 1,
               "one JSON array");
    test_shell(RUN "missing", 1, "cannot open missing");
    test_lake_end(lake);
}

static const char *const packers[] = {"gzip", "zstd"};

TEST_EACH(a_compressed_input_is_the_same_as_its_text, TARN_COUNT(packers))
{
    test_lake *lake = test_jobs_start();

    test_shell(test_printf("seq 20000 | sed 's/.*/%s/' >a; head -n 9000 a | %s >z;"
                           "tail -n +9001 a | %s >>z; head -c -20 z >cut",
                           test_json(INSERT("{'n':&}")), packers[_i], packers[_i]),
               0, "");
    test_shell(RUN "cut --quarantine q", 1, "cannot unpack cut: it is cut short");
    test_shell("cat z | " RUN "-", 0, "Passed over");
    test_shell(RUN "z a", 0, "Passed over 40000 records");
    test_shell("seq 20000 >expected; tarn read shop.t | tail -n +2 | cmp - expected", 0, "");
    test_lake_end(lake);
}

/* In the key, after it, after its tab, and in the event. */
static const int cuts[] = {3, 7, 8, 30};

TEST_EACH(a_line_that_is_still_being_written_is_read_when_it_is_whole, TARN_COUNT(cuts))
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("a", "{'n':1}\t" ROW(1));
    TEST_LINES("rest", "{'n':1}\t" UPDATE("{'n':1,'v':2}"));
    test_shell(test_printf("head -c %d rest >>a; " RUN "a --quarantine q --table shop.t", cuts[_i]),
               1, "a, line 2 has no end");
    ROWS("1");
    test_shell(test_printf("tail -c +%d rest >>a; " RUN "a --table shop.t", cuts[_i] + 1), 0,
               "Ingested 1 row");
    ROWS("1,2");
    test_lake_end(lake);
}

#define POSTGRES(commit, lsn) ",'lsn':" #lsn ",'sequence':'[\\'" #commit "\\',\\'" #lsn "\\']'"
#define MYSQL(file, pos, row) ",'file':'mysql-bin." #file "','pos':" #pos ",'row':" #row
#define ORACLE(commit, scn) ",'scn':'" #scn "','commit_scn':'" #commit "'"

/* The third is after the second, which is after the first, though not as text. */
static const char *const places[][3] = {
    {POSTGRES(5, 9), POSTGRES(23, 30), POSTGRES(123, 28)},
    {MYSQL(000009, 23, 9), MYSQL(000009, 123, 0), MYSQL(000010, 4, 0)},
    {ORACLE(9, 8), ORACLE(23, 20), ORACLE(123, 19)},
};

TEST_EACH(events_that_come_again_in_another_input_stop_the_job_or_are_skipped, TARN_COUNT(places))
{
    test_lake *lake = test_jobs_start();
    const char *rows[4];

    /* The middle two share a place. */
    for (int i = 0; i < 4; i++)
        rows[i] =
            test_printf(EVENT_AT("t", "c", "null", "{'n':%d}", "%s"), i, places[_i][(i + 1) / 2]);
    TEST_LINES("a", "{'ts_ms':1}", rows[0], rows[1]);
    TEST_LINES("b", rows[0], rows[1], rows[2], rows[3]);
    test_shell(RUN "a b", 1, "b, line 1: shop.t: this event is older");
    test_shell(RUN "a b", 1, "b, line 1: shop.t: this event is older");
    ROWS("0; 1");
    test_shell(RUN "a b --older skip", 0, "Skipped 2 older events");
    ROWS("0; 1; 2; 3");
    TEST_LINES("c", rows[2]);
    test_shell(RUN "c --older apply", 0, "Ingested 1 row");
    test_lake_end(lake);
}

TEST(an_input_that_overlaps_the_last_by_only_its_last_place_doubles_nothing)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("a", ROW_AT(1, POSTGRES(1, 2)), ROW_AT(2, POSTGRES(3, 4)),
               ROW_AT(3, POSTGRES(3, 4)));
    TEST_LINES("b", ROW_AT(2, POSTGRES(3, 4)), ROW_AT(3, POSTGRES(3, 4)),
               ROW_AT(4, POSTGRES(3, 4)));
    TEST_LINES("c", ROW_AT(4, POSTGRES(3, 4)), ROW_AT(5, POSTGRES(3, 4)));
    TEST_LINES("d", ROW_AT(6, POSTGRES(3, 4)));
    test_shell(RUN "a b", 1, "b, line 1: shop.t: this event is the same as one");
    test_shell(RUN "b --older skip", 0, "Skipped 2 older events");
    test_shell(RUN "c --quarantine q", 0, "1 quarantined");
    test_shell(RUN "d --older apply", 0, "Ingested 1 row");
    ROWS("1; 2; 3; 4; 5; 6");
    test_lake_end(lake);
}

static const char *const snapshots[] = {",'snapshot':'true','lsn':5", MYSQL(000001, 4, 0), ""};

TEST_EACH(a_snapshot_that_comes_again_in_part_or_in_another_form_doubles_nothing,
          TARN_COUNT(snapshots))
{
    test_lake *lake = test_jobs_start();

    for (int n = 1; n <= 4; n++)
        TEST_LINES("all",
                   test_printf(EVENT_AT("t", "r", "null", "{'n':%d}", "%s"), n, snapshots[_i]));
    test_shell("head -n 3 all >a; tail -n 3 all >middle; sed 's/,/, /g' a >spaced;"
               "tail -n 1 all >rest; " RUN "a",
               0, "");
    test_shell(RUN "middle", 1, "middle, line 1: shop.t: the table has no key, and an earlier");
    test_shell(RUN "middle --older skip", 1, "pass --older apply");
    test_shell(RUN "spaced --quarantine q", 0, "3 quarantined");
    ROWS("1; 2; 3");
    test_shell(RUN "rest --older apply", 0, "Ingested 1 row");
    ROWS("1; 2; 3; 4");

    test_shell(RUN "a middle --key n --table keyed", 0, "");
    ck_assert_str_eq(test_table_rows(lake, "keyed"), "1; 2; 3; 4");
    test_lake_end(lake);
}

TEST(a_place_that_does_not_prove_a_repeat_never_skips_an_event)
{
    test_lake *lake = test_jobs_start();

    TEST_LINES("a", ROW_AT(1, ",'lsn':123"), ROW_AT(2, ",'lsn':23"));
    TEST_LINES("b", ROW_AT(3, ",'lsn':1,'snapshot':'incremental'"), ROW_AT(4, ",'lsn':24"));
    test_shell(RUN "a b --older skip", 1, "b, line 2: shop.t: this event is older");
    ROWS("1; 2; 3");
    test_lake_end(lake);
}

static int open_pipe(const char *path, pid_t *job)
{
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    *job = test_job_spawn(test_printf(RUN "- --interval 10ms --report 0 <%s", path));
    return open(path, O_WRONLY | O_CLOEXEC);
}

TEST(a_pipe_commits_as_it_goes_stops_on_a_signal_and_is_fenced_by_a_second_job)
{
    test_lake *lake = test_jobs_start();
    pid_t first = 0;
    pid_t second = 0;
    int pipes[] = {open_pipe("one", &first), -1};

    TEST_LINES("one", ROW(1), ROW(2), DELETE("{'n':1}"));
    EVENTUALLY(HAS_ROWS("2"));
    pipes[1] = open_pipe("two", &second);
    TEST_LINES("two", ROW_AT(3, ",'ts_ms':1000"));
    EVENTUALLY(HAS_ROWS("2; 3"));
    TEST_LINES("one", ROW(4));
    ck_assert_int_eq(test_wait(first), 3);

    REQUIRE(write(pipes[1], "{\"op\":", 6) == 6, "cannot write");
    kill(second, SIGTERM);
    ck_assert_int_eq(test_wait(second), 0);
    ROWS("2; 3");
    const char *log = test_read_text("job.log");
    REQUIRE(strstr(log, "So far 1 row in 1 commit") && strstr(log, " rows/s, lag "), "%s", log);
    close(pipes[0]);
    close(pipes[1]);
    test_lake_end(lake);
}

static const char *const chatter[] = {DELETE("{'n':9}"), "{'ts_ms':1}"};

static bool is_empty_after(test_lake *lake, const char *line)
{
    TEST_LINES("pipe", line);
    return HAS_ROWS("");
}

TEST_EACH(a_delete_is_committed_though_its_pipe_never_pauses, TARN_COUNT(chatter))
{
    test_lake *lake = test_jobs_start();
    pid_t job = 0;

    test_shell("tarn create shop.t --schema 'n int64' --key n", 0, "");
    int pipe = open_pipe("pipe", &job);
    TEST_LINES("pipe", ROW(1));
    EVENTUALLY(HAS_ROWS("1"));
    TEST_LINES("pipe", DELETE("{'n':1}"));
    EVENTUALLY(is_empty_after(lake, chatter[_i]));
    close(pipe);
    ck_assert_int_eq(test_wait(job), 0);
    test_lake_end(lake);
}

TEST(a_job_that_is_killed_again_and_again_applies_each_event_once)
{
    test_lake *lake = test_jobs_start();
    uint64_t seed = test_seed(0);
    const char *url = lake->daemon->postgres_url;

    test_shell(test_printf("seq 20000 | sed 's/.*/%s/' >a", test_json(INSERT("{'n':&}"))), 0, "");
    for (int round = 1; round <= 4; round++) {
        const char *before = test_sql(url, "SELECT coalesce(max(sequence), -1) FROM writer");
        pid_t job = test_job_spawn(RUN "a --batch 8K");
        EVENTUALLY(strcmp(before, test_sql(url, "SELECT coalesce(max(sequence), -1) FROM writer")));
        tarn_clock_sleep((int64_t)test_below(&seed, 10));
        kill(job, SIGKILL);
        test_wait(job);
    }
    test_shell(RUN "a", 0, "Passed over");
    test_shell("seq 20000 >expected; tarn read shop.t | tail -n +2 | cmp - expected", 0, "");
    test_lake_end(lake);
}

TEST(usage_is_that_of_one_tool)
{
    test_lake *lake = test_jobs_start();

    test_shell("tarn ingest", 2, "Usage: tarn ingest SOURCE");
    test_shell("tarn help ingest kafka", 0, "Usage: tarn ingest kafka TOPIC... [OPTIONS]");
    test_shell("tarn ingest debezum", 2, "did you mean 'debezium'?");
    test_shell(RUN "- --intervl 1s", 2, "Run `tarn ingest debezium --help`");
    test_shell(RUN "- --interval 5", 2, "--interval");
    test_shell("tarn create t --schema 'n int8'; printf 'n\\n1\\n' | tarn write t - --writer w "
               "--checkpoint 1; " RUN "- --name w",
               1, "the writer 'w' exists, and is not a debezium job");
    test_shell("ldd \"$(command -v tarn)\" | grep -c 'libpq\\|rdkafka'", 1, "0");
    test_lake_end(lake);
}
