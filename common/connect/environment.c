#include "common/connect/environment.h"

#include "common/base/ascii.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_TOKEN_BYTES 4096

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

tarn_status tarn_environment_directory(tarn_arena *arena, const char **out, tarn_error *err)
{
    const char *data_home = variable("XDG_DATA_HOME");
    const char *home = variable("HOME");
    struct passwd account;
    struct passwd *found = NULL;
    char strings[4096];

    if (!home && getpwuid_r(geteuid(), &account, strings, sizeof strings, &found) == 0 && found)
        home = found->pw_dir;
    /* The XDG specification has a relative path ignored. */
    if (data_home && *data_home == '/')
        *out = tarn_arena_printf(arena, "%s/tarn", data_home);
    else if (home)
        *out = tarn_arena_printf(arena, "%s/.local/share/tarn", home);
    else
        return tarn_fail(err, TARN_INVALID, "neither XDG_DATA_HOME nor HOME is set");
    return *out ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_environment tarn_environment_of_process(void)
{
    return (tarn_environment){variable("TARN_URL"), variable("TARN_TOKEN"),
                              variable("TARN_POSTGRES"), variable("TARN_CA_FILE")};
}

static bool needs_quotes(const char *value)
{
    for (; *value; value++) {
        if (!tarn_ascii_is_letter(*value) && !tarn_ascii_is_digit(*value) &&
            !strchr("%+,-./:@_", *value))
            return true;
    }
    return false;
}

static void format_line(const char *name, const char *value, tarn_builder *out)
{
    if (!value)
        return;
    const char *quote = needs_quotes(value) ? "'" : "";
    tarn_builder_printf(out, "export %s=%s", name, quote);
    for (; *value; value++) {
        if (*value == '\'')
            tarn_builder_text(out, "'\\''");
        else
            tarn_builder_byte(out, (uint8_t)*value);
    }
    tarn_builder_printf(out, "%s\n", quote);
}

void tarn_environment_format(const tarn_environment *environment, tarn_builder *out)
{
    format_line("TARN_URL", environment->url, out);
    format_line("TARN_TOKEN", environment->token, out);
    format_line("TARN_POSTGRES", environment->postgres, out);
    format_line("TARN_CA_FILE", environment->ca_file, out);
}

/* Unquotes the shell word at `text` in place. Returns what follows it, or NULL if a quote is open.
 */
static char *unquote(char *text, size_t *len)
{
    char *at = text;
    char quote = 0;

    for (*len = 0; *at && (quote || !tarn_ascii_is_space(*at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            text[(*len)++] = *(!quote && *at == '\\' && at[1] ? ++at : at);
    }
    return quote ? NULL : at;
}

static bool skip(char **at, const char *prefix)
{
    if (strncmp(*at, prefix, strlen(prefix)) != 0)
        return false;
    *at += strlen(prefix);
    return true;
}

static const char **take_name(char **at, tarn_environment *environment)
{
    *at += strspn(*at, " \t\r\n");
    skip(at, "export ");
    if (skip(at, "TARN_URL="))
        return &environment->url;
    if (skip(at, "TARN_TOKEN="))
        return &environment->token;
    if (skip(at, "TARN_CA_FILE="))
        return &environment->ca_file;
    return skip(at, "TARN_POSTGRES=") ? &environment->postgres : NULL;
}

tarn_status tarn_environment_parse(tarn_arena *arena, const char *text, tarn_environment *out,
                                   tarn_error *err)
{
    tarn_environment environment = {0};
    char *at = tarn_arena_string(arena, text);

    if (!at)
        return tarn_fail_no_memory(err);
    for (; *at; at += strcspn(at, "\n")) {
        const char **value = take_name(&at, &environment);
        char *word = at;
        size_t len = 0;
        if (!value)
            continue;
        if (!(at = unquote(word, &len)))
            return tarn_fail(err, TARN_INVALID, "a quotation is not closed");
        *value = len ? tarn_arena_copy(arena, word, len) : NULL;
        if (len && !*value)
            return tarn_fail_no_memory(err);
    }
    *out = environment;
    return TARN_OK;
}

bool tarn_environment_is_token(const char *text)
{
    size_t len = 0;

    while (text[len] > ' ' && text[len] <= '~')
        len++;
    return len > 0 && len <= MAX_TOKEN_BYTES && !text[len];
}
