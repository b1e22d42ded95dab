#include "common/connect/environment.h"
#include "tests/support/process.h"

#include <stdlib.h>

static const char *const VALUES[] = {"plain", "two words", "it's",       "$(false) `false` $HOME",
                                     "a\nb",  "\\ \" #",   "x?y=1&z=é;", "'"};

TEST_EACH(the_shell_and_the_parser_read_back_what_was_written, sizeof VALUES / sizeof *VALUES)
{
    tarn_builder text = {0};
    tarn_arena arena = {0};
    tarn_environment read;

    tarn_environment_format(&(tarn_environment){"http://h:1", VALUES[_i], "last", NULL}, &text);
    OK(tarn_environment_parse(&arena, tarn_builder_string(&text), &read, &err));
    ck_assert_str_eq(read.url, "http://h:1");
    ck_assert_str_eq(read.token, VALUES[_i]);
    ck_assert_str_eq(read.postgres, "last");

    const char *script = test_printf("%sprintf %%s \"$TARN_TOKEN\"", tarn_builder_string(&text));
    ck_assert_str_eq(test_output(TEST_ARGUMENTS("sh", "-c", script)), VALUES[_i]);
    tarn_builder_free(&text);
    tarn_arena_free(&arena);
}

TEST(a_file_edited_by_hand_is_read)
{
    tarn_arena arena = {0};
    tarn_environment read;

    OK(tarn_environment_parse(
        &arena,
        "# it's mine\r\n\r\n  TARN_URL=\"a,b\" # both\r\nexport TARN_POSTGRES=\nTARN_TOKEN=t",
        &read, &err));
    ck_assert_str_eq(read.url, "a,b");
    ck_assert_str_eq(read.token, "t");
    ck_assert_ptr_null(read.postgres);
    FAILS(tarn_environment_parse(&arena, "TARN_URL='open\n", &read, &err), TARN_INVALID, "closed");
    tarn_arena_free(&arena);
}

TEST(the_default_directory_follows_xdg)
{
    tarn_arena arena = {0};
    const char *directory = NULL;

    setenv("HOME", "/home/ann", 1);
    setenv("XDG_DATA_HOME", "/data", 1);
    OK(tarn_environment_directory(&arena, &directory, &err));
    ck_assert_str_eq(directory, "/data/tarn");
    setenv("XDG_DATA_HOME", "relative", 1);
    OK(tarn_environment_directory(&arena, &directory, &err));
    ck_assert_str_eq(directory, "/home/ann/.local/share/tarn");
    tarn_arena_free(&arena);
}
