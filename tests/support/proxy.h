/* A proxy on loopback that loses replies, before a daemon or PostgreSQL. It ends with the test. */
#ifndef TARN_TESTS_PROXY_H
#define TARN_TESTS_PROXY_H

#include "tests/support/postgres.h"

#include <stdatomic.h>
#include <sys/socket.h>

typedef struct {
    const char *url; /* use it in place of the target's */
    atomic_size_t connections;
    atomic_size_t dropped;

    int listener;
    struct sockaddr_storage target;
    socklen_t target_len;
    _Atomic(const char *) marker;
    atomic_long remaining;
    atomic_size_t period;
    atomic_size_t matched;
} test_proxy;

/* `url` is http://127.0.0.1:PORT. */
test_proxy *test_proxy_to_daemon(const char *url);
/* `directory` is that of a test_postgres or of a daemon with a private one. */
test_proxy *test_proxy_to_postgres(const char *directory);

/*
 * Passes on the next `count` requests that contain the marker, such as "/Commit " or a statement's
 * name. When the answer to one begins, it closes the connection instead. "" matches any request.
 */
void test_proxy_drop_replies(test_proxy *proxy, const char *marker, long count);
/* The same for every `period`th such request from now on. 0 turns it off. */
void test_proxy_drop_every(test_proxy *proxy, const char *marker, size_t period);

/* A socket connected to http://127.0.0.1:PORT, for tests that speak HTTP themselves. */
int test_connect(const char *url);

#endif
