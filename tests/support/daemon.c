#include "tests/support/daemon.h"

#include "common/connect/environment.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_ARGUMENTS 48

static test_daemon *newest;

typedef struct {
    const char *items[MAX_ARGUMENTS];
    size_t count;
} argument_list;

static void add(argument_list *list, const char *const *arguments)
{
    for (; arguments && *arguments; arguments++) {
        REQUIRE(list->count + 1 < MAX_ARGUMENTS, "too many arguments");
        list->items[list->count++] = *arguments;
    }
}

static pid_t spawn(const test_daemon *daemon)
{
    const test_daemon_options *options = &daemon->options;
    const char *address =
        daemon->url ? test_printf("127.0.0.1%s", strrchr(daemon->url, ':')) : "127.0.0.1:0";
    argument_list list = {0};

    add(&list, options->launcher ? options->launcher : TEST_ARGUMENTS(test_program("tarnd")));
    add(&list, TEST_ARGUMENTS("--data", daemon->directory, "--listen", address, "--workers", "0"));
    if (options->postgres)
        add(&list, TEST_ARGUMENTS("--postgres", options->postgres));
    if (options->warehouse)
        add(&list, TEST_ARGUMENTS("--warehouse", options->warehouse));
    add(&list, options->flags);
    return test_spawn(list.items, daemon->log_path);
}

static void show_log(const test_daemon *daemon)
{
    fprintf(stderr, "tarnd's log:\n%s", test_read_text(daemon->log_path));
}

static bool is_ready(const test_daemon *daemon, const char *settings_path)
{
    if (waitpid(daemon->pid, NULL, WNOHANG) != 0) {
        show_log(daemon);
        ck_abort_msg("tarnd did not start");
    }
    return access(settings_path, F_OK) == 0;
}

void test_daemon_restart(test_daemon *daemon)
{
    const char *path = test_printf("%s/" TARN_ENVIRONMENT_FILE, daemon->directory);
    tarn_environment settings;
    tarn_arena arena = {0};

    REQUIRE(daemon->pid == 0, "the daemon is still running");
    unlink(path);
    daemon->pid = spawn(daemon);
    EVENTUALLY(is_ready(daemon, path));
    OK(tarn_environment_parse(&arena, test_read_text(path), &settings, &err));
    daemon->url = test_printf("%s", settings.url);
    daemon->token = test_printf("%s", settings.token);
    daemon->postgres_url = test_printf("%s", settings.postgres);
    daemon->ca_file = settings.ca_file ? test_printf("%s", settings.ca_file) : NULL;
    tarn_arena_free(&arena);
}

static bool stops_cleanly(test_daemon *daemon)
{
    int status = -1;

    kill(daemon->pid, SIGTERM);
    waitpid(daemon->pid, &status, 0);
    daemon->pid = 0;
    if (status != 0)
        show_log(daemon);
    return status == 0;
}

static void stop_all(void)
{
    for (test_daemon *daemon = newest; daemon; daemon = daemon->older) {
        if (daemon->owner != getpid())
            continue;
        if (daemon->pid != 0 && !stops_cleanly(daemon))
            _exit(EXIT_FAILURE);
        if (!daemon->options.directory)
            test_remove(daemon->directory);
    }
}

test_daemon *test_daemon_start(const test_daemon_options *options)
{
    const test_daemon_options given = options ? *options : (test_daemon_options){0};
    const char *directory = test_printf("%s", test_directory());
    test_daemon *daemon = malloc(sizeof *daemon);

    REQUIRE(daemon && (newest || atexit(stop_all) == 0), "out of memory");
    *daemon = (test_daemon){.directory = given.directory ? given.directory : directory,
                            .log_path = test_printf("%s/tarnd.log", directory),
                            .options = given,
                            .owner = getpid(),
                            .older = newest};
    newest = daemon;
    if (!given.postgres && !given.directory)
        test_postgres_copy_template(directory);
    test_daemon_restart(daemon);
    OK(tarn_rpc_open(
        &(tarn_rpc_options){.url = daemon->url, .token = daemon->token, .ca_file = daemon->ca_file},
        &daemon->rpc, &err));
    return daemon;
}

void test_daemon_stop(test_daemon *daemon)
{
    REQUIRE(daemon->pid != 0 && stops_cleanly(daemon), "tarnd did not stop cleanly");
}

void test_daemon_kill(test_daemon *daemon)
{
    REQUIRE(daemon->pid != 0 && kill(daemon->pid, SIGKILL) == 0, "the daemon is not running");
    if (test_wait(daemon->pid) != 128 + SIGKILL) {
        show_log(daemon);
        ck_abort_msg("tarnd had ended by itself");
    }
    daemon->pid = 0;
}

void test_daemon_export(const test_daemon *daemon)
{
    setenv("TARN_URL", daemon->url, 1);
    setenv("TARN_TOKEN", daemon->token, 1);
    setenv("TARN_POSTGRES", daemon->postgres_url, 1);
    setenv("TARN_CA_FILE", daemon->ca_file ? daemon->ca_file : "", 1);
}
