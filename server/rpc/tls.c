#include "server/rpc/tls.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* For TLS 1.2: forward secrecy and authenticated encryption, as 1.3 always has. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

typedef struct {
    int64_t inode;
    int64_t size;
    struct timespec changed;
} file_stamp;

struct tarn_tls {
    const char *chain_path;
    const char *key_path;
    file_stamp chain_stamp;
    file_stamp key_stamp;
    SSL_CTX *context;
};

static file_stamp stamp_of(const char *path)
{
    struct stat info;

    if (stat(path, &info) != 0)
        return (file_stamp){0};
    return (file_stamp){(int64_t)info.st_ino, info.st_size, info.st_ctim};
}

static bool differs(const char *path, file_stamp old)
{
    file_stamp now = stamp_of(path);

    return memcmp(&now, &old, sizeof now) != 0;
}

/* The earliest of OpenSSL's errors is the cause. */
static tarn_status fail_reading(const char *what, const char *path, tarn_error *err)
{
    unsigned long code = ERR_get_error();
    const char *reason = ERR_reason_error_string(code);

    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code))
        return tarn_fail_errno(err, TARN_IO, ERR_GET_REASON(code), "cannot read %s", path);
    return tarn_fail(err, TARN_INVALID, "%s is not %s (%s)", path, what,
                     reason ? reason : "unreadable");
}

static tarn_status load(const tarn_tls *tls, SSL_CTX *context, tarn_error *err)
{
    ERR_clear_error();
    /* With none, OpenSSL would ask for a passphrase at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_PrivateKey_file(context, tls->key_path, SSL_FILETYPE_PEM) != 1)
        return fail_reading("a PEM private key with no passphrase", tls->key_path, err);
    if (SSL_CTX_use_certificate_chain_file(context, tls->chain_path) != 1)
        return fail_reading("a usable PEM certificate", tls->chain_path, err);
    if (SSL_CTX_check_private_key(context) != 1)
        return tarn_fail(err, TARN_INVALID, "%s is not the key of the certificate %s",
                         tls->key_path, tls->chain_path);
    if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) <= 0)
        return tarn_fail(err, TARN_INVALID, "the certificate %s has expired", tls->chain_path);
    return TARN_OK;
}

/* Connections are long, so sessions are not resumed, and nothing outlives a certificate. */
static SSL_CTX *new_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) ||
        !SSL_CTX_set_cipher_list(context, CIPHERS) || !SSL_CTX_set_num_tickets(context, 0)) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return context;
}

tarn_status tarn_tls_reload(tarn_tls *tls, tarn_error *err)
{
    SSL_CTX *context = new_context();

    tls->chain_stamp = stamp_of(tls->chain_path);
    tls->key_stamp = stamp_of(tls->key_path);
    tarn_status status = context ? load(tls, context, err) : tarn_fail_no_memory(err);
    SSL_CTX_free(status == TARN_OK ? tls->context : context);
    if (status == TARN_OK)
        tls->context = context;
    return status;
}

tarn_status tarn_tls_open(const char *chain_path, const char *key_path, tarn_tls **out,
                          tarn_error *err)
{
    tarn_tls *tls = malloc(sizeof *tls);

    if (!tls)
        return tarn_fail_no_memory(err);
    *tls = (tarn_tls){.chain_path = chain_path, .key_path = key_path};
    tarn_status status = tarn_tls_reload(tls, err);
    if (status == TARN_OK)
        *out = tls;
    else
        free(tls);
    return status;
}

void tarn_tls_close(tarn_tls *tls)
{
    if (tls)
        SSL_CTX_free(tls->context);
    free(tls);
}

bool tarn_tls_has_changed(const tarn_tls *tls)
{
    return differs(tls->chain_path, tls->chain_stamp) || differs(tls->key_path, tls->key_stamp);
}

void tarn_tls_write_certificate(const tarn_tls *tls, tarn_builder *out)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *text = NULL;

    if (memory && PEM_write_bio_X509(memory, SSL_CTX_get0_certificate(tls->context))) {
        long len = BIO_get_mem_data(memory, &text);
        tarn_builder_append(out, text, (size_t)len);
    } else {
        out->failed = true;
    }
    BIO_free(memory);
}

int64_t tarn_tls_expiry(const tarn_tls *tls)
{
    const ASN1_TIME *end = X509_get0_notAfter(SSL_CTX_get0_certificate(tls->context));
    struct tm fields;

    return ASN1_TIME_to_tm(end, &fields) ? timegm(&fields) : 0;
}

bool tarn_tls_covers(const tarn_tls *tls, const char *host)
{
    X509 *certificate = SSL_CTX_get0_certificate(tls->context);

    return X509_check_ip_asc(certificate, host, 0) == 1 ||
           X509_check_host(certificate, host, 0, 0, NULL) == 1;
}

bool tarn_tls_find_name(const tarn_tls *tls, char *name, size_t size)
{
    GENERAL_NAMES *names =
        X509_get_ext_d2i(SSL_CTX_get0_certificate(tls->context), NID_subject_alt_name, NULL, NULL);
    bool found = false;

    for (int i = 0; !found && i < sk_GENERAL_NAME_num(names); i++) {
        const GENERAL_NAME *each = sk_GENERAL_NAME_value(names, i);
        if (each->type != GEN_DNS)
            continue;
        snprintf(name, size, "%.*s", each->d.dNSName->length, each->d.dNSName->data);
        found = !strchr(name, '*');
    }
    GENERAL_NAMES_free(names);
    return found;
}

struct bufferevent *tarn_tls_new_stream(const tarn_tls *tls, struct event_base *loop)
{
    SSL *session = SSL_new(tls->context);

    /* It takes the session, even if it fails. */
    return session ? bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_ACCEPTING,
                                                    BEV_OPT_CLOSE_ON_FREE)
                   : NULL;
}

bool tarn_tls_heard_plain_http(struct bufferevent *stream)
{
    for (unsigned long code; (code = bufferevent_get_openssl_error(stream)) != 0;) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_GET_REASON(code) == SSL_R_HTTP_REQUEST)
            return true;
    }
    return false;
}
