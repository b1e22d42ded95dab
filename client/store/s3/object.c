/* An object's bytes by range: from the disk cache if there is one, or else from the server. */
#include "client/store/s3/s3.h"

#include "client/store/prefetch.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HTTP_RANGE_NOT_SATISFIABLE 416

typedef struct {
    tarn_object base;
    tarn_s3_session *session;
    char *name;
    const char *key;
    _Atomic uint64_t etag_hash; /* 0 until the first reply */
    tarn_prefetcher *prefetcher;
} s3_object;

/* Without this, a read could join the start of one version of a user's file to another's end. */
static tarn_status check_reply(void *context, uint64_t size, const char *etag, tarn_error *err)
{
    s3_object *object = context;
    uint64_t hash = XXH3_64bits(etag, strlen(etag)) | 1;
    uint64_t first = 0;

    if (!atomic_compare_exchange_strong(&object->etag_hash, &first, hash) && first != hash)
        return tarn_fail(err, TARN_CORRUPT, "%s was replaced while being read", object->name);
    if (object->base.size == TARN_SIZE_UNKNOWN)
        object->base.size = size;
    return tarn_object_check_size(&object->base, size, err);
}

static tarn_status download(void *context, const tarn_range *range, tarn_error *err)
{
    s3_object *object = context;
    tarn_s3_request request = {
        .method = "GET",
        .key = object->key,
        .download = {range->offset, range->dst, range->len, check_reply, object},
        .abandoned = range->abandoned};
    tarn_status status = tarn_s3_request_send(object->session, &request, err);

    if (request.response.status == HTTP_RANGE_NOT_SATISFIABLE) {
        if (object->base.size == TARN_SIZE_UNKNOWN)
            status = check_reply(object, 0, "", err);
        else
            status = tarn_fail(err, TARN_CORRUPT, "%s was cut short or replaced", object->name);
    } else if (status != TARN_OK && status != TARN_CORRUPT) {
        tarn_error_prefix(err, "cannot read %s", object->name);
    }
    tarn_s3_request_free(&request);
    return status;
}

static tarn_status fetch(void *context, const tarn_range *range, tarn_error *err)
{
    s3_object *object = context;
    const tarn_s3_store *store = (tarn_s3_store *)object->base.store;
    const char *host = store->config.endpoint.host;

    if (!store->cache || object->base.skips_cache)
        return download(object, range, err);
    tarn_cached_object cached = {.server = host ? host : "",
                                 .name = object->name,
                                 .size = object->base.size,
                                 .source = {download, object}};
    return tarn_cache_read(store->cache, &cached, range, err);
}

tarn_status tarn_s3_object_open(tarn_store *store, const char *key, uint64_t size,
                                tarn_object **out, tarn_error *err)
{
    s3_object *object = calloc(1, sizeof *object);
    tarn_status status = TARN_OK;
    uint8_t first_byte;

    if (!object || !(object->name = tarn_s3_store_name(store, key, &object->key))) {
        free(object);
        return tarn_fail_no_memory(err);
    }
    object->base = (tarn_object){.store = store, .name = object->name, .size = size};
    TARN_TRY_DONE(tarn_s3_store_session(store, &object->session, err));
    TARN_TRY_DONE(tarn_prefetcher_new((tarn_range_source){fetch, object}, object->session->pool,
                                      &object->prefetcher, err));
    /* Unlike HEAD, a GET that fails says why. */
    if (size == TARN_SIZE_UNKNOWN)
        status = download(object, &(tarn_range){.dst = &first_byte, .len = 1}, err);
done:
    if (status == TARN_OK)
        *out = &object->base;
    else
        tarn_s3_object_close(&object->base);
    return status;
}

void tarn_s3_object_close(tarn_object *base)
{
    s3_object *object = (s3_object *)base;

    if (object->prefetcher && !tarn_s3_session_is_inherited(object->session))
        tarn_prefetcher_free(object->prefetcher);
    free(object->name);
    free(object);
}

tarn_status tarn_s3_object_read(tarn_object *base, uint64_t offset, void *dst, size_t len,
                                tarn_error *err)
{
    s3_object *object = (s3_object *)base;

    TARN_TRY(tarn_s3_session_check(object->session, object->name, err));
    return tarn_prefetcher_read(object->prefetcher, offset, dst, len, err);
}

void tarn_s3_object_prefetch(tarn_object *base, const tarn_extent *extents, size_t count)
{
    s3_object *object = (s3_object *)base;

    if (!tarn_s3_session_is_inherited(object->session))
        tarn_prefetcher_want(object->prefetcher, extents, count);
}

tarn_status tarn_s3_object_stamp(tarn_object *base, uint64_t *out, tarn_error *err)
{
    (void)err;
    *out = ((s3_object *)base)->etag_hash;
    return TARN_OK;
}

void tarn_s3_object_forget(tarn_object *base, tarn_extent extent)
{
    s3_object *object = (s3_object *)base;

    if (!tarn_s3_session_is_inherited(object->session))
        tarn_prefetcher_forget(object->prefetcher, extent);
}
