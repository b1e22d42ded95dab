/* How each operation meets a server that fails. */
#include "tests/support/s3_script.h"

#include "common/base/arithmetic.h"
#include "tests/support/process.h"
#include "tests/support/store.h"

#include <stdlib.h>

#define RANGE(text, etag) "Content-Range: bytes " text "\r\nETag: " etag "\r\n"
#define COMPLETE "POST /lake/w/k?uploadId=u%2B1 "
#define ABORT STEP("DELETE /lake/w/k?uploadId=u%2B1 ", 204)
#define TWO_PARTS                                                      \
    STEP("POST /lake/w/k?uploads= ", 200,                              \
         "<InitiateMultipartUploadResult><UploadId>u+1</UploadId>"     \
         "</InitiateMultipartUploadResult>"),                          \
        STEP("PUT /lake/w/k?partNumber=", 200, "", "ETag: \"e\"\r\n"), \
        STEP("PUT /lake/w/k?partNumber=", 200, "", "ETag: \"e\"\r\n")

static tarn_status put_two_parts(tarn_store *store, tarn_error *err)
{
    return test_store_put(store, "k", test_store_noise(8 * TARN_MIB + 1), err);
}

static tarn_status put_small(tarn_store *store, tarn_error *err)
{
    return test_store_put(store, "k", tarn_bytes_of("123456789"), err);
}

static tarn_status read_digits(tarn_store *store, tarn_error *err)
{
    tarn_object *object = NULL;
    char got[9] = {0};

    TARN_TRY(tarn_object_open(store, "k", 10, &object, err));
    tarn_status status = tarn_object_read(object, 2, got, 8, err);
    tarn_object_close(object);
    REQUIRE(status != TARN_OK || strcmp(got, "23456789") == 0, "read %s", got);
    return status;
}

TEST(a_cut_download_resumes_for_as_long_as_it_advances)
{
    TEST_S3_PLAY(STEP("range: bytes=2-9", 206, "234", RANGE("2-9/10", "a"), 5),
                 STEP("range: bytes=5-9", 503, S3_ERROR("SlowDown")),
                 STEP("range: bytes=5-9", 206, "5", RANGE("5-9/10", "a"), 4),
                 STEP("range: bytes=6-9", 0),
                 STEP("range: bytes=6-9", 206, "67", RANGE("6-7/10", "a")),
                 STEP("range: bytes=8-9", 206, "89", RANGE("8-9/10", "a")));
    setenv("AWS_MAX_ATTEMPTS", "2", 1);
    tarn_store *store = test_s3_open(NULL);
    OK(read_digits(store, &err));
    test_s3_end(store);
}

TEST(a_download_never_joins_two_versions_or_takes_another_range)
{
    TEST_S3_PLAY(STEP("GET", 206, "234", RANGE("2-9/10", "a"), 5),
                 STEP("GET", 206, "xxxxx", RANGE("5-9/10", "b")), STEP("GET", 200, "0123456789"),
                 STEP("GET", 206, "12345678", RANGE("1-8/10", "a")));
    tarn_store *store = test_s3_open(NULL);
    FAILS(read_digits(store, &err), TARN_CORRUPT, "s3://lake/w/k was replaced");
    FAILS(read_digits(store, &err), TARN_IO, "range that was asked for");
    FAILS(read_digits(store, &err), TARN_IO, "range that was asked for");
    test_s3_end(store);
}

TEST(attempts_are_limited_and_lasting_refusals_are_not_repeated)
{
    TEST_S3_PLAY(STEP("GET", 500), STEP("GET", 429), STEP("GET", 503, S3_ERROR("SlowDown")),
                 STEP("GET", 403, S3_ERROR("AccessDenied")),
                 STEP("GET", 404, S3_ERROR("NoSuchBucket")),
                 STEP("GET", 307, "", "Location: /elsewhere\r\n"));
    setenv("AWS_MAX_ATTEMPTS", "3", 1);
    tarn_store *store = test_s3_open(NULL);
    FAILS(read_digits(store, &err), TARN_UNAVAILABLE,
          "cannot read s3://lake/w/k: SlowDown (HTTP 503): because (attempts: 3)");
    FAILS(read_digits(store, &err), TARN_DENIED, "AccessDenied");
    FAILS(read_digits(store, &err), TARN_IO, "NoSuchBucket");
    FAILS(read_digits(store, &err), TARN_IO, "HTTP 307");
    test_s3_end(store);
}

TEST(the_servers_region_and_clock_are_adopted)
{
    TEST_S3_PLAY(STEP("/us-east-1/s3/", 301, "", "x-amz-bucket-region: eu-west-1\r\n"),
                 STEP("/eu-west-1/s3/", 403, S3_ERROR("RequestTimeTooSkewed"),
                      "Date: Fri, 24 May 2013 00:00:00 GMT\r\n"),
                 STEP("key/20130524/eu-west-1/s3/", 200), STEP("key/20130524/eu-west-1/s3/", 200));
    tarn_store *store = test_s3_open(NULL);
    OK(put_small(store, &err));
    OK(put_small(store, &err));
    test_s3_end(store);
}

TEST_EACH(every_upload_carries_a_checksum, 2)
{
    TEST_S3_PLAY(
        STEP(_i ? "sha256: 15e2b0d3c33891ebb0f1ef609ec419420c20e320ce94c65fbc8c3312448eb225"
                : "x-amz-checksum-crc32: y/Q5Jg==",
             400, S3_ERROR("BadDigest")),
        STEP("if-none-match: *", 200));
    setenv("AWS_REQUEST_CHECKSUM_CALCULATION", _i ? "WHEN_REQUIRED" : "", 1);
    tarn_store *store = test_s3_open(NULL);
    OK(put_small(store, &err));
    test_s3_end(store);
}

TEST(an_upload_whose_reply_was_lost_knows_its_own_object)
{
    TEST_S3_PLAY(STEP("PUT", 0), STEP("PUT", 412), STEP("HEAD", 200, .echo_mark = true),
                 STEP("PUT", 0), STEP("PUT", 412), STEP("HEAD", 200), TWO_PARTS, STEP(COMPLETE, 0),
                 STEP(COMPLETE, 404, S3_ERROR("NoSuchUpload")),
                 STEP("HEAD", 200, .echo_mark = true));
    tarn_store *store = test_s3_open(NULL);
    OK(put_small(store, &err));
    FAILS(put_small(store, &err), TARN_EXISTS, "s3://lake/w/k: it already exists");
    OK(put_two_parts(store, &err));
    test_s3_end(store);
}

TEST(an_upload_that_was_swept_fails)
{
    TEST_S3_PLAY(TWO_PARTS, STEP(COMPLETE, 404, S3_ERROR("NoSuchUpload")), STEP("HEAD", 404),
                 ABORT);
    tarn_store *store = test_s3_open(NULL);
    FAILS(put_two_parts(store, &err), TARN_NOT_FOUND, "NoSuchUpload");
    test_s3_end(store);
}

TEST(a_completion_counts_only_when_its_whole_body_says_so)
{
    TEST_S3_PLAY(TWO_PARTS, STEP(COMPLETE, 200, "\n  " S3_ERROR("InternalError")),
                 STEP(COMPLETE, 200, "  <CompleteMultipartUploadResult>", "", 40),
                 STEP(COMPLETE, 200, "  "),
                 STEP("<PartNumber>2</PartNumber><ETag>\"e\"</ETag><ChecksumCRC32>", 200,
                      " <?xml version=\"1.0\"?><CompleteMultipartUploadResult/>"));
    tarn_store *store = test_s3_open(NULL);
    OK(put_two_parts(store, &err));
    test_s3_end(store);
}

TEST(a_failed_completion_stays_failed_and_is_aborted)
{
    TEST_S3_PLAY(TWO_PARTS, STEP(COMPLETE, 200, S3_ERROR("InvalidPart")), ABORT);
    tarn_store *store = test_s3_open(NULL);
    tarn_bytes bytes = test_store_noise(8 * TARN_MIB + 1);
    tarn_upload *upload = NULL;

    OK(tarn_upload_open(store, "k", &upload, &err));
    OK(tarn_upload_write(upload, bytes.data, bytes.len, &err));
    FAILS(tarn_upload_finish(upload, &err), TARN_IO, "InvalidPart");
    FAILS(tarn_upload_finish(upload, &err), TARN_IO, "InvalidPart");
    tarn_upload_close(upload);
    test_s3_end(store);
}

TEST(a_batch_delete_reads_the_outcome_of_each_key)
{
    static const char *const keys[] = {"a&b", "c"};
    TEST_S3_PLAY(
        STEP("<Key>w/a&#38;b</Key>", 200, "<DeleteResult>" S3_ERROR("SlowDown") "</DeleteResult>"),
        STEP("content-md5: ", 200, "<DeleteResult>" S3_ERROR("NoSuchKey") "</DeleteResult>"),
        STEP(
            "POST /lake?delete= ", 200,
            "<DeleteResult><Error><Key>w/c</Key><Code>AccessDenied</Code></Error></DeleteResult>"));
    tarn_store *store = test_s3_open(NULL);
    OK(tarn_store_remove(store, keys, 2, &err));
    FAILS(tarn_store_remove(store, keys, 2, &err), TARN_DENIED, "AccessDenied for w/c");
    test_s3_end(store);
}

#define PAGE(text) "<ListBucketResult>" text "</ListBucketResult>"
#define ENTRY(key) "<Contents><Key>" key "</Key><Size>1</Size></Contents>"
#define MORE "<IsTruncated>true</IsTruncated><NextContinuationToken>t=</NextContinuationToken>"

static tarn_status note_key(void *text, const char *key, uint64_t size, tarn_error *err)
{
    tarn_builder_printf(text, "%s %d|", key, (int)size);
    return tarn_builder_check(text, err);
}

TEST(a_list_is_whole_or_fails)
{
    TEST_S3_PLAY(STEP("prefix=w%2F ", 200, "<ListBucketResult>" ENTRY("w/cut")),
                 STEP("prefix=w%2F ", 200,
                      PAGE(ENTRY("w/") ENTRY("w/a+b%2B") MORE "<EncodingType>url</EncodingType>")),
                 STEP("continuation-token=t%3D&", 200, PAGE(ENTRY("w/c+") ENTRY("x/other"))),
                 STEP("GET", 200, PAGE(MORE)), STEP("GET", 200, PAGE(MORE)),
                 STEP("GET", 200, PAGE("<Contents><Key>w/a</Key></Contents>")));
    tarn_store *store = test_s3_open(NULL);
    tarn_builder keys = {0};

    OK(tarn_store_list(store, "", note_key, &keys, &err));
    FAILS(tarn_store_list(store, "", note_key, &keys, &err), TARN_IO, "next page");
    FAILS(tarn_store_list(store, "", note_key, &keys, &err), TARN_IO, "incomplete entry");
    ck_assert_str_eq(tarn_builder_string(&keys), "a b+ 1|c+ 1|");
    tarn_builder_free(&keys);
    test_s3_end(store);
}

static bool is_old(void *context, const char *key)
{
    (void)context;
    return strcmp(key, "k") == 0;
}

TEST(only_chosen_uploads_are_discarded_across_pages)
{
    TEST_S3_PLAY(STEP("uploads= ", 200,
                      "<ListMultipartUploadsResult><IsTruncated>true</IsTruncated>"
                      "<NextKeyMarker>w/j</NextKeyMarker><NextUploadIdMarker>7</NextUploadIdMarker>"
                      "<Upload><Key>w/j</Key><UploadId>7</UploadId></Upload>"
                      "</ListMultipartUploadsResult>"),
                 STEP("key-marker=w%2Fj&prefix=w%2F&upload-id-marker=7&", 200,
                      "<ListMultipartUploadsResult><Upload><Key>w/k</Key><UploadId>u+1</UploadId>"
                      "</Upload></ListMultipartUploadsResult>"),
                 ABORT);
    tarn_store *store = test_s3_open(NULL);
    OK(tarn_store_discard_unfinished(store, (tarn_store_span){"", NULL}, is_old, NULL, &err));
    test_s3_end(store);
}

static bool once_asked(void *context)
{
    (void)context;
    return test_s3_requests() > 0;
}

TEST_EACH(an_interrupt_ends_a_wait_for_a_reply_or_for_another_attempt, 2)
{
    TEST_S3_PLAY(STEP("GET", _i ? -1 : 503));
    tarn_store *store = test_s3_open(&(tarn_store_options){.interrupt = {once_asked, NULL}});
    FAILS(read_digits(store, &err), TARN_CANCELLED, "interrupted");
    test_s3_end(store);
}

TEST(closing_an_object_stops_its_prefetch)
{
    TEST_S3_PLAY(STEP("GET", -1));
    tarn_store *store = test_s3_open(NULL);
    tarn_object *object = NULL;

    OK(tarn_object_open(store, "k", 10, &object, &err));
    tarn_object_prefetch(object, &(tarn_extent){0, 10}, 1);
    EVENTUALLY(test_s3_requests() == 1);
    tarn_object_close(object);
    test_s3_end(store);
}
