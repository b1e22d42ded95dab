#include "tests/support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAX_SUITES 256
#define MAX_DIRECTORIES 64
#define TIMEOUT_SECONDS 120

static struct {
    const char *file;
    char name[128];
    TCase *cases;
} suites[MAX_SUITES];
static size_t suite_count;
static char scratch[] = "/tmp/tarn-test-XXXXXX";

static TCase *cases_of(const char *file)
{
    if (suite_count == 0 || strcmp(suites[suite_count - 1].file, file) != 0) {
        if (suite_count == MAX_SUITES)
            abort();
        /* tests/unit/common/base/arena.c is the suite common/base/arena. */
        const char *name = strchr(file + strlen("tests/"), '/') + 1;
        snprintf(suites[suite_count].name, sizeof suites[0].name, "%.*s", (int)strlen(name) - 2,
                 name);
        suites[suite_count].file = file;
        suites[suite_count].cases = tcase_create("all");
        tcase_set_timeout(suites[suite_count++].cases, TIMEOUT_SECONDS);
    }
    return suites[suite_count - 1].cases;
}

void test_register(const char *file, const TTest *test, int repeats)
{
    tcase_add_loop_test(cases_of(file), test, 0, repeats);
}

void test_register_fixture(const char *file, void (*set_up)(void), void (*tear_down)(void))
{
    tcase_add_unchecked_fixture(cases_of(file), set_up, tear_down);
}

const char *test_directory(void)
{
    static char paths[MAX_DIRECTORIES][64];
    static size_t used;
    char *path = paths[used++ % MAX_DIRECTORIES];

    snprintf(path, sizeof paths[0], "%s/XXXXXX", scratch);
    REQUIRE(mkdtemp(path) && chmod(path, 0755) == 0, "cannot create %s", path);
    return path;
}

const char *test_run_directory(void)
{
    return scratch;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

void test_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* With the arguments I and N, it runs every Nth suite from the Ith, so that make can share them. */
int main(int argc, char **argv)
{
    size_t first = argc == 3 ? strtoul(argv[1], NULL, 10) - 1 : 0;
    size_t step = argc == 3 ? strtoul(argv[2], NULL, 10) : 1;

    /* Others can enter it because PostgreSQL runs as its own user when the tests run as root. */
    if (step == 0 || !mkdtemp(scratch) || chmod(scratch, 0755) != 0)
        return EXIT_FAILURE;

    SRunner *runner = srunner_create(NULL);
    for (size_t i = first; i < suite_count; i += step) {
        Suite *suite = suite_create(suites[i].name);
        suite_add_tcase(suite, suites[i].cases);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    int passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    test_remove(scratch);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

uint64_t test_seed(int repeat)
{
    const char *offset = getenv("TARN_TEST_SEED");
    return (offset ? (uint64_t)strtoull(offset, NULL, 10) << 32 : 0) + (uint64_t)repeat;
}
