#include "common/aws/sts.h"

#include "common/base/clock.h"

/* The text that a request points into. */
typedef struct {
    tarn_builder url;
    tarn_builder host;
    tarn_builder body;
    tarn_builder authorization;
    char time[TARN_SIGV4_TIME_BYTES];
    tarn_sigv4_fields headers;
} envelope;

static void spell_url(const tarn_aws_settings *settings, tarn_builder *url)
{
    const char *endpoint = tarn_aws_settings_get(settings, TARN_AWS_STS_ENDPOINT);
    const char *region = tarn_aws_settings_get(settings, TARN_AWS_REGION);

    if (endpoint)
        tarn_builder_printf(url, "%s%s", strstr(endpoint, "://") ? "" : "https://", endpoint);
    else if (region)
        tarn_builder_printf(url, "https://sts.%s.%s", region, tarn_aws_domain(region));
    else
        tarn_builder_text(url, "https://sts.amazonaws.com");
}

static tarn_status sign(const tarn_aws_settings *settings, const tarn_credentials *keys,
                        envelope *text, tarn_error *err)
{
    const char *region = tarn_aws_settings_get(settings, TARN_AWS_REGION);
    const char *host = strstr(tarn_builder_string(&text->url), "://") + strlen("://");
    const char *path = host + strcspn(host, "/");
    char hash[TARN_SIGV4_HASH_BYTES];

    tarn_builder_append(&text->host, host, (size_t)(path - host));
    tarn_sigv4_time(tarn_clock_wall_us() / 1000000, text->time);
    tarn_sigv4_add(&text->headers, "host", tarn_builder_string(&text->host));
    tarn_sigv4_add(&text->headers, "x-amz-date", text->time);
    tarn_sigv4_add(&text->headers, "x-amz-security-token", *keys->token ? keys->token : NULL);
    TARN_TRY(tarn_builder_check(&text->host, err));
    TARN_TRY(tarn_sigv4_hash(tarn_builder_bytes(&text->body), hash, err));

    tarn_sigv4_request request = {.method = "POST",
                                  .path = *path ? path : "/",
                                  .query = "",
                                  .headers = &text->headers,
                                  .payload_hash = hash,
                                  .time = text->time,
                                  .region = region ? region : "us-east-1",
                                  .service = "sts"};
    TARN_TRY(tarn_sigv4_sign(&request, keys->key_id, keys->secret, &text->authorization, err));
    tarn_sigv4_add(&text->headers, "authorization", tarn_builder_string(&text->authorization));
    return TARN_OK;
}

/* The reply's own message is left out, as it can repeat the request. */
static tarn_status read_reply(const tarn_http_response *response, const char *subject,
                              tarn_credentials *out, tarn_error *err)
{
    tarn_s3_reply reply = {0};
    bool parsed = tarn_s3_reply_parse(tarn_builder_bytes(&response->body), &reply, NULL) == TARN_OK;
    const tarn_s3_entry *entry = parsed && reply.entry_count > 0 ? reply.entries : NULL;
    const char *code = entry && entry->code ? entry->code : "no reason given";
    bool is_throttled = response->status == 429 || strcmp(code, "Throttling") == 0;
    tarn_status status =
        response->status / 100 == 4 && !is_throttled ? TARN_UNAUTHENTICATED : TARN_UNAVAILABLE;

    if (entry && response->status == 200)
        status = tarn_credentials_accept(entry, "STS", out, err);
    else
        tarn_error_set(err, status, "STS did not accept %s: %.64s (HTTP %ld)", subject, code,
                       response->status);
    tarn_s3_reply_free(&reply);
    return status;
}

tarn_status tarn_sts_send(const tarn_aws_settings *settings, tarn_http *http, tarn_sts_call call,
                          tarn_credentials *out, tarn_error *err)
{
    tarn_http_response response = {0};
    envelope text = {0};
    tarn_status status;

    spell_url(settings, &text.url);
    tarn_sigv4_add(&call.form, "Version", "2011-06-15");
    tarn_sigv4_encode_query(&text.body, &call.form);
    tarn_sigv4_add(&text.headers, "content-type", "application/x-www-form-urlencoded");
    TARN_TRY_DONE(tarn_builder_check(&text.url, err));
    TARN_TRY_DONE(tarn_builder_check(&text.body, err));
    if (call.signer)
        TARN_TRY_DONE(sign(settings, call.signer, &text, err));

    tarn_http_request request = {.method = "POST",
                                 .url = tarn_builder_string(&text.url),
                                 .headers = &text.headers,
                                 .body = tarn_builder_bytes(&text.body),
                                 .interrupt = call.interrupt};
    TARN_TRY_DONE(tarn_http_send(http, &request, &response, err));
    status = read_reply(&response, call.subject, out, err);
done:
    tarn_builder_free(&response.body);
    tarn_builder_free(&text.url);
    tarn_builder_free(&text.host);
    tarn_builder_free(&text.body);
    tarn_builder_free(&text.authorization);
    return status;
}
