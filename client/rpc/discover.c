#include "client/rpc/discover.h"

#include "common/base/ascii.h"
#include "common/connect/loopback.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>

#define MAX_FILE_BYTES 16384

static tarn_status read_file(tarn_arena *arena, tarn_environment *out, tarn_error *err)
{
    const char *directory = NULL;
    char text[MAX_FILE_BYTES];

    if (tarn_environment_directory(arena, &directory, NULL) != TARN_OK)
        return tarn_fail(err, TARN_UNAVAILABLE, "no daemon is named: set TARN_URL and TARN_TOKEN");
    const char *path = tarn_arena_printf(arena, "%s/" TARN_ENVIRONMENT_FILE, directory);
    if (!path)
        return tarn_fail_no_memory(err);
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return tarn_fail(err, TARN_UNAVAILABLE,
                         "no daemon is running here (there is no %s); start one with `tarnd`, or "
                         "set TARN_URL and TARN_TOKEN",
                         path);
    if (!file)
        return tarn_fail_errno(err, TARN_UNAVAILABLE, errno, "cannot read %s", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    tarn_status status = tarn_environment_parse(arena, text, out, err);
    if (status == TARN_OK && (!out->url || !out->token))
        status = tarn_fail(err, TARN_INVALID, "TARN_URL or TARN_TOKEN is missing");
    if (status != TARN_OK)
        tarn_error_prefix(err, "%s", path);
    return status;
}

static tarn_status choose(tarn_arena *arena, const char *url, const char *token,
                          tarn_environment *out, tarn_error *err)
{
    *out = tarn_environment_of_process();
    if (url) {
        if (out->url && strcmp(out->url, url) != 0)
            *out = (tarn_environment){0};
        out->url = url;
    } else if (!out->url) {
        if (out->token && !token)
            return tarn_fail(err, TARN_INVALID,
                             "TARN_TOKEN is set but TARN_URL is not; set both, or neither to use "
                             "the daemon that runs here");
        TARN_TRY(read_file(arena, out, err));
    }
    if (token)
        out->token = token;
    return TARN_OK;
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

/* Unlike a token, TARN_CA_FILE goes with any URL. */
static tarn_status choose_authorities(tarn_arena *arena, const char *given,
                                      const tarn_environment *chosen, tarn_rpc_settings *settings,
                                      tarn_error *err)
{
    const char *path = given ? given : tarn_environment_of_process().ca_file;

    if (!path && !(path = chosen->ca_file))
        return TARN_OK;
    settings->ca_file = tarn_arena_string(arena, path);
    return settings->ca_file ? TARN_OK : tarn_fail_no_memory(err);
}

static tarn_status parse_daemon(tarn_arena *arena, tarn_bytes text, tarn_rpc_daemon *out,
                                tarn_error *err)
{
    char *scheme = NULL;
    char *host = NULL;

    while (text.len > 0 && text.data[text.len - 1] == '/')
        text.len--;
    if (!(out->url = tarn_arena_copy(arena, text.data, text.len)))
        return tarn_fail_no_memory(err);
    /* Not quoted, as it may hold a secret. */
    if (strpbrk(out->url, "@?#"))
        return tarn_fail(err, TARN_INVALID,
                         "a daemon's URL has no user, password or query: http://HOST:PORT");

    CURLU *parsed = curl_url();
    bool valid = parsed && curl_url_set(parsed, CURLUPART_URL, out->url, 0) == CURLUE_OK &&
                 curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                 curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
    out->loopback = valid && tarn_host_is_loopback(host);
    curl_free(scheme);
    curl_free(host);
    curl_url_cleanup(parsed);
    if (!valid)
        return tarn_fail(err, TARN_INVALID, "\"%s\" is not a daemon's URL, such as %s", out->url,
                         "http://127.0.0.1:7470");
    return TARN_OK;
}

static tarn_status parse_daemons(tarn_arena *arena, const char *list, tarn_rpc_settings *settings,
                                 tarn_error *err)
{
    if (!(settings->daemons = TARN_ARENA_NEW(arena, tarn_rpc_daemon, TARN_RPC_MAX_DAEMONS)))
        return tarn_fail_no_memory(err);
    for (const char *at = list; *at; at += strspn(at, ", \t\r\n")) {
        size_t len = strcspn(at, ",");
        if (settings->daemon_count == TARN_RPC_MAX_DAEMONS)
            return tarn_fail(err, TARN_TOO_LARGE, "over %d URLs are given", TARN_RPC_MAX_DAEMONS);
        TARN_TRY(parse_daemon(arena, tarn_ascii_trim((tarn_bytes){(const uint8_t *)at, len}),
                              &settings->daemons[settings->daemon_count++], err));
        at += len;
    }
    return TARN_OK;
}

tarn_status tarn_rpc_discover(tarn_arena *arena, const tarn_environment *given,
                              tarn_rpc_settings *out, tarn_error *err)
{
    tarn_environment chosen;
    tarn_rpc_settings settings = {0};

    TARN_TRY(choose(arena, unless_empty(given->url), unless_empty(given->token), &chosen, err));
    TARN_TRY(choose_authorities(arena, unless_empty(given->ca_file), &chosen, &settings, err));
    TARN_TRY(parse_daemons(arena, chosen.url, &settings, err));
    if (!chosen.token)
        return tarn_fail(err, TARN_UNAUTHENTICATED,
                         "there is no token for %s; give one with the URL, as TARN_TOKEN goes with "
                         "TARN_URL (the daemon writes both to client.env)",
                         chosen.url);

    tarn_bytes trimmed = tarn_ascii_trim(tarn_bytes_of(chosen.token));
    settings.token = tarn_arena_copy(arena, trimmed.data, trimmed.len);
    settings.postgres = chosen.postgres ? tarn_arena_string(arena, chosen.postgres) : NULL;
    if (!settings.token || (chosen.postgres && !settings.postgres))
        return tarn_fail_no_memory(err);
    if (!tarn_environment_is_token(settings.token))
        return tarn_fail(err, TARN_UNAUTHENTICATED,
                         "the token is not valid: it should be printable ASCII with no spaces");
    *out = settings;
    return TARN_OK;
}
