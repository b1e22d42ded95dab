/*
 * An object of up to one part is a single PUT. A larger one sends each part in the background as
 * it fills. Sealing starts a last task, which waits for the parts and completes the object.
 */
#include "client/store/s3/s3.h"

#include "client/arrow/buffer.h"
#include "common/base/arithmetic.h"
#include "common/base/uuid.h"

#include <libdeflate.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

/* R2 wants every part but the last to be of one size. */
#define PART_BYTES (8 * TARN_MIB)
#define GROWTH 2
#define MAX_PARTS 10000
/* For all of a store's uploads. A small one counts as more than it is, which bounds the queue. */
#define IN_FLIGHT_BYTES (64 * TARN_MIB)
#define MIN_CHARGE_BYTES (256 * TARN_KIB)
#define CRC_TEXT_BYTES 9

typedef struct part {
    struct s3_upload *upload;
    size_t number;       /* from 1; 0 for a whole object */
    tarn_buffer *buffer; /* NULL once sent, or if there are no bytes */
    size_t len;
    size_t charge; /* in the session's upload_bytes */
    char crc[CRC_TEXT_BYTES];
    char etag[TARN_HTTP_HEADER_BYTES];
    tarn_job job;
    struct part *next;
} part;

typedef struct s3_upload {
    tarn_upload base;
    tarn_s3_session *session;
    char *name;
    const char *key;
    char mark[TARN_UUID_TEXT_BYTES]; /* stored with the object, to know it for ours */
    tarn_buffer *filling;
    size_t filled;
    size_t part_count;
    part *under_way; /* oldest first */
    tarn_builder manifest;
    tarn_job completion;
    bool completed;
    atomic_bool abandoned;

    pthread_mutex_t lock; /* for the rest */
    char *upload_id;
    tarn_error failure; /* the first part's to fail, which stops the others */
} s3_upload;

static const tarn_s3_endpoint *endpoint_of(const s3_upload *upload)
{
    return &upload->session->config->endpoint;
}

static tarn_s3_request new_request(s3_upload *upload, const char *method, const char *document)
{
    return (tarn_s3_request){.method = method,
                             .key = upload->key,
                             .document = document,
                             .abandoned = &upload->abandoned};
}

/* An attempt whose reply was lost may have made the object, so the next one finds it there. */
static tarn_status check_ownership(s3_upload *upload, tarn_status refusal, tarn_error *err)
{
    tarn_s3_request request = new_request(upload, "HEAD", NULL);
    tarn_error failure;
    tarn_status status = tarn_s3_request_send(upload->session, &request, &failure);

    if (status == TARN_UNAVAILABLE || status == TARN_CANCELLED)
        tarn_error_copy(err, &failure);
    else if (status != TARN_OK || strcmp(request.response.uploader, upload->mark) != 0)
        status = refusal == TARN_EXISTS ? tarn_fail(err, refusal, "it already exists") : refusal;
    tarn_s3_request_free(&request);
    return status;
}

/* Sends the request that makes the object appear. */
static tarn_status publish(s3_upload *upload, tarn_s3_request *request, tarn_error *err)
{
    if (!upload->base.store->mutable_objects && endpoint_of(upload)->alibaba)
        tarn_sigv4_add(&request->headers, "x-oss-forbid-overwrite", "true");
    else if (!upload->base.store->mutable_objects)
        tarn_sigv4_add(&request->headers, "if-none-match", "*");

    tarn_status status = tarn_s3_request_send(upload->session, request, err);
    if (status == TARN_EXISTS || status == TARN_NOT_FOUND)
        status = check_ownership(upload, status, err);
    return status;
}

/* With the lock held. Stopping it midway would leave no id to abort the upload by. */
static tarn_status begin_multipart(s3_upload *upload, tarn_error *err)
{
    tarn_s3_request request = new_request(upload, "POST", "InitiateMultipartUploadResult");
    tarn_status status = TARN_OK;

    request.lingers = true;
    tarn_sigv4_add(&request.query, "uploads", "");
    tarn_sigv4_add(&request.headers, TARN_HTTP_UPLOADER_HEADER, upload->mark);
    if (endpoint_of(upload)->crc32)
        tarn_sigv4_add(&request.headers, "x-amz-checksum-algorithm", "CRC32");
    TARN_TRY_DONE(tarn_s3_request_send(upload->session, &request, err));
    if (!request.reply.upload_id || !*request.reply.upload_id)
        status = tarn_fail(err, TARN_IO, "the server gave the upload no id");
    else if (!(upload->upload_id = strdup(request.reply.upload_id)))
        status = tarn_fail_no_memory(err);
done:
    tarn_s3_request_free(&request);
    return status;
}

static tarn_status send_numbered(part *piece, tarn_s3_request *request, tarn_error *err)
{
    s3_upload *upload = piece->upload;
    char number[24];

    pthread_mutex_lock(&upload->lock);
    if (!upload->upload_id && upload->failure.status == TARN_OK)
        upload->failure.status = begin_multipart(upload, &upload->failure);
    tarn_status status = upload->upload_id ? TARN_OK : tarn_error_copy(err, &upload->failure);
    pthread_mutex_unlock(&upload->lock);
    TARN_TRY(status);

    snprintf(number, sizeof number, "%zu", piece->number);
    tarn_sigv4_add(&request->query, "partNumber", number);
    tarn_sigv4_add(&request->query, "uploadId", upload->upload_id);
    TARN_TRY(tarn_s3_request_send(upload->session, request, err));
    if (!request->response.etag[0])
        return tarn_fail(err, TARN_IO, "the server gave part %s no ETag", number);
    memcpy(piece->etag, request->response.etag, sizeof piece->etag);
    return TARN_OK;
}

static void release_bytes(part *piece)
{
    tarn_buffer_release(piece->buffer);
    piece->buffer = NULL;
    piece->upload->session->upload_bytes -= piece->charge;
    piece->charge = 0;
}

static tarn_status send_part(void *context, size_t index, tarn_error *err)
{
    part *piece = context;
    s3_upload *upload = piece->upload;
    tarn_s3_request request = new_request(upload, "PUT", NULL);

    (void)index;
    request.body = (tarn_bytes){piece->buffer ? piece->buffer->data : NULL, piece->len};
    if (endpoint_of(upload)->crc32) {
        uint32_t crc = __builtin_bswap32(libdeflate_crc32(0, request.body.data, request.body.len));
        EVP_EncodeBlock((uint8_t *)piece->crc, (const uint8_t *)&crc, sizeof crc);
        tarn_sigv4_add(&request.headers, "x-amz-checksum-crc32", piece->crc);
        request.body_has_checksum = true;
    }
    if (piece->number == 0)
        tarn_sigv4_add(&request.headers, TARN_HTTP_UPLOADER_HEADER, upload->mark);
    tarn_status status =
        piece->number == 0 ? publish(upload, &request, err) : send_numbered(piece, &request, err);
    tarn_s3_request_free(&request);
    release_bytes(piece);

    if (status != TARN_OK) {
        pthread_mutex_lock(&upload->lock);
        if (upload->failure.status == TARN_OK)
            upload->failure = *err;
        status = tarn_error_copy(err, &upload->failure);
        pthread_mutex_unlock(&upload->lock);
        upload->abandoned = true;
    }
    return status;
}

/* Waits for the oldest part, and enters it in the manifest. */
static tarn_status collect_part(s3_upload *upload, tarn_error *err)
{
    part *piece = upload->under_way;
    tarn_status status = tarn_pool_finish(upload->session->pool, &piece->job, err);

    if (status == TARN_OK && piece->number > 0) {
        tarn_builder_printf(&upload->manifest, "%s<Part><PartNumber>%zu</PartNumber>",
                            piece->number == 1 ? "<CompleteMultipartUpload>" : "", piece->number);
        tarn_s3_append_element(&upload->manifest, "ETag", piece->etag);
        if (piece->crc[0])
            tarn_s3_append_element(&upload->manifest, "ChecksumCRC32", piece->crc);
        tarn_builder_text(&upload->manifest, "</Part>");
    }
    upload->under_way = piece->next;
    free(piece);
    return status;
}

/* Hands over the bytes gathered so far. While the store is over its budget, the writer waits. */
static tarn_status start_part(s3_upload *upload, bool whole_object, tarn_error *err)
{
    tarn_s3_session *session = upload->session;

    if (upload->part_count == MAX_PARTS)
        return tarn_fail(err, TARN_TOO_LARGE, "it is over the limit of %d parts of %zu MiB",
                         MAX_PARTS, PART_BYTES / TARN_MIB);
    part *piece = calloc(1, sizeof *piece);
    if (!piece)
        return tarn_fail_no_memory(err);
    piece->upload = upload;
    piece->number = whole_object ? 0 : ++upload->part_count;
    piece->buffer = upload->filling;
    piece->len = upload->filled;
    piece->charge = TARN_MAX(piece->len, MIN_CHARGE_BYTES);
    upload->filling = NULL;
    upload->filled = 0;

    part **last = &upload->under_way;
    while (*last)
        last = &(*last)->next;
    *last = piece;
    session->upload_bytes += piece->charge;
    tarn_pool_start(session->pool, &piece->job, send_part, piece, 1);
    while (upload->under_way && (session->upload_bytes > IN_FLIGHT_BYTES || upload->abandoned))
        TARN_TRY(collect_part(upload, err));
    return TARN_OK;
}

static tarn_status complete(void *context, size_t index, tarn_error *err)
{
    s3_upload *upload = context;
    tarn_s3_request request = new_request(upload, "POST", "CompleteMultipartUploadResult");

    (void)index;
    while (upload->under_way)
        TARN_TRY(collect_part(upload, err));
    tarn_builder_text(&upload->manifest, "</CompleteMultipartUpload>");
    TARN_TRY(tarn_builder_check(&upload->manifest, err));
    request.body = tarn_builder_bytes(&upload->manifest);
    tarn_sigv4_add(&request.query, "uploadId", upload->upload_id);
    tarn_status status = publish(upload, &request, err);
    upload->completed = status == TARN_OK;
    tarn_s3_request_free(&request);
    return status;
}

static tarn_status outcome(const s3_upload *upload, tarn_status status, tarn_error *err)
{
    if (status != TARN_OK)
        tarn_error_prefix(err, "cannot write %s", upload->name);
    return status;
}

tarn_status tarn_s3_upload_open(tarn_store *store, const char *key, tarn_upload **out,
                                tarn_error *err)
{
    tarn_s3_session *session = NULL;
    tarn_uuid mark;

    TARN_TRY(tarn_s3_store_session(store, &session, err));
    TARN_TRY(tarn_uuid_new(&mark, err));
    s3_upload *upload = calloc(1, sizeof *upload);
    if (!upload || !(upload->name = tarn_s3_store_name(store, key, &upload->key))) {
        free(upload);
        return tarn_fail_no_memory(err);
    }
    upload->base.store = store;
    upload->base.name = upload->name;
    upload->session = session;
    tarn_uuid_format(&mark, upload->mark);
    pthread_mutex_init(&upload->lock, NULL);
    *out = &upload->base;
    return TARN_OK;
}

/* The first part grows by steps, as most objects are small. */
static tarn_status make_room(s3_upload *upload, size_t len, tarn_error *err)
{
    tarn_buffer *old = upload->filling;

    if (old && old->size - upload->filled >= len)
        return TARN_OK;
    size_t size = upload->part_count > 0 ? PART_BYTES : GROWTH * (upload->filled + len);
    tarn_buffer *larger = tarn_buffer_new(TARN_MIN(size, PART_BYTES));
    if (!larger)
        return tarn_fail_no_memory(err);
    if (old)
        memcpy(larger->data, old->data, upload->filled);
    tarn_buffer_release(old);
    upload->filling = larger;
    return TARN_OK;
}

tarn_status tarn_s3_upload_write(tarn_upload *base, const void *data, size_t len, tarn_error *err)
{
    s3_upload *upload = (s3_upload *)base;

    TARN_TRY(tarn_s3_session_check(upload->session, upload->name, err));
    for (const uint8_t *next = data; len > 0;) {
        if (upload->filled == PART_BYTES)
            TARN_TRY(outcome(upload, start_part(upload, false, err), err));
        size_t taken = TARN_MIN(len, PART_BYTES - upload->filled);
        TARN_TRY(make_room(upload, taken, err));
        memcpy(upload->filling->data + upload->filled, next, taken);
        upload->filled += taken;
        next += taken;
        len -= taken;
    }
    return TARN_OK;
}

tarn_status tarn_s3_upload_seal(tarn_upload *base, tarn_error *err)
{
    s3_upload *upload = (s3_upload *)base;

    TARN_TRY(tarn_s3_session_check(upload->session, upload->name, err));
    TARN_TRY(outcome(upload, start_part(upload, upload->part_count == 0, err), err));
    if (upload->part_count > 0)
        tarn_pool_start(upload->session->pool, &upload->completion, complete, upload, 1);
    return TARN_OK;
}

tarn_status tarn_s3_upload_finish(tarn_upload *base, tarn_error *err)
{
    s3_upload *upload = (s3_upload *)base;

    TARN_TRY(tarn_s3_session_check(upload->session, upload->name, err));
    if (upload->part_count > 0)
        return outcome(upload, tarn_pool_finish(upload->session->pool, &upload->completion, err),
                       err);
    return upload->under_way ? outcome(upload, collect_part(upload, err), err) : TARN_OK;
}

void tarn_s3_upload_close(tarn_upload *base)
{
    s3_upload *upload = (s3_upload *)base;
    tarn_s3_session *session = upload->session;

    /* The parent's threads may have been changing it, and the parent still means to finish it. */
    if (tarn_s3_session_is_inherited(session))
        return;
    upload->abandoned = true;
    tarn_pool_abandon(session->pool, &upload->completion);
    while (upload->under_way) {
        part *piece = upload->under_way;
        upload->under_way = piece->next;
        tarn_pool_abandon(session->pool, &piece->job);
        release_bytes(piece);
        free(piece);
    }
    if (upload->upload_id && !upload->completed) {
        /* What cannot be aborted now is left for a sweep. */
        tarn_status aborted =
            tarn_s3_abort(session, upload->key, upload->upload_id, &upload->abandoned, NULL);
        (void)aborted;
    }
    pthread_mutex_destroy(&upload->lock);
    tarn_buffer_release(upload->filling);
    tarn_builder_free(&upload->manifest);
    free(upload->upload_id);
    free(upload->name);
    free(upload);
}
