/* Programs that a test runs. They, and the text returned here, end with the test. */
#ifndef TARN_TESTS_PROCESS_H
#define TARN_TESTS_PROCESS_H

#include "common/base/clock.h"
#include "common/base/error.h"
#include "tests/support/test.h"

#include <stdarg.h>
#include <sys/types.h>

#define TEST_PATIENCE_MS 60000

/* Polls until the condition holds, and fails the test if it never does. */
#define EVENTUALLY(condition)                                                       \
    for (int64_t end_ms_ = tarn_clock_steady_ms() + TEST_PATIENCE_MS; !(condition); \
         tarn_clock_sleep(2))                                                       \
    REQUIRE(tarn_clock_steady_ms() < end_ms_, "never true: %s", #condition)

#define TEST_ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

char *test_printf(const char *format, ...) TARN_PRINTF(1, 2);
char *test_vprintf(const char *format, va_list arguments) TARN_PRINTF(1, 0);
/* "" if there is no such file. */
char *test_read_text(const char *path);

/* The path of "tarnd" or "tarn", as built with these tests. */
const char *test_program(const char *name);

/* Standard output and error are appended to the file. */
pid_t test_spawn(const char *const *arguments, const char *output_path);
/* The exit status, or 128 plus the signal. */
int test_wait(pid_t process);

typedef struct {
    int status;
    char *output; /* standard output and error together */
} test_outcome;

test_outcome test_run(const char *const *arguments);
/* Its output. The program must succeed. */
char *test_output(const char *const *arguments);

#endif
