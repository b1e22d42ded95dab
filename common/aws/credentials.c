#include "common/aws/credentials.h"

#include "common/aws/sts.h"
#include "common/base/arithmetic.h"
#include "common/base/ascii.h"
#include "common/base/clock.h"
#include "common/types/time_text.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TEXT_BYTES (64 * TARN_KIB)
/* Long enough for a person to answer a prompt. */
#define READ_TIMEOUT_MS 120000

typedef struct {
    const tarn_aws_settings *settings;
    tarn_http *http;
    const tarn_interrupt *interrupt;
} finder;

static bool copy_text(char *dst, size_t capacity, const char *text)
{
    size_t len = text ? strlen(text) : 0;

    if (len > 0 && len < capacity)
        memcpy(dst, text, len + 1);
    return len < capacity;
}

tarn_status tarn_credentials_accept(const tarn_s3_entry *keys, const char *source,
                                    tarn_credentials *out, tarn_error *err)
{
    tarn_timestamp expiry = {0};

    if (!keys->key_id || !keys->secret)
        return tarn_fail(err, TARN_INVALID, "%s must give both an access key id and a secret key",
                         source);
    if (keys->expiration &&
        !tarn_parse_timestamp(tarn_bytes_of(keys->expiration), TARN_UNIT_NANO, &expiry))
        return tarn_fail(err, TARN_INVALID, "%s gave an expiry that is not an ISO 8601 time",
                         source);
    if (!copy_text(out->key_id, sizeof out->key_id, keys->key_id) ||
        !copy_text(out->secret, sizeof out->secret, keys->secret) ||
        !copy_text(out->token, sizeof out->token, keys->token))
        return tarn_fail(err, TARN_TOO_LARGE,
                         "%s gave a key of over %zu bytes or a session token of over %zu", source,
                         sizeof out->secret - 1, sizeof out->token - 1);
    out->expires_ms = expiry.ticks / 1000000;
    return TARN_OK;
}

static tarn_status read_to_end(int fd, const char *source, const tarn_interrupt *interrupt,
                               tarn_builder *text, tarn_error *err)
{
    for (int64_t deadline = tarn_clock_steady_ms() + READ_TIMEOUT_MS;;) {
        char chunk[4096];

        TARN_TRY(tarn_interrupt_check(interrupt, err));
        if (tarn_clock_steady_ms() > deadline)
            return tarn_fail(err, TARN_IO, "%s did not end in %d seconds", source,
                             READ_TIMEOUT_MS / 1000);
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, TARN_INTERRUPT_POLL_MS) <= 0)
            continue;
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            return tarn_builder_check(text, err);
        if (got < 0 && errno != EINTR)
            return tarn_fail_errno(err, TARN_IO, errno, "cannot read %s", source);
        tarn_builder_append(text, chunk, got < 0 ? 0 : (size_t)got);
        if (text->len > MAX_TEXT_BYTES)
            return tarn_fail(err, TARN_TOO_LARGE, "%s gave over %zu bytes", source, MAX_TEXT_BYTES);
    }
}

/* The calling thread may have every signal blocked, which the command must not inherit. */
static int spawn_shell(const char *command, int output, pid_t *child)
{
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    /* Standard input may be the rows that the user is piping in. */
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure =
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* No message quotes the command or its output: either could hold a secret. */
static tarn_status run_command(const char *command, const tarn_interrupt *interrupt,
                               tarn_builder *output, tarn_error *err)
{
    int ends[2];
    int outcome = 0;
    pid_t child = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return tarn_fail_errno(err, TARN_IO, errno, "cannot run credential_process");
    int failure = spawn_shell(command, ends[1], &child);
    close(ends[1]);
    tarn_status status =
        failure ? tarn_fail_errno(err, TARN_IO, failure, "cannot run credential_process")
                : read_to_end(ends[0], "credential_process", interrupt, output, err);
    close(ends[0]);
    if (failure)
        return status;
    if (status != TARN_OK)
        kill(child, SIGKILL);
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    if (status == TARN_OK && outcome != 0)
        return tarn_fail(err, TARN_UNAUTHENTICATED,
                         "the AWS profile's credential_process failed with status %d",
                         WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome));
    return status;
}

static tarn_status from_process(const finder *find, const char *command, tarn_credentials *out,
                                tarn_error *err)
{
    tarn_builder output = {0};
    tarn_status status = run_command(command, find->interrupt, &output, err);

    if (status == TARN_OK) {
        json_t *json = json_loads(tarn_builder_string(&output), 0, NULL);
        tarn_s3_entry keys = {.key_id = json_string_value(json_object_get(json, "AccessKeyId")),
                              .secret = json_string_value(json_object_get(json, "SecretAccessKey")),
                              .token = json_string_value(json_object_get(json, "SessionToken")),
                              .expiration = json_string_value(json_object_get(json, "Expiration"))};
        status = tarn_credentials_accept(&keys, "the JSON from credential_process", out, err);
        json_decref(json);
    }
    tarn_builder_free(&output);
    return status;
}

static tarn_status from_web_identity(const finder *find, const tarn_aws_values *values,
                                     tarn_credentials *out, tarn_error *err)
{
    const char *path = values->of[TARN_AWS_IDENTITY_FILE];
    const char *session = values->of[TARN_AWS_ROLE_SESSION];
    tarn_sts_call call = {.subject = "the web identity token", .interrupt = find->interrupt};
    tarn_builder token = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return tarn_fail_errno(err, TARN_IO, errno, "cannot open the web identity token %s", path);
    tarn_status status = read_to_end(fd, path, find->interrupt, &token, err);
    close(fd);
    while (token.len > 0 && tarn_ascii_is_space(token.data[token.len - 1]))
        token.len--;
    tarn_sigv4_add(&call.form, "Action", "AssumeRoleWithWebIdentity");
    tarn_sigv4_add(&call.form, "RoleArn", values->of[TARN_AWS_ROLE]);
    tarn_sigv4_add(&call.form, "RoleSessionName", session ? session : "tarn");
    tarn_sigv4_add(&call.form, "WebIdentityToken", tarn_builder_string(&token));
    if (status == TARN_OK)
        status = tarn_sts_send(find->settings, find->http, call, out, err);
    tarn_builder_free(&token);
    return status;
}

static tarn_status from_keys(const tarn_aws_values *values, const char *source,
                             tarn_credentials *out, tarn_error *err)
{
    tarn_s3_entry keys = {.key_id = values->of[TARN_AWS_KEY_ID],
                          .secret = values->of[TARN_AWS_SECRET],
                          .token = values->of[TARN_AWS_TOKEN]};
    return tarn_credentials_accept(&keys, source, out, err);
}

static bool has_keys(const tarn_aws_values *values)
{
    return values->of[TARN_AWS_KEY_ID] || values->of[TARN_AWS_SECRET];
}

static tarn_status from_profile(const finder *find, const tarn_aws_values *profile,
                                tarn_credentials *out, tarn_error *err)
{
    if (profile->of[TARN_AWS_IDENTITY_FILE])
        return from_web_identity(find, profile, out, err);
    /* Going on without the role would act as somebody else. */
    if (profile->of[TARN_AWS_ROLE] || profile->of[TARN_AWS_SSO_ACCOUNT])
        return tarn_fail(
            err, TARN_UNSUPPORTED,
            "the AWS profile assumes a role or uses SSO: use another, with "
            "\"credential_process = aws configure export-credentials --profile NAME\"");
    if (has_keys(profile))
        return from_keys(profile, "the AWS profile", out, err);
    if (profile->of[TARN_AWS_CREDENTIAL_PROCESS])
        return from_process(find, profile->of[TARN_AWS_CREDENTIAL_PROCESS], out, err);
    return TARN_OK;
}

tarn_status tarn_aws_credentials_find(const tarn_aws_settings *settings, tarn_http *http,
                                      const tarn_interrupt *interrupt, tarn_credentials *out,
                                      tarn_error *err)
{
    const finder find = {settings, http, interrupt};
    tarn_aws_values profile;
    tarn_arena arena = {0};

    if (has_keys(&settings->environment))
        return from_keys(&settings->environment, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", out,
                         err);
    if (settings->environment.of[TARN_AWS_IDENTITY_FILE])
        return from_web_identity(&find, &settings->environment, out, err);

    tarn_status status = tarn_aws_settings_read_profile(settings, &arena, &profile, err);
    if (status == TARN_OK)
        status = from_profile(&find, &profile, out, err);
    tarn_arena_free(&arena);
    return status;
}

bool tarn_aws_credentials_are_named(const tarn_aws_settings *settings)
{
    const tarn_aws_values *profile = &settings->profile;

    return has_keys(&settings->environment) || has_keys(profile) ||
           tarn_aws_settings_get(settings, TARN_AWS_IDENTITY_FILE) || profile->of[TARN_AWS_ROLE] ||
           profile->of[TARN_AWS_SSO_ACCOUNT] || profile->of[TARN_AWS_CREDENTIAL_PROCESS];
}

static bool is_one_word(const char *text)
{
    while (*text > ' ' && *text < 0x7f)
        text++;
    return *text == '\0';
}

tarn_status tarn_credentials_check(const tarn_credentials *credentials, tarn_error *err)
{
    if (is_one_word(credentials->key_id) && is_one_word(credentials->token))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID,
                     "the access key id or session token holds a space, a line break or a "
                     "character that is not ASCII");
}
