#include "server/rpc/httpd.h"
#include "server/rpc/address.h"
#include "tests/support/proxy.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

#define PARK "GET /park HTTP/1.1\r\n\r\n"
#define ECHO "POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi"

static struct event_base *loop;
static tarn_address address;
static const char *url;
static tarn_httpd *http;
static tarn_httpd_request *parked;

static void reply(tarn_httpd_request *request, tarn_bytes text)
{
    tarn_builder body = {0};

    tarn_builder_append(&body, text.data, text.len);
    tarn_httpd_reply(request, 200, "text/plain", &body);
}

static void on_request(tarn_httpd_request *request, void *context)
{
    (void)context;
    if (strcmp(tarn_httpd_path(request), "/park") == 0)
        parked = request;
    else
        reply(request, tarn_httpd_body(request));
}

static void start(size_t max_connections, int64_t timeout_ms)
{
    const tarn_httpd_options options = {.max_connections = max_connections,
                                        .max_body_bytes = 1000,
                                        .max_arriving_bytes = 1500,
                                        .timeout_ms = timeout_ms,
                                        .handle = on_request};

    signal(SIGPIPE, SIG_IGN);
    OK(tarn_httpd_new_loop(&loop, &err));
    OK(tarn_address_listen("127.0.0.1:0", &address, &err));
    OK(tarn_httpd_new(loop, address.fd, &options, &http, &err));
    url = test_printf("http://%s:%d", address.host, address.port);
}

static void stop(void)
{
    tarn_httpd_free(http);
    event_base_free(loop);
}

static bool turn(void)
{
    return event_base_loop(loop, EVLOOP_NONBLOCK) >= 0;
}

static int say(int fd, const char *text)
{
    ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
    return fd;
}

static int open_with(const char *text)
{
    return say(test_connect(url), text);
}

/* "" once the server has closed the connection. */
static const char *hear(int fd)
{
    char text[4096];
    ssize_t len = 0;

    EVENTUALLY(turn() &&
               ((len = recv(fd, text, sizeof text, MSG_DONTWAIT)) >= 0 || errno != EAGAIN));
    return test_printf("%.*s", len > 0 ? (int)len : 0, text);
}

#define HEARS(fd, phrase) ck_assert_ptr_nonnull(strstr(hear(fd), phrase))

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

TEST(a_connection_serves_many_requests_without_delaying_packets)
{
    start(10, TEST_PATIENCE_MS);
    int on = 0;
    getsockopt(address.fd, IPPROTO_TCP, TCP_NODELAY, &on, &(socklen_t){sizeof on});
    ck_assert(on);

    int fd = test_connect(url);
    for (int i = 0; i < 100; i++)
        HEARS(say(fd, ECHO), "\r\n\r\nhi");
    stop();
}

TEST(oversized_and_malformed_requests_are_refused)
{
    start(10, TEST_PATIENCE_MS);
    HEARS(open_with(test_printf("POST / HTTP/1.1\r\nContent-Length: 1000\r\n\r\n%1000s", "")),
          " 200 ");
    HEARS(open_with("POST / HTTP/1.1\r\nContent-Length: 1001\r\n\r\n"), " 413 ");
    HEARS(open_with("not HTTP\r\n\r\n"), " 400 ");
    stop();
}

TEST(past_the_cap_the_longest_idle_connection_gives_way_but_no_busy_one)
{
    start(3, TEST_PATIENCE_MS);
    int busy = open_with(PARK);
    EVENTUALLY(turn() && parked);
    int older = open_with(ECHO);
    HEARS(older, "hi");
    int newer = open_with(ECHO);
    HEARS(newer, "hi");

    HEARS(open_with(ECHO), "hi");
    ck_assert_str_eq(hear(older), "");
    HEARS(say(newer, ECHO), "hi");
    reply(parked, tarn_bytes_of("still here"));
    HEARS(busy, "still here");
    stop();
}

TEST(a_connection_past_the_cap_is_closed_if_all_are_busy)
{
    start(1, TEST_PATIENCE_MS);
    open_with(PARK);
    EVENTUALLY(turn() && parked);
    ck_assert_str_eq(hear(open_with(ECHO)), "");
    reply(parked, tarn_bytes_of(""));
    stop();
}

static void reply_late(void *request)
{
    reply(request, tarn_bytes_of("too late"));
}

TEST(an_expired_request_frees_its_connection_and_still_holds_up_a_drain)
{
    bool drained = false;

    start(10, TEST_PATIENCE_MS);
    int fd = open_with(PARK);
    EVENTUALLY(turn() && parked);
    tarn_httpd_set_deadline(parked, 1, reply_late, parked);
    HEARS(fd, "too late");
    HEARS(say(fd, ECHO), "hi");
    tarn_httpd_drain(http, raise_flag, &drained);
    ck_assert(turn() && !drained);
    reply(parked, tarn_bytes_of("to nobody"));
    ck_assert(drained);
    stop();
}

TEST(the_largest_unfinished_request_makes_room_for_the_others)
{
    static const char HEAD[] = "POST / HTTP/1.1\r\nContent-Length: 1000\r\n\r\n";

    start(10, TEST_PATIENCE_MS);
    int large = open_with(test_printf("%s%900s", HEAD, ""));
    int small = open_with(test_printf("%s%600s", HEAD, ""));
    ck_assert_str_eq(hear(large), "");
    HEARS(say(small, test_printf("%400s", "")), " 200 ");
    stop();
}

TEST(a_trickling_request_is_cut_off_but_a_parked_one_is_not)
{
    start(10, 200);
    int waiting = open_with(PARK);
    EVENTUALLY(turn() && parked);
    int slow = open_with("GET /");
    int sent = 0;
    for (; turn() && write(slow, "a", 1) == 1; sent++)
        tarn_clock_sleep(10);
    ck_assert_int_lt(sent, 1000);

    reply(parked, tarn_bytes_of("at last"));
    HEARS(waiting, "at last");
    stop();
}

TEST_EACH(a_parked_request_learns_that_its_client_has_gone, 2)
{
    bool gone = false;

    start(1, TEST_PATIENCE_MS);
    int fd = open_with(PARK);
    EVENTUALLY(turn() && parked);
    tarn_httpd_watch(parked, raise_flag, &gone);
    ck_assert(turn() && !gone);
    /* The second time with a reset, in place of an orderly close. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){_i, 0}, sizeof(struct linger));
    close(fd);
    EVENTUALLY(turn() && gone);
    reply(parked, tarn_bytes_of("to nobody"));
    EVENTUALLY(turn() && *hear(open_with(ECHO)));
    stop();
}

TEST(draining_ends_when_the_last_reply_is_written)
{
    bool drained = false;

    start(10, TEST_PATIENCE_MS);
    int fd = open_with(PARK);
    EVENTUALLY(turn() && parked);
    tarn_httpd_drain(http, raise_flag, &drained);
    ck_assert(turn() && !drained);
    reply(parked, tarn_bytes_of("done"));
    ck_assert(!drained);
    HEARS(fd, "Connection: close");
    EVENTUALLY(turn() && drained);
    stop();
}

TEST(an_address_that_cannot_be_used_is_named)
{
    tarn_address other;

    start(1, TEST_PATIENCE_MS);
    FAILS(tarn_address_listen(url + strlen("http://"), &other, &err), TARN_EXISTS, "in use");
    FAILS(tarn_address_listen("7470", &other, &err), TARN_INVALID, "not HOST:PORT");
    FAILS(tarn_address_listen("127.0.0.1:65536", &other, &err), TARN_INVALID, "not HOST:PORT");
    stop();
}
