#include "tests/support/process.h"

#include "common/base/arena.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char *keep(const void *text, size_t len)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static tarn_arena kept;

    pthread_mutex_lock(&lock);
    char *copy = tarn_arena_copy(&kept, text, len);
    pthread_mutex_unlock(&lock);
    REQUIRE(copy, "out of memory");
    return copy;
}

char *test_vprintf(const char *format, va_list arguments)
{
    char *text = NULL;
    int len = vasprintf(&text, format, arguments);

    REQUIRE(len >= 0, "out of memory");
    char *copy = keep(text, (size_t)len);
    free(text);
    return copy;
}

char *test_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = test_vprintf(format, arguments);
    va_end(arguments);
    return text;
}

char *test_read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    ssize_t len = file ? getdelim(&text, &capacity, '\0', file) : 0;
    char *copy = len > 0 ? keep(text, (size_t)len) : keep("", 0);

    free(text);
    if (file)
        fclose(file);
    return copy;
}

const char *test_program(const char *name)
{
    char self[PATH_MAX];

    REQUIRE(realpath("/proc/self/exe", self), "cannot find the test program");
    return test_printf("%s/bin/%s", dirname(dirname(self)), name);
}

/* It stays in the test's process group, which Check kills when the test ends. */
pid_t test_spawn(const char *const *arguments, const char *output_path)
{
    int output = open(output_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    pid_t process = output < 0 ? -1 : fork();

    REQUIRE(process >= 0, "cannot start %s", arguments[0]);
    if (process == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        execvp(arguments[0], (char *const *)arguments);
        perror(arguments[0]);
        _exit(127);
    }
    close(output);
    return process;
}

int test_wait(pid_t process)
{
    int status = 0;

    REQUIRE(waitpid(process, &status, 0) == process, "cannot wait for process %d", process);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

test_outcome test_run(const char *const *arguments)
{
    const char *path = test_printf("%s/output-%d", test_run_directory(), gettid());
    test_outcome outcome = {.status = test_wait(test_spawn(arguments, path))};

    outcome.output = test_read_text(path);
    unlink(path);
    return outcome;
}

char *test_output(const char *const *arguments)
{
    test_outcome outcome = test_run(arguments);

    REQUIRE(outcome.status == 0, "%s ended with %d: %.2000s", arguments[0], outcome.status,
            outcome.output);
    return outcome.output;
}
