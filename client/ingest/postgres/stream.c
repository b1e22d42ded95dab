#include "client/ingest/postgres/stream.h"

#include "client/ingest/postgres/connection.h"
#include "common/base/arithmetic.h"
#include "common/base/clock.h"

#include <endian.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPORT_MS 500
#define GATHER_US 10000
#define GATHER_WINDOW_BYTES 32768

struct mirror_stream {
    pthread_mutex_t lock; /* over the connection, and the fields down to the thread */
    pthread_cond_t closing;
    PGconn *pg;
    bool is_closing;
    uint64_t received;
    int companion_socket;
    int64_t report_ms;
    const _Atomic uint64_t *durable;
    pthread_t reporter;
    bool has_reporter;

    bool is_paced;
    int64_t sent_us;          /* of the last message */
    int64_t least_transit_us; /* which takes in any difference between the clocks */

    char *frame;
    pgoutput_message message;
    pgoutput_decoder decoder;
};

/* A failure is left for the next read to find. */
static void report(mirror_stream *stream)
{
    uint64_t flushed = *stream->durable;
    uint64_t fields[] = {htobe64(stream->received), htobe64(flushed), htobe64(flushed),
                         htobe64((uint64_t)(tarn_clock_wall_us() - PGOUTPUT_EPOCH_US))};
    char message[1 + sizeof fields + 1] = {'r'};

    memcpy(message + 1, fields, sizeof fields);
    if (PQputCopyData(stream->pg, message, sizeof message) == 1)
        PQflush(stream->pg);
}

/*
 * A source that is shutting down ends its ordinary sessions, then waits until each stream has had
 * all of its WAL confirmed. It must not wait for a lake that is slow or down.
 */
static void cut_if_abandoned(mirror_stream *stream)
{
    if (poll(&(struct pollfd){.fd = stream->companion_socket, .events = POLLRDHUP}, 1, 0) > 0)
        shutdown(PQsocket(stream->pg), SHUT_RDWR);
}

static void *keep_reporting(void *context)
{
    mirror_stream *stream = context;

    pthread_mutex_lock(&stream->lock);
    while (!stream->is_closing) {
        int64_t due_ms = tarn_clock_steady_ms() + stream->report_ms;
        struct timespec due = {.tv_sec = due_ms / 1000, .tv_nsec = due_ms % 1000 * 1000000};
        pthread_cond_clockwait(&stream->closing, &stream->lock, CLOCK_MONOTONIC, &due);
        report(stream);
        cut_if_abandoned(stream);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

/*
 * The source sends each row by itself. Over loopback it also pays for delivering that packet, which
 * is nearly half of its work. Behind a small window that stays full, rows join up into large ones.
 */
static bool narrow_loopback_window(int socket)
{
    struct sockaddr_in6 ours = {0}, theirs = {0};
    socklen_t len = sizeof ours, their_len = sizeof theirs;

    if (getsockname(socket, (struct sockaddr *)&ours, &len) != 0 || ours.sin6_family == AF_UNIX ||
        getpeername(socket, (struct sockaddr *)&theirs, &their_len) != 0)
        return false;
    ours.sin6_port = theirs.sin6_port; /* where IPv4 has it too */
    return memcmp(&ours, &theirs, sizeof ours) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){GATHER_WINDOW_BYTES}, sizeof(int)) == 0;
}

/* Keeps that window full by staying a fixed time behind the source, which costs no throughput. */
static void let_messages_gather(mirror_stream *stream)
{
    int64_t transit_us = tarn_clock_wall_us() - stream->sent_us;

    stream->least_transit_us = TARN_MIN(stream->least_transit_us, transit_us);
    int64_t behind_us = transit_us - stream->least_transit_us;
    if (behind_us < GATHER_US)
        usleep((useconds_t)(GATHER_US - behind_us));
}

static tarn_status start(mirror_stream *stream, const mirror_stream_options *options,
                         tarn_error *err)
{
    PGresult *result;

    TARN_TRY(mirror_connect(options->url, MIRROR_FOR_REPLICATION, &stream->pg, err));
    TARN_TRY(mirror_run(stream->pg, &result, err,
                        "SELECT setting FROM pg_settings WHERE name = 'wal_sender_timeout'"));
    int64_t timeout_ms = mirror_integer(result, 0, 0);
    PQclear(result);
    stream->report_ms = timeout_ms > 0 ? TARN_MIN(timeout_ms / 4 + 1, REPORT_MS) : REPORT_MS;

    TARN_TRY(mirror_run(
        stream->pg, NULL, err,
        "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s')",
        options->slot, pgoutput_position_format(options->start).text, options->publications));
    stream->is_paced = narrow_loopback_window(PQsocket(stream->pg));
    stream->least_transit_us = INT64_MAX;

    int failure = pthread_create(&stream->reporter, NULL, keep_reporting, stream);
    if (failure)
        return tarn_fail_errno(err, TARN_NO_MEMORY, failure, "cannot start a thread");
    stream->has_reporter = true;
    return TARN_OK;
}

tarn_status mirror_stream_open(const mirror_stream_options *options, mirror_stream **out,
                               tarn_error *err)
{
    mirror_stream *stream = calloc(1, sizeof *stream);

    if (!stream)
        return tarn_fail_no_memory(err);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->closing, NULL);
    stream->durable = options->durable;
    stream->companion_socket = options->companion_socket;

    tarn_status status = start(stream, options, err);
    if (status == TARN_OK)
        *out = stream;
    else
        mirror_stream_close(stream);
    return status;
}

void mirror_stream_close(mirror_stream *stream)
{
    if (!stream)
        return;
    if (stream->has_reporter) {
        pthread_mutex_lock(&stream->lock);
        stream->is_closing = true;
        pthread_cond_signal(&stream->closing);
        pthread_mutex_unlock(&stream->lock);
        pthread_join(stream->reporter, NULL);
        report(stream);
    }
    PQfreemem(stream->frame);
    PQfinish(stream->pg);
    pthread_cond_destroy(&stream->closing);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

static tarn_status take_message(mirror_stream *stream, const pgoutput_message **out,
                                tarn_error *err)
{
    pgoutput_message *message = &stream->message;

    PQfreemem(stream->frame);
    int len = PQgetCopyData(stream->pg, &stream->frame, true);
    if (len == -2)
        return mirror_fail_lost(stream->pg, err);
    if (len == -1) {
        TARN_TRY(mirror_result(stream->pg, NULL, err));
        return tarn_fail(err, TARN_UNAVAILABLE, "the source has ended the stream");
    }
    *out = len > 0 ? message : NULL;
    if (len == 0)
        return TARN_OK;
    TARN_TRY(pgoutput_decode(&stream->decoder, (tarn_bytes){(uint8_t *)stream->frame, (size_t)len},
                             message, err));
    stream->received = TARN_MAX(stream->received, message->position);
    stream->sent_us = message->sent_us;
    if (message->wants_reply)
        report(stream);
    return TARN_OK;
}

tarn_status mirror_stream_next(mirror_stream *stream, const pgoutput_message **out, tarn_error *err)
{
    pthread_mutex_lock(&stream->lock);
    tarn_status status = take_message(stream, out, err);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

tarn_status mirror_stream_wait(mirror_stream *stream, int wait_ms, tarn_error *err)
{
    pthread_mutex_lock(&stream->lock);
    struct pollfd socket = {.fd = PQsocket(stream->pg), .events = POLLIN};
    pthread_mutex_unlock(&stream->lock);

    if (stream->is_paced)
        let_messages_gather(stream);
    poll(&socket, 1, wait_ms);
    pthread_mutex_lock(&stream->lock);
    tarn_status status = PQconsumeInput(stream->pg) ? TARN_OK : mirror_fail_lost(stream->pg, err);
    pthread_mutex_unlock(&stream->lock);
    return status;
}
