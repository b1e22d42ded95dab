#include "client/store/s3/endpoint.h"

#include "client/store/backend.h"
#include "common/base/ascii.h"
#include "common/sigv4/sigv4.h"

#include <curl/curl.h>

#define HOST_LABEL "abcdefghijklmnopqrstuvwxyz0123456789-"
#define NAME HOST_LABEL "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_LABEL_BYTES 63
#define MAX_BUCKET_BYTES 255

static bool made_of(const char *text, const char *alphabet, size_t max_len)
{
    size_t len = strspn(text, alphabet);
    return len > 0 && len <= max_len && text[len] == '\0';
}

static bool in_domain(const char *host, const char *domain)
{
    size_t len = strcspn(host, ":");
    size_t domain_len = strlen(domain);

    return len > domain_len && strncmp(host + len - domain_len, domain, domain_len) == 0;
}

bool tarn_s3_region_is_valid(const char *region)
{
    return made_of(region, NAME, TARN_S3_REGION_BYTES - 1);
}

static tarn_status parse_location(const char *location, tarn_arena *arena,
                                  tarn_s3_endpoint *endpoint, tarn_error *err)
{
    char *bucket = tarn_arena_string(arena, location + strlen(TARN_S3_SCHEME));

    if (!bucket)
        return tarn_fail_no_memory(err);
    size_t len = strlen(bucket);
    while (len > 0 && bucket[len - 1] == '/')
        bucket[--len] = '\0';
    char *folder = strchr(bucket, '/');
    if (folder)
        *folder++ = '\0';

    if (strpbrk(bucket, ":@"))
        return tarn_fail(err, TARN_INVALID,
                         "an s3:// location holds only a bucket and a prefix: give credentials in "
                         "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and the server in "
                         "AWS_ENDPOINT_URL");
    if (!made_of(bucket, NAME ".", MAX_BUCKET_BYTES) || *bucket == '.')
        return tarn_fail(err, TARN_INVALID, "\"%s\" is not a bucket name: use s3://BUCKET/PREFIX",
                         bucket);
    if (folder)
        TARN_TRY(tarn_store_check_key(folder, err));
    endpoint->bucket = bucket;
    endpoint->prefix = folder ? tarn_arena_printf(arena, "%s/", folder) : "";
    return endpoint->prefix ? TARN_OK : tarn_fail_no_memory(err);
}

static char *url_part(CURLU *url, CURLUPart part, tarn_arena *arena)
{
    char *text = NULL;

    if (curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK)
        return NULL;
    char *copy = tarn_arena_string(arena, text);
    curl_free(text);
    return copy;
}

/* The message leaves the URL out, as it could hold a password. */
static tarn_status parse_url(const char *text, tarn_arena *arena, tarn_s3_endpoint *endpoint,
                             tarn_error *err)
{
    CURLU *url = curl_url();
    bool parsed = url && curl_url_set(url, CURLUPART_URL, text,
                                      CURLU_DEFAULT_SCHEME | CURLU_DISALLOW_USER) == CURLUE_OK;
    char *scheme = url_part(url, CURLUPART_SCHEME, arena);
    char *host = url_part(url, CURLUPART_HOST, arena);
    char *port = url_part(url, CURLUPART_PORT, arena);
    char *path = url_part(url, CURLUPART_PATH, arena);

    curl_url_cleanup(url);
    if (!parsed || !scheme || !host || !path || strpbrk(text, "?#") ||
        (strcmp(scheme, "https") != 0 && strcmp(scheme, "http") != 0))
        return tarn_fail(err, TARN_INVALID,
                         "the S3 endpoint (AWS_ENDPOINT_URL) must look like https://HOST[:PORT], "
                         "with no user name, password or query");
    for (char *c = host; *c; c++)
        *c = (char)tarn_ascii_lower(*c);
    for (size_t len = strlen(path); len > 0 && path[len - 1] == '/';)
        path[--len] = '\0';
    endpoint->scheme = scheme;
    endpoint->base_path = path;
    endpoint->host = port ? tarn_arena_printf(arena, "%s:%s", host, port) : host;
    return endpoint->host ? TARN_OK : tarn_fail_no_memory(err);
}

/* [s3.]oss-REGION[-internal].aliyuncs.com */
static const char *alibaba_region(const char *host, tarn_arena *arena)
{
    const char *start = strstr(host, "oss-");

    if (!start)
        return NULL;
    start += strlen("oss-");
    const char *internal = strstr(start, "-internal.");
    return tarn_arena_copy(arena, start,
                           internal ? (size_t)(internal - start) : strcspn(start, "."));
}

static tarn_status choose_region(const char *region, tarn_arena *arena, tarn_s3_endpoint *endpoint,
                                 tarn_error *err)
{
    if (endpoint->host && in_domain(endpoint->host, ".r2.cloudflarestorage.com"))
        region = "auto";
    else if (!region && endpoint->alibaba)
        region = alibaba_region(endpoint->host, arena);
    endpoint->region = region ? region : "us-east-1";
    if (!tarn_s3_region_is_valid(endpoint->region))
        return tarn_fail(err, TARN_INVALID, "\"%s\" is not a region: check AWS_REGION", region);
    return TARN_OK;
}

/* A bucket with dots in its name would not match the server's wildcard certificate. */
static tarn_status choose_style(const char *style, tarn_s3_endpoint *endpoint, tarn_error *err)
{
    const char *host = endpoint->host;
    bool amazon =
        !host || in_domain(host, ".amazonaws.com") || in_domain(host, ".amazonaws.com.cn");

    if (!style || strcmp(style, "auto") == 0)
        endpoint->virtual_host =
            (amazon || endpoint->alibaba) && made_of(endpoint->bucket, HOST_LABEL, MAX_LABEL_BYTES);
    else if (strcmp(style, "virtual") == 0)
        endpoint->virtual_host = true;
    else if (strcmp(style, "path") != 0)
        return tarn_fail(err, TARN_INVALID,
                         "the S3 addressing style (TARN_S3_ADDRESSING) is \"%s\": use auto, path "
                         "or virtual",
                         style);
    return TARN_OK;
}

tarn_status tarn_s3_endpoint_resolve(const char *location, const tarn_aws_settings *settings,
                                     tarn_arena *arena, tarn_s3_endpoint *out, tarn_error *err)
{
    const char *url = tarn_aws_settings_get(settings, TARN_AWS_ENDPOINT);
    const char *checksums = tarn_aws_settings_get(settings, TARN_AWS_CHECKSUMS);
    tarn_s3_endpoint endpoint = {.scheme = "https", .base_path = ""};

    TARN_TRY(parse_location(location, arena, &endpoint, err));
    if (url)
        TARN_TRY(parse_url(url, arena, &endpoint, err));
    endpoint.alibaba = endpoint.host && in_domain(endpoint.host, ".aliyuncs.com");
    endpoint.crc32 = !endpoint.alibaba &&
                     !(checksums && tarn_ascii_compare_caseless(checksums, "when_required") == 0);
    TARN_TRY(
        choose_region(tarn_aws_settings_get(settings, TARN_AWS_REGION), arena, &endpoint, err));
    TARN_TRY(choose_style(tarn_aws_settings_get(settings, TARN_AWS_ADDRESSING), &endpoint, err));
    *out = endpoint;
    return TARN_OK;
}

void tarn_s3_endpoint_host(const tarn_s3_endpoint *endpoint, const char *region, tarn_builder *out)
{
    if (endpoint->virtual_host)
        tarn_builder_printf(out, "%s.", endpoint->bucket);
    if (endpoint->host)
        tarn_builder_text(out, endpoint->host);
    else
        tarn_builder_printf(out, "s3.%s.%s", region, tarn_aws_domain(region));
}

void tarn_s3_endpoint_path(const tarn_s3_endpoint *endpoint, const char *key, tarn_builder *out)
{
    tarn_builder_text(out, endpoint->base_path);
    if (!endpoint->virtual_host)
        tarn_builder_printf(out, "/%s", endpoint->bucket);
    if (key || endpoint->virtual_host)
        tarn_builder_byte(out, '/');
    if (key) {
        tarn_sigv4_encode_path(out, endpoint->prefix);
        tarn_sigv4_encode_path(out, key);
    }
}
