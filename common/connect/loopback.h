#ifndef TARN_CONNECT_LOOPBACK_H
#define TARN_CONNECT_LOOPBACK_H

#include "common/base/ascii.h"

#include <arpa/inet.h>

/* `host` is as a URL spells it. No name is looked up. */
static inline bool tarn_host_is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return tarn_ascii_compare_caseless(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

#endif
