#include "server/rpc/httpd.h"

#include "common/base/clock.h"
#include "server/log/log.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

/* Descriptors that the rest of the daemon may hold, below or among those of connections. */
#define OTHER_DESCRIPTORS 256
#define SWEEPS_PER_TIMEOUT 10
#define WARNING_INTERVAL_MS 10000
/* Up to this size, copying a body beside its headers is cheaper than referring to it. */
#define COPIED_BODY_BYTES 512

typedef struct http_client {
    tarn_httpd *http;
    struct bufferevent *stream;
    int fd;
    struct evbuffer_cb_entry *meter;
    size_t arriving_bytes; /* of the request that has not yet reached the handler */
    int64_t arriving_since_ms;
    bool cut_off;
    bool writing;
    SLIST_ENTRY(http_client) next_new;
} http_client;

struct tarn_httpd_request {
    tarn_httpd *http;
    struct evhttp_request *raw;
    tarn_bytes body;
    struct event *hangup;
    void (*gone)(void *context);
    void *gone_context;
};

struct tarn_httpd {
    struct event_base *loop;
    struct evhttp *server;
    struct evhttp_bound_socket *listener; /* NULL once draining */
    tarn_httpd_limits limits;
    tarn_httpd_handler handler;
    void *context;

    SLIST_HEAD(, http_client) new_clients;
    struct event *adoption;
    struct event *sweep;
    http_client **clients; /* by descriptor */
    size_t client_slots;
    size_t client_count;
    size_t arriving_bytes;
    int64_t quiet_until_ms;

    size_t unfinished; /* requests not answered, and replies not written */
    void (*drained)(void *context);
    void *drained_context;

    time_t date_seconds;
    char date[40];
};

static void on_library_message(int severity, const char *message)
{
    if (severity >= EVENT_LOG_WARN)
        tarn_log(TARN_LOG_WARNING, "libevent: %s", message);
}

/* evhttp changes what it waits for several times a call; a change list makes fewer system calls. */
tarn_status tarn_httpd_new_loop(struct event_base **out, tarn_error *err)
{
    struct event_config *config = event_config_new();

    if (!config)
        return tarn_fail_no_memory(err);
    event_set_log_callback(on_library_message);
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
    *out = event_base_new_with_config(config);
    event_config_free(config);
    return *out ? TARN_OK : tarn_fail(err, TARN_IO, "cannot create an event loop");
}

static void warn_of_overload(tarn_httpd *http, const char *what)
{
    int64_t now_ms = tarn_clock_steady_ms();

    if (now_ms < http->quiet_until_ms)
        return;
    http->quiet_until_ms = now_ms + WARNING_INTERVAL_MS;
    tarn_log(TARN_LOG_WARNING, "closing connections: %s", what);
}

static void finish_one(tarn_httpd *http)
{
    if (--http->unfinished == 0 && http->drained)
        http->drained(http->drained_context);
}

static void stop_counting(http_client *client)
{
    client->http->arriving_bytes -= client->arriving_bytes;
    client->arriving_bytes = 0;
}

/* evhttp frees the connection when it is told of the end, from the loop. */
static void cut_off(http_client *client)
{
    stop_counting(client);
    client->cut_off = true;
    bufferevent_trigger_event(client->stream, BEV_EVENT_READING | BEV_EVENT_EOF,
                              BEV_TRIG_DEFER_CALLBACKS);
}

static http_client *largest_sender(const tarn_httpd *http, http_client *largest)
{
    for (size_t fd = 0; fd < http->client_slots; fd++) {
        if (http->clients[fd] && http->clients[fd]->arriving_bytes > largest->arriving_bytes)
            largest = http->clients[fd];
    }
    return largest;
}

/* evhttp buffers a whole request before anyone can look at its token. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    (void)input;
    http_client *client = context;
    tarn_httpd *http = client->http;

    if (change->n_added == 0 || client->cut_off)
        return;
    if (client->arriving_bytes == 0)
        client->arriving_since_ms = tarn_clock_steady_ms();
    client->arriving_bytes += change->n_added;
    http->arriving_bytes += change->n_added;
    if (http->arriving_bytes > http->limits.max_arriving_bytes) {
        warn_of_overload(http, "too many large requests are arriving at once");
        cut_off(largest_sender(http, client));
    }
}

/* evhttp's own timeout starts again with every byte. */
static void on_sweep(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    (void)what;
    tarn_httpd *http = context;
    int64_t overdue_ms = tarn_clock_steady_ms() - http->limits.timeout_ms;

    for (size_t fd = 0; http->arriving_bytes > 0 && fd < http->client_slots; fd++) {
        http_client *client = http->clients[fd];
        if (client && client->arriving_bytes > 0 && client->arriving_since_ms < overdue_ms)
            cut_off(client);
    }
}

static void on_written(struct evhttp_request *raw, void *context)
{
    (void)raw;
    http_client *client = context;

    client->writing = false;
    finish_one(client->http);
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    http_client *client = context;
    tarn_httpd *http = client->http;

    evbuffer_remove_cb_entry(bufferevent_get_input(client->stream), client->meter);
    stop_counting(client);
    http->clients[client->fd] = NULL;
    http->client_count--;
    if (client->writing)
        finish_one(http);
    free(client);
}

static bool adopt(tarn_httpd *http, http_client *client, struct evhttp_connection *connection)
{
    client->fd = bufferevent_getfd(client->stream);
    if (http->client_count >= http->limits.max_connections ||
        (size_t)client->fd >= http->client_slots) {
        warn_of_overload(http, "too many are open");
        return false;
    }
    client->meter = evbuffer_add_cb(bufferevent_get_input(client->stream), on_input, client);
    if (!client->meter)
        return false;
    bufferevent_set_max_single_write(client->stream, TARN_MIB);
    evhttp_connection_set_closecb(connection, on_closed, client);
    http->clients[client->fd] = client;
    http->client_count++;
    return true;
}

/*
 * libevent 2.1 has no callback for a new connection. It does ask for the connection's bufferevent,
 * and then makes the connection that bufferevent's argument, before anything is read.
 */
static void on_adoption(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    (void)what;
    tarn_httpd *http = context;

    while (!SLIST_EMPTY(&http->new_clients)) {
        http_client *client = SLIST_FIRST(&http->new_clients);
        struct bufferevent *stream = client->stream;
        void *connection = NULL;

        SLIST_REMOVE_HEAD(&http->new_clients, next_new);
        bufferevent_getcb(stream, NULL, NULL, NULL, &connection);
        if (!connection || !adopt(http, client, connection)) {
            free(client);
            if (connection)
                evhttp_connection_free(connection);
        }
        bufferevent_decref(stream);
    }
}

static struct bufferevent *on_accepted(struct event_base *loop, void *context)
{
    tarn_httpd *http = context;
    http_client *client = calloc(1, sizeof *client);

    if (!client || !(client->stream = bufferevent_socket_new(loop, -1, 0))) {
        free(client);
        return NULL;
    }
    client->http = http;
    bufferevent_incref(client->stream);
    SLIST_INSERT_HEAD(&http->new_clients, client, next_new);
    event_active(http->adoption, EV_TIMEOUT, 0);
    return client->stream;
}

/* NULL if the connection has closed, or evhttp made its own bufferevent when we could not. */
static http_client *client_of(const tarn_httpd *http, struct evhttp_request *raw)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(raw);
    int fd = connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;

    return (size_t)fd < http->client_slots ? http->clients[fd] : NULL;
}

static void on_request(struct evhttp_request *raw, void *context)
{
    tarn_httpd *http = context;
    http_client *client = client_of(http, raw);
    struct evbuffer *input = evhttp_request_get_input_buffer(raw);
    tarn_bytes body = {evbuffer_pullup(input, -1), evbuffer_get_length(input)};
    bool usable = client && !client->cut_off && (body.data || body.len == 0);
    tarn_httpd_request *request = usable ? malloc(sizeof *request) : NULL;

    if (!request) {
        evhttp_send_error(raw, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    stop_counting(client);
    *request = (tarn_httpd_request){.http = http, .raw = raw, .body = body};
    http->unfinished++;
    http->handler(request, http->context);
}

static bool configure(tarn_httpd *http)
{
    const struct timeval timeout = tarn_clock_interval(http->limits.timeout_ms);
    const struct timeval period = tarn_clock_interval(http->limits.timeout_ms / SWEEPS_PER_TIMEOUT);

    http->client_slots = http->limits.max_connections + OTHER_DESCRIPTORS;
    http->clients = calloc(http->client_slots, sizeof(http_client *));
    http->server = evhttp_new(http->loop);
    http->adoption = evtimer_new(http->loop, on_adoption, http);
    http->sweep = event_new(http->loop, -1, EV_PERSIST, on_sweep, http);
    if (!http->clients || !http->server || !http->adoption || !http->sweep)
        return false;
    evhttp_set_max_headers_size(http->server, TARN_HTTPD_MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http->server, (ev_ssize_t)http->limits.max_body_bytes);
    evhttp_set_timeout_tv(http->server, &timeout);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST |
                                                 EVHTTP_REQ_DELETE);
    evhttp_set_bevcb(http->server, on_accepted, http);
    evhttp_set_gencb(http->server, on_request, http);
    return event_add(http->sweep, &period) == 0;
}

tarn_status tarn_httpd_new(struct event_base *loop, int fd, const tarn_httpd_limits *limits,
                           tarn_httpd_handler handler, void *context, tarn_httpd **out,
                           tarn_error *err)
{
    struct evconnlistener *listener =
        evconnlistener_new(loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    tarn_httpd *http = listener ? malloc(sizeof *http) : NULL;

    if (http) {
        *http =
            (tarn_httpd){.loop = loop, .limits = *limits, .handler = handler, .context = context};
        if (configure(http) && (http->listener = evhttp_bind_listener(http->server, listener))) {
            *out = http;
            return TARN_OK;
        }
    }
    if (listener)
        evconnlistener_free(listener);
    else
        close(fd);
    tarn_httpd_free(http);
    return tarn_fail_no_memory(err);
}

void tarn_httpd_drain(tarn_httpd *http, void (*drained)(void *context), void *context)
{
    if (http->listener)
        evhttp_del_accept_socket(http->server, http->listener);
    http->listener = NULL;
    http->drained = drained;
    http->drained_context = context;
    if (http->unfinished == 0)
        drained(context);
}

bool tarn_httpd_is_draining(const tarn_httpd *http)
{
    return !http->listener;
}

void tarn_httpd_free(tarn_httpd *http)
{
    if (!http)
        return;
    http->drained = NULL;
    on_adoption(-1, 0, http);
    if (http->server)
        evhttp_free(http->server);
    if (http->adoption)
        event_free(http->adoption);
    if (http->sweep)
        event_free(http->sweep);
    free(http->clients);
    free(http);
}

const char *tarn_httpd_verb(const tarn_httpd_request *request)
{
    switch (evhttp_request_get_command(request->raw)) {
    case EVHTTP_REQ_GET:
        return "GET";
    case EVHTTP_REQ_HEAD:
        return "HEAD";
    case EVHTTP_REQ_POST:
        return "POST";
    default:
        return "DELETE";
    }
}

const char *tarn_httpd_path(const tarn_httpd_request *request)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request->raw));
    return path ? path : "";
}

const char *tarn_httpd_query(const tarn_httpd_request *request)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request->raw));
    return query ? query : "";
}

const char *tarn_httpd_header(const tarn_httpd_request *request, const char *name)
{
    const char *value = evhttp_find_header(evhttp_request_get_input_headers(request->raw), name);
    return value ? value : "";
}

tarn_bytes tarn_httpd_body(const tarn_httpd_request *request)
{
    return request->body;
}

static void on_hangup(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    tarn_httpd_request *request = context;
    char next = 0;

    /* A client that sends ahead is still there, and is watched no longer. */
    ssize_t len = recv(fd, &next, 1, MSG_PEEK);
    if (len == 0 || (len < 0 && errno != EAGAIN))
        request->gone(request->gone_context);
}

/*
 * evhttp does not read while a request waits for its reply, so it would not notice. EV_CLOSED will
 * not do: libevent 2.1 never reports a reset as that, and spins.
 */
void tarn_httpd_watch(tarn_httpd_request *request, void (*gone)(void *context), void *context)
{
    const http_client *client = gone ? client_of(request->http, request->raw) : NULL;

    if (request->hangup)
        event_free(request->hangup);
    request->hangup =
        client ? event_new(request->http->loop, client->fd, EV_READ, on_hangup, request) : NULL;
    request->gone = gone;
    request->gone_context = context;
    if (request->hangup)
        event_add(request->hangup, NULL);
}

void tarn_httpd_add_header(tarn_httpd_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request->raw), name, value);
}

/* Left to itself, evhttp formats the date for every reply. */
static const char *current_date(tarn_httpd *http)
{
    time_t now = time(NULL);
    struct tm fields;

    if (now != http->date_seconds)
        evutil_date_rfc1123(http->date, sizeof http->date, gmtime_r(&now, &fields));
    http->date_seconds = now;
    return http->date;
}

static void free_body(const void *data, size_t len, void *context)
{
    (void)len;
    (void)context;
    free((void *)data);
}

static bool move_body(tarn_builder *body, struct evbuffer *output)
{
    if (body->failed)
        return false;
    if (body->len <= COPIED_BODY_BYTES)
        return body->len == 0 || evbuffer_add(output, body->data, body->len) == 0;
    if (evbuffer_add_reference(output, body->data, body->len, free_body, NULL) != 0)
        return false;
    *body = (tarn_builder){0};
    return true;
}

void tarn_httpd_reply(tarn_httpd_request *request, int status, const char *content_type,
                      tarn_builder *body)
{
    tarn_httpd *http = request->http;
    http_client *client = client_of(http, request->raw);

    tarn_httpd_watch(request, NULL, NULL);
    tarn_httpd_add_header(request, "Content-Type", content_type);
    tarn_httpd_add_header(request, "Date", current_date(http));
    if (tarn_httpd_is_draining(http))
        tarn_httpd_add_header(request, "Connection", "close");
    /* evhttp would send it, and the client would take it for the next reply. */
    if (evhttp_request_get_command(request->raw) == EVHTTP_REQ_HEAD)
        body->len = 0;
    if (!move_body(body, evhttp_request_get_output_buffer(request->raw)))
        status = HTTP_SERVUNAVAIL;
    tarn_builder_free(body);
    if (client) {
        client->writing = true;
        evhttp_request_set_on_complete_cb(request->raw, on_written, client);
    }
    evhttp_send_reply(request->raw, status, NULL, NULL);
    free(request);
    if (!client)
        finish_one(http);
}
