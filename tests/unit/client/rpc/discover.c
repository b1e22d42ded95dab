#include "client/rpc/discover.h"
#include "tests/support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static tarn_arena arena;
static tarn_rpc_settings found;

static void set_up(const char *file)
{
    const char *home = test_directory();

    unsetenv("TARN_URL");
    unsetenv("TARN_TOKEN");
    unsetenv("TARN_POSTGRES");
    setenv("XDG_DATA_HOME", home, 1);
    if (!file)
        return;
    mkdir(test_printf("%s/tarn", home), 0700);
    FILE *out = fopen(test_printf("%s/tarn/client.env", home), "w");
    ck_assert(out && fputs(file, out) >= 0 && fclose(out) == 0);
}

#define LOCAL \
    "export TARN_URL=http://127.0.0.1:1\nexport TARN_TOKEN=file\nexport TARN_POSTGRES=pg\n"
#define DISCOVER(url, token) \
    tarn_rpc_discover(&arena, &(tarn_environment){url, token, NULL, NULL}, &found, &err)

TEST(the_caller_comes_before_the_environment_and_that_before_the_file)
{
    set_up(LOCAL);
    OK(DISCOVER(NULL, NULL));
    ck_assert_str_eq(found.daemons[0].url, "http://127.0.0.1:1");
    ck_assert_str_eq(found.token, "file");
    ck_assert_str_eq(found.postgres, "pg");

    setenv("TARN_URL", "http://127.0.0.1:2", 1);
    setenv("TARN_TOKEN", "environment\n", 1);
    OK(DISCOVER(NULL, NULL));
    ck_assert_str_eq(found.daemons[0].url, "http://127.0.0.1:2");
    ck_assert_str_eq(found.token, "environment");
    ck_assert_ptr_null(found.postgres);

    OK(DISCOVER("http://127.0.0.1:3", "given"));
    ck_assert_str_eq(found.daemons[0].url, "http://127.0.0.1:3");
    ck_assert_str_eq(found.token, "given");
}

TEST(a_token_never_goes_to_a_url_from_elsewhere)
{
    set_up(LOCAL);
    FAILS(DISCOVER("http://127.0.0.1:3", NULL), TARN_UNAUTHENTICATED, "no token");
    setenv("TARN_URL", "http://127.0.0.1:2", 1);
    FAILS(DISCOVER(NULL, NULL), TARN_UNAUTHENTICATED, "no token");

    setenv("TARN_TOKEN", "environment", 1);
    FAILS(DISCOVER("http://127.0.0.1:3", NULL), TARN_UNAUTHENTICATED, "no token");
    OK(DISCOVER("http://127.0.0.1:2", NULL));
    unsetenv("TARN_URL");
    FAILS(DISCOVER(NULL, NULL), TARN_INVALID, "TARN_TOKEN is set but TARN_URL is not");
}

TEST(a_list_of_urls_is_split_and_loopback_is_recognized)
{
    set_up(NULL);
    OK(DISCOVER(" http://LOCALHOST:1/ , http://[::1]:2,https://127.0.0.1.example/tarn/,", "t"));
    ck_assert_uint_eq(found.daemon_count, 3);
    ck_assert(found.daemons[0].loopback && found.daemons[1].loopback && !found.daemons[2].loopback);
    ck_assert_str_eq(found.daemons[2].url, "https://127.0.0.1.example/tarn");
}

TEST(bad_settings_are_named)
{
    set_up(NULL);
    FAILS(DISCOVER(NULL, NULL), TARN_UNAVAILABLE, "start one with `tarnd`");
    FAILS(DISCOVER("localhost:7470", "t"), TARN_INVALID, "not a daemon's URL");
    FAILS(DISCOVER("ftp://localhost", "t"), TARN_INVALID, "not a daemon's URL");
    FAILS(DISCOVER(",", "t"), TARN_INVALID, "not a daemon's URL");
    FAILS(DISCOVER("http://u:p@localhost", "t"), TARN_INVALID, "no user, password");
    FAILS(DISCOVER("http://localhost", "a\r\nX: y"), TARN_UNAUTHENTICATED, "printable");
    set_up("export TARN_URL=http://127.0.0.1:1\n");
    FAILS(DISCOVER(NULL, NULL), TARN_INVALID, "client.env: TARN_URL or TARN_TOKEN is missing");
}
