/* The daemon's certificate and key, which can change while it runs. TLS 1.2 or later. */
#ifndef TARN_RPC_TLS_H
#define TARN_RPC_TLS_H

#include "common/base/bytes.h"

struct bufferevent;
struct event_base;

typedef struct tarn_tls tarn_tls;

/* Both files are PEM: the chain, its own certificate first, and the key. The paths are borrowed. */
TARN_CHECKED tarn_status tarn_tls_open(const char *chain_path, const char *key_path, tarn_tls **out,
                                       tarn_error *err);
void tarn_tls_close(tarn_tls *tls);

/* Whether either file is other than it was at the last try to read them. */
bool tarn_tls_has_changed(const tarn_tls *tls);
/* Open connections keep the old pair, and after a failure so do new ones. */
TARN_CHECKED tarn_status tarn_tls_reload(tarn_tls *tls, tarn_error *err);

/* Appends the certificate in use as PEM. */
void tarn_tls_write_certificate(const tarn_tls *tls, tarn_builder *out);
/* In seconds since 1970. */
int64_t tarn_tls_expiry(const tarn_tls *tls);
/* Whether the certificate is for this host name or IP address. */
bool tarn_tls_covers(const tarn_tls *tls, const char *host);
/* Its first host name with no wildcard. */
bool tarn_tls_find_name(const tarn_tls *tls, char *name, size_t size);

/* The server's end of a connection, to be given its socket, which it closes. NULL on failure. */
struct bufferevent *tarn_tls_new_stream(const tarn_tls *tls, struct event_base *loop);
/* Whether the stream failed because its client spoke plain HTTP. */
bool tarn_tls_heard_plain_http(struct bufferevent *stream);

#endif
