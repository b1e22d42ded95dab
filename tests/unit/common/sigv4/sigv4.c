#include "common/sigv4/sigv4.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

/* The signatures are those of the worked examples in Amazon's S3 API reference. */
static const struct {
    const char *method, *path, *body;
    tarn_sigv4_field query[2], headers[2];
    const char *expected;
} examples[] = {
    {"GET", "/test.txt", "", .headers = {{"range", "bytes=0-9"}},
     .expected = "host;range;x-amz-content-sha256;x-amz-date,"
                 "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"},
    {"PUT", "/test$file.text", "Welcome to Amazon S3.",
     .headers = {{"x-amz-storage-class", "REDUCED_REDUNDANCY"},
                 {"date", "Fri, 24 May 2013 00:00:00 GMT"}},
     .expected = "date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class,"
                 "Signature=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"},
    {"GET", "/", "", .query = {{"prefix", "J"}, {"max-keys", "2"}},
     .expected = "host;x-amz-content-sha256;x-amz-date,"
                 "Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"},
};

TEST_EACH(signatures_match_the_published_examples, TARN_COUNT(examples))
{
    static const char start[] =
        "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
        "SignedHeaders=";
    tarn_sigv4_fields query = {0};
    tarn_sigv4_fields headers = {0};
    tarn_builder path_text = {0};
    tarn_builder query_text = {0};
    tarn_builder got = {0};
    char hash[TARN_SIGV4_HASH_BYTES];
    char time[TARN_SIGV4_TIME_BYTES];

    OK(tarn_sigv4_hash(tarn_bytes_of(examples[_i].body), hash, &err));
    tarn_sigv4_time(1369353600, time);
    tarn_sigv4_add(&headers, "x-amz-date", time);
    tarn_sigv4_add(&headers, "x-amz-content-sha256", hash);
    tarn_sigv4_add(&headers, "host", "examplebucket.s3.amazonaws.com");
    for (size_t i = 0; i < 2; i++) {
        tarn_sigv4_add(&query, examples[_i].query[i].name, examples[_i].query[i].value);
        tarn_sigv4_add(&headers, examples[_i].headers[i].name, examples[_i].headers[i].value);
    }
    tarn_sigv4_encode_path(&path_text, examples[_i].path);
    tarn_sigv4_encode_query(&query_text, &query);
    tarn_sigv4_request request = {examples[_i].method,
                                  tarn_builder_string(&path_text),
                                  tarn_builder_string(&query_text),
                                  &headers,
                                  hash,
                                  time,
                                  "us-east-1",
                                  "s3"};
    OK(tarn_sigv4_sign(&request, "AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                       &got, &err));
    ck_assert_mem_eq(got.data, start, strlen(start));
    ck_assert_str_eq(tarn_builder_string(&got) + strlen(start), examples[_i].expected);
    tarn_builder_free(&path_text);
    tarn_builder_free(&query_text);
    tarn_builder_free(&got);
}

TEST(only_unreserved_characters_stay_as_they_are)
{
    tarn_sigv4_fields query = {0};
    tarn_builder text = {0};

    tarn_sigv4_add(&query, "uploads", "");
    tarn_sigv4_add(&query, "prefix", "a/b c&d");
    tarn_sigv4_encode_path(&text, "/a=b/+: %é*~-_.?");
    tarn_sigv4_encode_query(&text, &query);
    ck_assert_str_eq(tarn_builder_string(&text),
                     "/a%3Db/%2B%3A%20%25%C3%A9%2A~-_.%3Fprefix=a%2Fb%20c%26d&uploads=");
    tarn_builder_free(&text);
}
