/* The socket that the daemon listens on. */
#ifndef TARN_RPC_ADDRESS_H
#define TARN_RPC_ADDRESS_H

#include "common/base/error.h"

#include <netinet/in.h>
#include <stdbool.h>

typedef struct {
    int fd;
    char host[INET6_ADDRSTRLEN]; /* at which a client on this machine reaches it */
    int port;
} tarn_address;

/* `text` is HOST:PORT, with an IPv6 address in brackets. Port 0 picks a free port. */
TARN_CHECKED tarn_status tarn_address_listen(const char *text, tarn_address *out, tarn_error *err);
/* Whether only this machine could reach a socket that listened there. */
TARN_CHECKED tarn_status tarn_address_is_loopback(const char *text, bool *out, tarn_error *err);

#endif
