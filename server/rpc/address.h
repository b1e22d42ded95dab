/* The socket that the daemon listens on. */
#ifndef TARN_RPC_ADDRESS_H
#define TARN_RPC_ADDRESS_H

#include "common/base/error.h"

#include <stdbool.h>

typedef struct {
    int fd;
    bool loopback;
    char url[128]; /* how a client on this machine reaches it */
} tarn_address;

/* `text` is HOST:PORT, with an IPv6 address in brackets. Port 0 picks a free port. */
TARN_CHECKED tarn_status tarn_address_listen(const char *text, tarn_address *out, tarn_error *err);

#endif
