#include "server/options.h"
#include "tests/support/process.h"

static tarn_arena arena;
static tarn_options options;
static char *argv[16];

static tarn_status parse(const char *line, tarn_error *err)
{
    char *rest = test_printf("tarnd %s", line);
    int argc = 0;

    while ((argv[argc] = strtok_r(rest, " ", &rest)))
        argc++;
    return tarn_options_parse(&arena, argc, argv, &options, err);
}

TEST(options_are_read_and_the_password_is_blanked)
{
    OK(parse("--postgres postgresql://u:secret@h/d --data=d --workers 0 --pool 3", &err));
    ck_assert_str_eq(options.postgres, "postgresql://u:secret@h/d");
    ck_assert_ptr_null(strstr(argv[2], "secret"));
    ck_assert_str_eq(options.data, "d");
    ck_assert_uint_eq(options.workers, 0);
    ck_assert_uint_eq(options.pool_size, 3);
    ck_assert_ptr_null(options.listen);
}

TEST(mistakes_are_named)
{
    FAILS(parse("--workers -1", &err), TARN_INVALID, "--workers takes a number from 0 to 256");
    FAILS(parse("--pool 2x", &err), TARN_INVALID, "not \"2x\"");
    FAILS(parse("--data", &err), TARN_INVALID, "--data needs a value");
    FAILS(parse("--data=", &err), TARN_INVALID, "--data needs a value");
    FAILS(parse("--port=1", &err), TARN_INVALID, "no option --port");
    FAILS(parse("-xh", &err), TARN_INVALID, "no option -x");
    FAILS(parse("start", &err), TARN_INVALID, "unexpected argument \"start\"");
}
