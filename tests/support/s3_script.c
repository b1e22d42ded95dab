#include "tests/support/s3_script.h"

#include "tests/support/process.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MARK_HEADER "x-amz-meta-tarn-upload: "

static struct {
    const test_s3_step *steps;
    size_t count;
    atomic_size_t played;
    int listener;
    pthread_t thread;
    char mark[80]; /* the header's whole line */
} script;

/* Each request has a connection of its own. */
static void read_request(int peer, tarn_builder *request)
{
    for (size_t total = SIZE_MAX; request->len < total;) {
        ssize_t got = read(peer, tarn_builder_reserve(request, 1 << 16), 1 << 16);
        if (got <= 0)
            return;
        request->len += (size_t)got;
        const char *text = tarn_builder_string(request);
        const char *head_end = total == SIZE_MAX ? strstr(text, "\r\n\r\n") : NULL;
        const char *length = head_end ? strstr(text, "Content-Length:") : NULL;
        if (head_end)
            total = (size_t)(head_end + 4 - text) +
                    (length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0);
    }
}

static void answer(int peer, const test_s3_step *step)
{
    const char *body = step->body ? step->body : "";
    char ignored;

    if (step->status > 0)
        dprintf(peer, "HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %zu\r\n%s%s\r\n%s",
                step->status, strlen(body) + step->missing, step->headers ? step->headers : "",
                step->echo_mark ? script.mark : "", body);
    while (step->status < 0 && read(peer, &ignored, 1) > 0)
        continue;
}

static void *serve(void *unused)
{
    for (int peer; (peer = accept(script.listener, NULL, NULL)) >= 0; close(peer)) {
        tarn_builder request = {0};
        read_request(peer, &request);
        const char *text = tarn_builder_string(&request);
        const char *mark = strstr(text, MARK_HEADER);
        if (mark)
            snprintf(script.mark, sizeof script.mark, "%.*s", (int)strcspn(mark, "\n") + 1, mark);

        size_t index = script.played++;
        REQUIRE(index < script.count, "a request too many: %.800s", text);
        REQUIRE(strstr(text, script.steps[index].expect), "request %zu lacks \"%s\": %.800s", index,
                script.steps[index].expect, text);
        answer(peer, &script.steps[index]);
        tarn_builder_free(&request);
    }
    return unused;
}

void test_s3_play(const test_s3_step *steps, size_t count)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;

    script.steps = steps;
    script.count = count;
    script.played = 0;
    script.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(bind(script.listener, (struct sockaddr *)&address, len) == 0 &&
                listen(script.listener, 16) == 0 &&
                getsockname(script.listener, (struct sockaddr *)&address, &len) == 0,
            "cannot listen");
    clearenv();
    setenv("HOME", test_directory(), 1);
    setenv("AWS_ENDPOINT_URL", test_printf("http://127.0.0.1:%d", ntohs(address.sin_port)), 1);
    setenv("AWS_ACCESS_KEY_ID", "key", 1);
    setenv("AWS_SECRET_ACCESS_KEY", TEST_S3_SECRET, 1);
    ck_assert_int_eq(pthread_create(&script.thread, NULL, serve, NULL), 0);
}

tarn_store *test_s3_open(const tarn_store_options *options)
{
    tarn_store *store = NULL;

    OK(tarn_store_open("s3://lake/w", options, &store, &err));
    return store;
}

size_t test_s3_requests(void)
{
    return script.played;
}

void test_s3_end(tarn_store *store)
{
    tarn_store_close(store);
    shutdown(script.listener, SHUT_RDWR);
    pthread_join(script.thread, NULL);
    close(script.listener);
    ck_assert_uint_eq(script.played, script.count);
}
