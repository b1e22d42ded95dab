#include "tests/support/proxy.h"

#include "server/rpc/address.h"

#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    CLIENT,
    SERVER,
    SIDES
};

typedef struct {
    test_proxy *proxy;
    struct pollfd sides[SIDES];
} relay;

static bool dooms_reply(test_proxy *proxy, const char *request, size_t len)
{
    const char *marker = proxy->marker;
    size_t period = proxy->period;

    return period > 0 && memmem(request, len, marker, strlen(marker)) &&
           ++proxy->matched % period == 0 && proxy->remaining-- > 0;
}

static bool forward(relay *self, int from, bool *doomed)
{
    char buffer[65536];
    ssize_t len = read(self->sides[from].fd, buffer, sizeof buffer);

    if (len <= 0)
        return false;
    if (from == SERVER && *doomed) {
        self->proxy->dropped++;
        return false;
    }
    if (from == CLIENT && !*doomed)
        *doomed = dooms_reply(self->proxy, buffer, (size_t)len);
    return send(self->sides[!from].fd, buffer, (size_t)len, MSG_NOSIGNAL) == len;
}

/* A forked child may hold the sockets too, so closing them is not enough. */
static void *run_relay(void *context)
{
    relay *self = context;
    const test_proxy *proxy = self->proxy;
    bool doomed = false;
    bool open = connect(self->sides[SERVER].fd, (const struct sockaddr *)&proxy->target,
                        proxy->target_len) == 0;

    while (open && poll(self->sides, SIDES, -1) > 0)
        open = forward(self, self->sides[SERVER].revents ? SERVER : CLIENT, &doomed);
    for (int side = 0; side < SIDES; side++) {
        shutdown(self->sides[side].fd, SHUT_RDWR);
        close(self->sides[side].fd);
    }
    free(self);
    return NULL;
}

static void start_thread(void *(*run)(void *), void *context)
{
    pthread_t thread;

    if (!context || pthread_create(&thread, NULL, run, context) != 0)
        abort();
    pthread_detach(thread);
}

static void *run_proxy(void *context)
{
    test_proxy *proxy = context;

    for (int client; (client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        int server = socket(proxy->target.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        relay *self = malloc(sizeof *self);
        setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (self)
            *self = (relay){proxy, {{client, POLLIN, 0}, {server, POLLIN, 0}}};
        proxy->connections++;
        start_thread(run_relay, self);
    }
    return NULL;
}

static test_proxy *start(const void *target, socklen_t len)
{
    test_proxy *proxy = calloc(1, sizeof *proxy);
    tarn_address address;

    REQUIRE(proxy, "out of memory");
    OK(tarn_address_listen("127.0.0.1:0", &address, &err));
    fcntl(address.fd, F_SETFL, 0);
    proxy->listener = address.fd;
    proxy->url = test_printf("http://%s:%d", address.host, address.port);
    memcpy(&proxy->target, target, len);
    proxy->target_len = len;
    proxy->marker = "";
    start_thread(run_proxy, proxy);
    return proxy;
}

static struct sockaddr_in address_of(const char *url)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_addr = {htonl(INADDR_LOOPBACK)},
                                .sin_port =
                                    htons((uint16_t)strtol(strrchr(url, ':') + 1, NULL, 10))};
}

test_proxy *test_proxy_to_daemon(const char *url)
{
    const struct sockaddr_in target = address_of(url);
    return start(&target, sizeof target);
}

test_proxy *test_proxy_to_postgres(const char *directory)
{
    struct sockaddr_un target = {.sun_family = AF_UNIX};

    snprintf(target.sun_path, sizeof target.sun_path, "%s/postgres/.s.PGSQL.5432", directory);
    test_proxy *proxy = start(&target, sizeof target);
    proxy->url = test_printf("postgresql://tarn@%s/tarn?sslmode=disable&gssencmode=disable",
                             proxy->url + strlen("http://"));
    return proxy;
}

static void arm(test_proxy *proxy, const char *marker, size_t period, long count)
{
    proxy->period = 0;
    proxy->marker = marker;
    proxy->remaining = count;
    proxy->period = period;
}

void test_proxy_drop_replies(test_proxy *proxy, const char *marker, long count)
{
    arm(proxy, marker, 1, count);
}

void test_proxy_drop_every(test_proxy *proxy, const char *marker, size_t period)
{
    arm(proxy, marker, period, LONG_MAX);
}

int test_connect(const char *url)
{
    const struct sockaddr_in target = address_of(url);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    REQUIRE(fd >= 0 && connect(fd, (const struct sockaddr *)&target, sizeof target) == 0,
            "cannot connect to %s", url);
    return fd;
}
