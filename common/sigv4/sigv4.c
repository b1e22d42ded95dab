#include "common/sigv4/sigv4.h"

#include "common/base/arithmetic.h"
#include "common/base/ascii.h"

#include <assert.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DATE_BYTES 8

void tarn_sigv4_add(tarn_sigv4_fields *fields, const char *name, const char *value)
{
    if (!value)
        return;
    assert(fields->count < TARN_SIGV4_MAX_FIELDS);
    size_t at = fields->count++;
    for (; at > 0 && strcmp(fields->items[at - 1].name, name) > 0; at--)
        fields->items[at] = fields->items[at - 1];
    fields->items[at] = (tarn_sigv4_field){name, value};
}

static void encode(tarn_builder *out, const char *text, const char *kept_marks)
{
    for (; *text; text++) {
        if (tarn_ascii_is_letter(*text) || tarn_ascii_is_digit(*text) || strchr(kept_marks, *text))
            tarn_builder_byte(out, (uint8_t)*text);
        else
            tarn_builder_printf(out, "%%%02X", (uint8_t)*text);
    }
}

void tarn_sigv4_encode_path(tarn_builder *out, const char *path)
{
    encode(out, path, "-._~/");
}

void tarn_sigv4_encode_query(tarn_builder *out, const tarn_sigv4_fields *query)
{
    for (size_t i = 0; i < query->count; i++) {
        tarn_builder_printf(out, "%s%s=", i > 0 ? "&" : "", query->items[i].name);
        encode(out, query->items[i].value, "-._~");
    }
}

tarn_status tarn_sigv4_hash(tarn_bytes bytes, char hash[TARN_SIGV4_HASH_BYTES], tarn_error *err)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t digest[SHA256_DIGEST_LENGTH];

    if (!SHA256(bytes.data, bytes.len, digest))
        return tarn_fail(err, TARN_INTERNAL, "OpenSSL cannot compute SHA-256");
    for (size_t i = 0; i < sizeof digest; i++) {
        hash[2 * i] = digits[digest[i] >> 4];
        hash[2 * i + 1] = digits[digest[i] & 15];
    }
    hash[2 * sizeof digest] = '\0';
    return TARN_OK;
}

void tarn_sigv4_time(int64_t unix_seconds, char text[TARN_SIGV4_TIME_BYTES])
{
    time_t seconds = unix_seconds;
    struct tm parts;

    if (!gmtime_r(&seconds, &parts) ||
        !strftime(text, TARN_SIGV4_TIME_BYTES, "%Y%m%dT%H%M%SZ", &parts))
        text[0] = '\0';
}

static void append_header_names(tarn_builder *out, const tarn_sigv4_fields *headers)
{
    for (size_t i = 0; i < headers->count; i++)
        tarn_builder_printf(out, "%s%s", i > 0 ? ";" : "", headers->items[i].name);
}

static void append_scope(tarn_builder *out, const tarn_sigv4_request *request)
{
    tarn_builder_printf(out, "%.*s/%s/%s/aws4_request", DATE_BYTES, request->time, request->region,
                        request->service);
}

static tarn_status hash_request(const tarn_sigv4_request *request, char hash[TARN_SIGV4_HASH_BYTES],
                                tarn_error *err)
{
    const tarn_sigv4_fields *headers = request->headers;
    tarn_builder text = {0};

    tarn_builder_printf(&text, "%s\n%s\n%s\n", request->method, request->path, request->query);
    for (size_t i = 0; i < headers->count; i++)
        tarn_builder_printf(&text, "%s:%s\n", headers->items[i].name, headers->items[i].value);
    tarn_builder_byte(&text, '\n');
    append_header_names(&text, headers);
    tarn_builder_printf(&text, "\n%s", request->payload_hash);

    tarn_status status = tarn_builder_check(&text, err);
    if (status == TARN_OK)
        status = tarn_sigv4_hash(tarn_builder_bytes(&text), hash, err);
    tarn_builder_free(&text);
    return status;
}

/* Each step's result is the key of the next. The last step is the text to sign. */
static tarn_status append_signature(const tarn_sigv4_request *request, tarn_bytes key,
                                    tarn_bytes text, tarn_builder *out, tarn_error *err)
{
    const tarn_bytes steps[] = {{(const uint8_t *)request->time, DATE_BYTES},
                                tarn_bytes_of(request->region),
                                tarn_bytes_of(request->service),
                                tarn_bytes_of("aws4_request"),
                                text};
    uint8_t digests[TARN_COUNT(steps)][SHA256_DIGEST_LENGTH];

    for (size_t i = 0; i < TARN_COUNT(steps); i++) {
        if (!HMAC(EVP_sha256(), key.data, (int)key.len, steps[i].data, steps[i].len, digests[i],
                  NULL))
            return tarn_fail(err, TARN_INTERNAL, "OpenSSL cannot compute HMAC-SHA256");
        key = (tarn_bytes){digests[i], sizeof digests[i]};
    }
    tarn_builder_hex(out, key);
    return tarn_builder_check(out, err);
}

tarn_status tarn_sigv4_sign(const tarn_sigv4_request *request, const char *key_id,
                            const char *secret, tarn_builder *out, tarn_error *err)
{
    char request_hash[TARN_SIGV4_HASH_BYTES];
    tarn_builder key = {0};
    tarn_builder text = {0};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(hash_request(request, request_hash, err));
    tarn_builder_printf(&key, "AWS4%s", secret);
    tarn_builder_printf(&text, ALGORITHM "\n%s\n", request->time);
    append_scope(&text, request);
    tarn_builder_printf(&text, "\n%s", request_hash);
    TARN_TRY_DONE(tarn_builder_check(&key, err));
    TARN_TRY_DONE(tarn_builder_check(&text, err));

    tarn_builder_printf(out, ALGORITHM " Credential=%s/", key_id);
    append_scope(out, request);
    tarn_builder_text(out, ",SignedHeaders=");
    append_header_names(out, request->headers);
    tarn_builder_text(out, ",Signature=");
    status =
        append_signature(request, tarn_builder_bytes(&key), tarn_builder_bytes(&text), out, err);
done:
    tarn_builder_free(&key);
    tarn_builder_free(&text);
    return status;
}
