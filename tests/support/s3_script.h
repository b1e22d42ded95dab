/* A server on loopback that answers requests from a script, to stage what a real one rarely does.
 */
#ifndef TARN_TESTS_S3_SCRIPT_H
#define TARN_TESTS_S3_SCRIPT_H

#include "client/store/store.h"

#define TEST_S3_SECRET "very-secret-key"

typedef struct {
    const char *expect; /* text that the request must hold */
    int status;         /* 0: hang up without a reply; -1: never reply */
    const char *body;
    const char *headers; /* lines, each with its CRLF */
    size_t missing;      /* bytes that Content-Length promises beyond the body */
    bool echo_mark;      /* answer as the object that an earlier request made */
} test_s3_step;

#define STEP(text, ...)                         \
    {                                           \
        .expect = (text), .status = __VA_ARGS__ \
    }
#define S3_ERROR(code) "<Error><Code>" code "</Code><Message>because</Message></Error>"

/* Replaces the environment with AWS_ENDPOINT_URL, keys and an empty HOME. Once in each test. */
void test_s3_play(const test_s3_step *steps, size_t count);
#define TEST_S3_PLAY(...)                        \
    const test_s3_step steps_[] = {__VA_ARGS__}; \
    test_s3_play(steps_, sizeof steps_ / sizeof *steps_)

/* s3://lake/w */
tarn_store *test_s3_open(const tarn_store_options *options);
size_t test_s3_requests(void);
/* Closes the store. Every step must have been played, and no other request made. */
void test_s3_end(tarn_store *store);

#endif
