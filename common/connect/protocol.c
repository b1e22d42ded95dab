#include "common/connect/protocol.h"

#include <jansson.h>

static const struct {
    const char *name;
    int http_status;
} CODES[] = {
    [TARN_OK] = {"unknown", 500},
    [TARN_INVALID] = {"invalid_argument", 400},
    [TARN_NOT_FOUND] = {"not_found", 404},
    [TARN_EXISTS] = {"already_exists", 409},
    [TARN_CONFLICT] = {"aborted", 409},
    [TARN_UNAUTHENTICATED] = {"unauthenticated", 401},
    [TARN_DENIED] = {"permission_denied", 403},
    [TARN_UNAVAILABLE] = {"unavailable", 503},
    [TARN_TOO_LARGE] = {"resource_exhausted", 429},
    [TARN_UNSUPPORTED] = {"unimplemented", 501},
    [TARN_CORRUPT] = {"data_loss", 500},
    [TARN_IO] = {"internal", 500},
    [TARN_NO_MEMORY] = {"resource_exhausted", 429},
    [TARN_CANCELLED] = {"canceled", 499},
    [TARN_UNKNOWN_OUTCOME] = {"unknown", 500},
    [TARN_INTERNAL] = {"internal", 500},
};
_Static_assert(TARN_COUNT(CODES) == TARN_INTERNAL + 1, "every status has a code");

int tarn_connect_http_status(tarn_status status)
{
    return CODES[status].http_status;
}

const char *tarn_connect_code(tarn_status status)
{
    return status == TARN_OK ? "ok" : CODES[status].name;
}

static int append_text(const char *text, size_t len, void *builder)
{
    tarn_builder_append(builder, text, len);
    return 0;
}

static void write_error(const char *code, const tarn_error *error, tarn_builder *out)
{
    json_t *body = json_pack("{ss ss si}", "code", code, "message", error->message, "tarnStatus",
                             (int)error->status);

    if (!body || json_dump_callback(body, append_text, out, JSON_COMPACT) != 0)
        out->failed = true;
    json_decref(body);
}

void tarn_connect_write_error(const tarn_error *error, tarn_builder *out)
{
    write_error(CODES[error->status].name, error, out);
}

void tarn_connect_write_late(const tarn_error *error, tarn_builder *out)
{
    write_error("deadline_exceeded", error, out);
}

static tarn_status read_foreign_error(long http_status, tarn_error *err)
{
    switch (http_status) {
    case 401:
        return tarn_fail(err, TARN_UNAUTHENTICATED, "a proxy refused the token (HTTP 401)");
    case 403:
        return tarn_fail(err, TARN_DENIED, "a proxy refused the call (HTTP 403)");
    case 413:
        return tarn_fail(err, TARN_TOO_LARGE, "the request is too large (HTTP 413)");
    case 408:
    case 429:
    case 502:
    case 503:
    case 504:
        return tarn_fail(err, TARN_UNAVAILABLE, "the server is unavailable (HTTP %ld)",
                         http_status);
    default:
        return tarn_fail(err, TARN_INVALID,
                         "the reply (HTTP %ld) is not from a Tarn daemon; check the URL",
                         http_status);
    }
}

tarn_status tarn_connect_read_error(long http_status, tarn_bytes body, tarn_error *err)
{
    json_t *root = json_loadb((const char *)body.data, body.len, 0, NULL);
    const char *message = json_string_value(json_object_get(root, "message"));
    json_int_t number = json_integer_value(json_object_get(root, "tarnStatus"));
    tarn_status status =
        number > TARN_OK && number < TARN_INTERNAL ? (tarn_status)number : TARN_INTERNAL;

    if (message && number != 0)
        tarn_error_set(err, status, "%s", message);
    else
        status = read_foreign_error(http_status, err);
    json_decref(root);
    return status;
}
