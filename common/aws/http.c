#include "common/aws/http.h"

#include "common/aws/reply.h"
#include "common/base/arithmetic.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CONNECT_TIMEOUT_SECONDS 10L
#define STALL_TIMEOUT_SECONDS 30L
#define SOCKET_BUFFER_BYTES (256L << 10)

/* The multi handle keeps the socket, and lets a wait end in time to poll the interrupt. */
typedef struct connection {
    CURL *easy;
    CURLM *multi;
    char problem[CURL_ERROR_SIZE];
    struct connection *next;
} connection;

struct tarn_http {
    const char *ca_bundle;
    pthread_mutex_t lock;
    connection *idle;
};

typedef struct {
    CURL *easy;
    const tarn_http_request *request;
    tarn_http_response *response;
} transfer;

tarn_status tarn_http_new(const char *ca_bundle, tarn_http **out, tarn_error *err)
{
    tarn_http *http = calloc(1, sizeof *http);

    if (!http)
        return tarn_fail_no_memory(err);
    http->ca_bundle = ca_bundle;
    pthread_mutex_init(&http->lock, NULL);
    *out = http;
    return TARN_OK;
}

static void free_connection(connection *link)
{
    curl_easy_cleanup(link->easy);
    curl_multi_cleanup(link->multi);
    free(link);
}

void tarn_http_free(tarn_http *http)
{
    if (!http)
        return;
    while (http->idle) {
        connection *link = http->idle;
        http->idle = link->next;
        free_connection(link);
    }
    pthread_mutex_destroy(&http->lock);
    free(http);
}

static connection *take_connection(tarn_http *http)
{
    pthread_mutex_lock(&http->lock);
    connection *link = http->idle;
    if (link)
        http->idle = link->next;
    pthread_mutex_unlock(&http->lock);
    if (link || !(link = calloc(1, sizeof *link)))
        return link;

    link->easy = curl_easy_init();
    link->multi = curl_multi_init();
    if (link->easy && link->multi)
        return link;
    free_connection(link);
    return NULL;
}

static void return_connection(tarn_http *http, connection *link)
{
    curl_easy_reset(link->easy);
    pthread_mutex_lock(&http->lock);
    link->next = http->idle;
    http->idle = link;
    pthread_mutex_unlock(&http->lock);
}

/* Taking fewer bytes than were offered ends the transfer. */
static size_t receive(char *data, size_t unit, size_t len, void *context)
{
    const transfer *call = context;
    tarn_http_response *response = call->response;

    (void)unit;
    if (response->status == 0)
        curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &response->status);
    if (call->request->dst && response->status / 100 == 2) {
        len = TARN_MIN(len, call->request->dst_len - response->received);
        memcpy(call->request->dst + response->received, data, len);
        response->received += len;
        return len;
    }
    if (response->body.len + len > TARN_S3_MAX_REPLY_BYTES)
        return 0;
    tarn_builder_append(&response->body, data, len);
    return response->body.failed ? 0 : len;
}

/* An empty Expect saves the round trip that libcurl would spend on asking before it uploads. */
static struct curl_slist *list_headers(const tarn_sigv4_fields *headers)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    tarn_builder line = {0};

    for (size_t i = 0; list && i < headers->count; i++) {
        line.len = 0;
        tarn_builder_printf(&line, "%s: %s", headers->items[i].name, headers->items[i].value);
        if (!curl_slist_append(list, tarn_builder_string(&line)) || line.failed) {
            curl_slist_free_all(list);
            list = NULL;
        }
    }
    tarn_builder_free(&line);
    return list;
}

static int close_on_exec(void *context, curl_socket_t socket, curlsocktype purpose)
{
    (void)context;
    (void)purpose;
    return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static bool configure(const tarn_http *http, connection *link, transfer *call,
                      struct curl_slist *headers)
{
    const tarn_http_request *request = call->request;
    CURL *easy = link->easy;

    link->problem[0] = '\0';
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, link->problem);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    /* Each connection has its own bandwidth, so there is nothing to gain from sharing one. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, SOCKET_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, SOCKET_BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    if (strcmp(request->method, "HEAD") == 0)
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS,
                         request->body.len > 0 ? (const char *)request->body.data : "");
    }
    if (http->ca_bundle && (curl_easy_setopt(easy, CURLOPT_CAINFO, http->ca_bundle) != CURLE_OK ||
                            curl_easy_setopt(easy, CURLOPT_CAPATH, NULL) != CURLE_OK))
        return false;
    return curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_USERAGENT, "tarn") == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_URL, request->url) == CURLE_OK;
}

static CURLcode perform(connection *link, const tarn_interrupt *interrupt)
{
    CURLcode result = CURLE_OUT_OF_MEMORY;
    CURLMcode progress = curl_multi_add_handle(link->multi, link->easy);
    int count = 0;

    while (progress == CURLM_OK && curl_multi_perform(link->multi, &count) == CURLM_OK) {
        const CURLMsg *message = curl_multi_info_read(link->multi, &count);
        if (message || tarn_interrupt_check(interrupt, NULL) != TARN_OK) {
            result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
            break;
        }
        progress = curl_multi_poll(link->multi, NULL, 0, TARN_INTERRUPT_POLL_MS, NULL);
    }
    curl_multi_remove_handle(link->multi, link->easy);
    return result;
}

static void copy_header(CURL *easy, const char *name, char out[TARN_HTTP_HEADER_BYTES])
{
    struct curl_header *header = NULL;

    if (curl_easy_header(easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK &&
        strlen(header->value) < TARN_HTTP_HEADER_BYTES)
        snprintf(out, TARN_HTTP_HEADER_BYTES, "%s", header->value);
}

static void read_head(CURL *easy, tarn_http_response *response)
{
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &response->status);
    if (response->status == 0)
        return;
    copy_header(easy, "content-length", response->content_length);
    copy_header(easy, "content-range", response->content_range);
    copy_header(easy, "date", response->date);
    copy_header(easy, "etag", response->etag);
    copy_header(easy, "x-amz-bucket-region", response->region);
    copy_header(easy, "server", response->server);
    copy_header(easy, TARN_HTTP_UPLOADER_HEADER, response->uploader);
}

static tarn_status explain(const connection *link, CURLcode result, tarn_error *err)
{
    const char *problem = link->problem[0] ? link->problem : curl_easy_strerror(result);

    switch (result) {
    case CURLE_OK:
        return TARN_OK;
    case CURLE_ABORTED_BY_CALLBACK:
        return tarn_fail(err, TARN_CANCELLED, "interrupted");
    case CURLE_OUT_OF_MEMORY:
        return tarn_fail_no_memory(err);
    case CURLE_WRITE_ERROR:
        return tarn_fail(err, TARN_IO, "the server sent more than was asked for");
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return tarn_fail(err, TARN_IO, "%s (AWS_CA_BUNDLE names the certificates to trust)",
                         problem);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
        return tarn_fail(err, TARN_IO, "%s", problem);
    default:
        return tarn_fail(err, TARN_UNAVAILABLE, "%s", problem);
    }
}

tarn_status tarn_http_send(tarn_http *http, const tarn_http_request *request,
                           tarn_http_response *response, tarn_error *err)
{
    tarn_builder_free(&response->body);
    *response = (tarn_http_response){0};
    TARN_TRY(tarn_interrupt_check(request->interrupt, err));

    connection *link = take_connection(http);
    if (!link)
        return tarn_fail_no_memory(err);
    transfer call = {link->easy, request, response};
    struct curl_slist *headers = list_headers(request->headers);
    CURLcode result = headers && configure(http, link, &call, headers)
                          ? perform(link, request->interrupt)
                          : CURLE_OUT_OF_MEMORY;
    read_head(link->easy, response);
    tarn_status status = explain(link, result, err);
    return_connection(http, link);
    curl_slist_free_all(headers);
    return status;
}
