/* Only text is built here: nothing connects to these hosts. */
#include "client/store/s3/endpoint.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

typedef struct {
    const char *location, *url, *region, *style;
    const char *expected;
} example;

static tarn_status describe(const example *given, tarn_builder *out, tarn_error *err)
{
    tarn_aws_settings settings = {.environment.of = {[TARN_AWS_ENDPOINT] = given->url,
                                                     [TARN_AWS_REGION] = given->region,
                                                     [TARN_AWS_ADDRESSING] = given->style}};
    tarn_arena arena = {0};
    tarn_s3_endpoint endpoint;
    tarn_status status =
        tarn_s3_endpoint_resolve(given->location, &settings, &arena, &endpoint, err);

    if (status == TARN_OK) {
        tarn_builder_printf(out, "%s://", endpoint.scheme);
        tarn_s3_endpoint_host(&endpoint, endpoint.region, out);
        tarn_s3_endpoint_path(&endpoint, "k=1", out);
        tarn_builder_printf(out, " %s %s", endpoint.region, endpoint.crc32 ? "crc32" : "sha256");
    }
    tarn_arena_free(&arena);
    return status;
}

static const example good[] = {
    {"s3://b1", NULL, NULL, NULL, "https://b1.s3.us-east-1.amazonaws.com/k%3D1 us-east-1 crc32"},
    {"s3://b1/a b//", NULL, "eu-west-2", NULL,
     "https://b1.s3.eu-west-2.amazonaws.com/a%20b/k%3D1 eu-west-2 crc32"},
    {"s3://b.1/", NULL, "cn-north-1", "auto",
     "https://s3.cn-north-1.amazonaws.com.cn/b.1/k%3D1 cn-north-1 crc32"},
    {"s3://b1", NULL, NULL, "path", "https://s3.us-east-1.amazonaws.com/b1/k%3D1 us-east-1 crc32"},
    {"s3://b1", "https://s3-fips.us-east-2.amazonaws.com:443/", "us-east-2", NULL,
     "https://b1.s3-fips.us-east-2.amazonaws.com/k%3D1 us-east-2 crc32"},
    {"s3://b1", "oss-cn-hangzhou.aliyuncs.com", NULL, NULL,
     "https://b1.oss-cn-hangzhou.aliyuncs.com/k%3D1 cn-hangzhou sha256"},
    {"s3://b1", "https://s3.oss-eu-central-1-internal.aliyuncs.com", NULL, NULL,
     "https://b1.s3.oss-eu-central-1-internal.aliyuncs.com/k%3D1 eu-central-1 sha256"},
    {"s3://b1/w", "https://0A1.r2.cloudflarestorage.com", "eu-west-2", NULL,
     "https://0a1.r2.cloudflarestorage.com/b1/w/k%3D1 auto crc32"},
    {"s3://b1", "http://[::1]:9000/s3/", NULL, NULL,
     "http://[::1]:9000/s3/b1/k%3D1 us-east-1 crc32"},
    {"s3://b1", "http://localhost:9000", NULL, "virtual",
     "http://b1.localhost:9000/k%3D1 us-east-1 crc32"},
};

TEST_EACH(each_service_is_addressed_as_it_documents, TARN_COUNT(good))
{
    tarn_builder got = {0};

    OK(describe(&good[_i], &got, &err));
    ck_assert_str_eq(tarn_builder_string(&got), good[_i].expected);
    tarn_builder_free(&got);
}

static const example bad[] = {
    {"s3://", NULL, NULL, NULL, "not a bucket name"},
    {"s3://../x", NULL, NULL, NULL, "not a bucket name"},
    {"s3://a?b", NULL, NULL, NULL, "not a bucket name"},
    {"s3://b1/a/../c", NULL, NULL, NULL, "not a valid key"},
    {"s3://key:hunter2/x@b1/w", NULL, NULL, NULL, "only a bucket and a prefix"},
    {"s3://b1", "https://key:hunter2@localhost", NULL, NULL, "AWS_ENDPOINT_URL"},
    {"s3://b1", "https://localhost/?hunter2", NULL, NULL, "AWS_ENDPOINT_URL"},
    {"s3://b1", "ftp://localhost", NULL, NULL, "AWS_ENDPOINT_URL"},
    {"s3://b1", NULL, "eu.example/", NULL, "AWS_REGION"},
    {"s3://b1", NULL, NULL, "dns", "auto, path or virtual"},
};

TEST_EACH(a_bad_setting_is_named_and_its_password_is_not, TARN_COUNT(bad))
{
    tarn_builder got = {0};
    tarn_error err = {0};

    ck_assert_int_eq(describe(&bad[_i], &got, &err), TARN_INVALID);
    REQUIRE(strstr(err.message, bad[_i].expected) && !strstr(err.message, "hunter2"), "%s",
            err.message);
}
