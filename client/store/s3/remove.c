/* Deleting objects, in batches, and unfinished uploads. */
#include "client/store/s3/s3.h"

#include "common/base/arithmetic.h"

#include <openssl/evp.h>

#define BATCH_KEYS ((size_t)1000)
#define MD5_BYTES 16

void tarn_s3_append_element(tarn_builder *xml, const char *name, const char *text)
{
    tarn_builder_printf(xml, "<%s>", name);
    for (; *text; text++) {
        if (strchr("<>&", *text))
            tarn_builder_printf(xml, "&#%d;", *text);
        else
            tarn_builder_byte(xml, (uint8_t)*text);
    }
    tarn_builder_printf(xml, "</%s>", name);
}

/* XML has no way to write most control characters, and parsers change the others. */
static bool fits_in_xml(const char *text)
{
    while ((uint8_t)*text >= ' ')
        text++;
    return *text == '\0';
}

static tarn_status send_delete(tarn_s3_session *session, tarn_s3_request *request, tarn_error *err)
{
    tarn_status status = tarn_s3_request_send(session, request, err);

    tarn_s3_request_free(request);
    return status == TARN_NOT_FOUND ? TARN_OK : status;
}

tarn_status tarn_s3_abort(tarn_s3_session *session, const char *key, const char *upload_id,
                          const atomic_bool *abandoned, tarn_error *err)
{
    tarn_s3_request request = {
        .method = "DELETE", .key = key, .abandoned = abandoned, .lingers = true};

    tarn_sigv4_add(&request.query, "uploadId", upload_id);
    return send_delete(session, &request, err);
}

/* The reply is 200 even if keys failed, and names those. */
static tarn_status check_keys(const tarn_s3_reply *reply, tarn_error *err)
{
    for (size_t i = 0; i < reply->entry_count; i++) {
        const tarn_s3_entry *entry = &reply->entries[i];
        tarn_status status = tarn_s3_classify(200, entry->code);
        if (status != TARN_NOT_FOUND)
            return tarn_fail(err, status, "%.64s for %s", entry->code ? entry->code : "an error",
                             entry->key ? entry->key : "a key");
    }
    return TARN_OK;
}

static tarn_status send_batch(tarn_s3_session *session, tarn_bytes xml, tarn_error *err)
{
    tarn_s3_request request = {.method = "POST", .body = xml, .document = "DeleteResult"};
    tarn_status status = TARN_OK;
    uint8_t digest[MD5_BYTES];
    uint8_t digest_text[2 * MD5_BYTES];

    if (!EVP_Q_digest(NULL, "MD5", "-fips", xml.data, xml.len, digest, NULL))
        return tarn_fail(err, TARN_UNSUPPORTED, "OpenSSL cannot compute MD5, which S3 asks for");
    EVP_EncodeBlock(digest_text, digest, MD5_BYTES);
    tarn_sigv4_add(&request.query, "delete", "");
    tarn_sigv4_add(&request.headers, "content-md5", (const char *)digest_text);
    for (uint64_t attempts = 1;; attempts++) {
        TARN_TRY_DONE(tarn_s3_request_send(session, &request, err));
        status = check_keys(&request.reply, err);
        if (status != TARN_UNAVAILABLE || attempts == session->config->max_attempts)
            break;
        TARN_TRY_DONE(tarn_s3_back_off(attempts, &session->config->interrupt, err));
    }
done:
    tarn_s3_request_free(&request);
    return status;
}

static tarn_status remove_batch(tarn_s3_session *session, const char *const *keys, size_t count,
                                tarn_error *err)
{
    tarn_status status = TARN_OK;
    tarn_builder xml = {0};
    tarn_builder whole_key = {0};
    size_t batched = 0;

    tarn_builder_text(&xml, "<Delete><Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        whole_key.len = 0;
        tarn_builder_printf(&whole_key, "%s%s", session->config->endpoint.prefix, keys[i]);
        const char *text = tarn_builder_string(&whole_key);
        TARN_TRY_DONE(tarn_builder_check(&whole_key, err));
        if (count == 1 || !fits_in_xml(text)) {
            tarn_s3_request request = {.method = "DELETE", .key = keys[i]};
            TARN_TRY_DONE(send_delete(session, &request, err));
            continue;
        }
        tarn_builder_text(&xml, "<Object>");
        tarn_s3_append_element(&xml, "Key", text);
        tarn_builder_text(&xml, "</Object>");
        batched++;
    }
    tarn_builder_text(&xml, "</Delete>");
    TARN_TRY_DONE(tarn_builder_check(&xml, err));
    if (batched > 0)
        status = send_batch(session, tarn_builder_bytes(&xml), err);
done:
    tarn_builder_free(&whole_key);
    tarn_builder_free(&xml);
    return status;
}

tarn_status tarn_s3_remove(tarn_store *store, const char *const *keys, size_t count,
                           tarn_error *err)
{
    tarn_s3_session *session = NULL;
    tarn_status status = tarn_s3_store_session(store, &session, err);

    for (size_t at = 0; at < count && status == TARN_OK; at += BATCH_KEYS)
        status = remove_batch(session, keys + at, TARN_MIN(count - at, BATCH_KEYS), err);
    if (status != TARN_OK)
        tarn_error_prefix(err, "cannot delete from %s", ((tarn_s3_store *)store)->url);
    return status;
}
