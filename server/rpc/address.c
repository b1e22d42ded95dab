#include "server/rpc/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG 4096

static tarn_status resolve(const char *text, struct addrinfo **out, tarn_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : "";
    char host[NI_MAXHOST];

    if (!colon || colon == text || !*port || port[strspn(port, "0123456789")] ||
        strtoul(port, NULL, 10) > UINT16_MAX)
        return tarn_fail(err, TARN_INVALID, "\"%s\" is not HOST:PORT, as in 127.0.0.1:7470", text);
    int brackets = text[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * brackets, text + brackets);
    int failure = getaddrinfo(host, port, &hints, out);
    if (failure != 0)
        return tarn_fail(err, TARN_INVALID, "cannot listen on %s: %s", text, gai_strerror(failure));
    return TARN_OK;
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} any_address;

tarn_status tarn_address_is_loopback(const char *text, bool *out, tarn_error *err)
{
    struct addrinfo *place = NULL;
    any_address found = {.v6 = {0}};

    TARN_TRY(resolve(text, &place, err));
    memcpy(&found, place->ai_addr, place->ai_addrlen);
    freeaddrinfo(place);
    *out = found.any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&found.v6.sin6_addr)
               : ntohl(found.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return TARN_OK;
}

/* A socket that listens on every address is reached on loopback. */
static bool describe(tarn_address *address)
{
    any_address bound = {.v6 = {0}};
    socklen_t len = sizeof bound;

    if (getsockname(address->fd, &bound.any, &len) != 0)
        return false;
    if (bound.any.sa_family == AF_INET6) {
        if (IN6_IS_ADDR_UNSPECIFIED(&bound.v6.sin6_addr))
            bound.v6.sin6_addr = in6addr_loopback;
        address->port = ntohs(bound.v6.sin6_port);
        return inet_ntop(AF_INET6, &bound.v6.sin6_addr, address->host, sizeof address->host);
    }
    if (bound.v4.sin_addr.s_addr == INADDR_ANY)
        bound.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address->port = ntohs(bound.v4.sin_port);
    return inet_ntop(AF_INET, &bound.v4.sin_addr, address->host, sizeof address->host);
}

/* Accepted sockets inherit TCP_NODELAY, which evhttp never sets. */
static bool bind_and_listen(int fd, const struct addrinfo *place)
{
    const int on = 1;

    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
           bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0;
}

tarn_status tarn_address_listen(const char *text, tarn_address *out, tarn_error *err)
{
    struct addrinfo *place = NULL;

    TARN_TRY(resolve(text, &place, err));
    tarn_address address = {
        .fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    bool listening = address.fd >= 0 && bind_and_listen(address.fd, place) && describe(&address);
    int number = errno;

    freeaddrinfo(place);
    if (listening) {
        *out = address;
        return TARN_OK;
    }
    if (address.fd >= 0)
        close(address.fd);
    if (number == EADDRINUSE)
        return tarn_fail(err, TARN_EXISTS,
                         "%s is in use; choose another with --listen (port 0 picks a free one)",
                         text);
    return tarn_fail_errno(err, TARN_IO, number, "cannot listen on %s", text);
}
