#include "tests/support/store.h"

#include "client/store/backend.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    tarn_store base;
    tarn_store *inner;
    test_faults *faults;
} faulty_store;

typedef struct {
    tarn_object base;
    tarn_object *inner;
} faulty_object;

typedef struct {
    tarn_upload base;
    tarn_upload *inner;
} faulty_upload;

tarn_store *test_store_local(void)
{
    tarn_store *store = NULL;

    OK(tarn_store_open(test_directory(), NULL, &store, &err));
    return store;
}

tarn_bytes test_store_noise(size_t len)
{
    static uint64_t words[4 << 20];
    static size_t filled;
    static uint64_t seed;

    REQUIRE(len <= sizeof words, "too much noise");
    while (filled * sizeof words[0] < len)
        words[filled++] = test_random(&seed);
    return (tarn_bytes){(const uint8_t *)words, len};
}

tarn_status test_store_put(tarn_store *store, const char *key, tarn_bytes bytes, tarn_error *err)
{
    tarn_upload *upload = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(tarn_upload_open(store, key, &upload, err));
    TARN_TRY_DONE(tarn_upload_write(upload, bytes.data, bytes.len, err));
    TARN_TRY_DONE(tarn_upload_finish(upload, err));
done:
    tarn_upload_close(upload);
    return status;
}

tarn_status test_store_get(tarn_store *store, const char *key, tarn_builder *out, tarn_error *err)
{
    tarn_object *object = NULL;

    TARN_TRY(tarn_object_open(store, key, TARN_SIZE_UNKNOWN, &object, err));
    size_t size = tarn_object_size(object);
    uint8_t *room = tarn_builder_reserve(out, size);
    tarn_status status =
        room ? tarn_object_read(object, 0, room, size, err) : tarn_fail_no_memory(err);
    if (status == TARN_OK)
        out->len += size;
    tarn_object_close(object);
    return status;
}

static tarn_status count_object(void *count, const char *key, uint64_t size, tarn_error *err)
{
    (void)key;
    (void)size;
    (void)err;
    ++*(size_t *)count;
    return TARN_OK;
}

size_t test_store_count(tarn_store *store, const char *folder)
{
    size_t count = 0;

    OK(tarn_store_list(store, folder, count_object, &count, &err));
    return count;
}

static test_faults *faults_of(tarn_store *store)
{
    return ((faulty_store *)store)->faults;
}

static tarn_store *inner_of(tarn_store *store)
{
    return ((faulty_store *)store)->inner;
}

static tarn_status count_call(tarn_store *store, tarn_error *err)
{
    test_faults *faults = faults_of(store);
    return ++faults->calls == faults->fail_at ? tarn_fail(err, TARN_IO, "injected fault") : TARN_OK;
}

static void *new_handle(tarn_store *store, size_t size)
{
    void *handle = calloc(1, size);

    REQUIRE(handle, "out of memory");
    faults_of(store)->open_handles++;
    return handle;
}

static void faulty_close(tarn_store *store)
{
    tarn_store_close(inner_of(store));
    free(store);
}

static tarn_status faulty_remove(tarn_store *store, const char *const *keys, size_t count,
                                 tarn_error *err)
{
    TARN_TRY(count_call(store, err));
    return tarn_store_remove(inner_of(store), keys, count, err);
}

static tarn_status faulty_list(tarn_store *store, tarn_store_span span, tarn_store_visitor visit,
                               void *context, tarn_error *err)
{
    TARN_TRY(count_call(store, err));
    return tarn_store_list_span(inner_of(store), span, visit, context, err);
}

static tarn_status faulty_discard(tarn_store *store, tarn_store_span span,
                                  tarn_store_chooser choose, void *context, tarn_error *err)
{
    TARN_TRY(count_call(store, err));
    return tarn_store_discard_unfinished(inner_of(store), span, choose, context, err);
}

static tarn_status faulty_object_open(tarn_store *store, const char *key, uint64_t size,
                                      tarn_object **out, tarn_error *err)
{
    tarn_object *inner = NULL;

    TARN_TRY(count_call(store, err));
    TARN_TRY(tarn_object_open(inner_of(store), key, size, &inner, err));
    faulty_object *object = new_handle(store, sizeof *object);
    *object = (faulty_object){{.store = store, .name = inner->name, .size = inner->size}, inner};
    *out = &object->base;
    return TARN_OK;
}

static void faulty_object_close(tarn_object *object)
{
    faults_of(object->store)->open_handles--;
    tarn_object_close(((faulty_object *)object)->inner);
    free(object);
}

static tarn_status faulty_object_read(tarn_object *object, uint64_t offset, void *dst, size_t len,
                                      tarn_error *err)
{
    TARN_TRY(count_call(object->store, err));
    faults_of(object->store)->reads++;
    faults_of(object->store)->bytes_read += len;
    return tarn_object_read(((faulty_object *)object)->inner, offset, dst, len, err);
}

static void faulty_object_prefetch(tarn_object *object, const tarn_extent *extents, size_t count)
{
    tarn_object_prefetch(((faulty_object *)object)->inner, extents, count);
}

static void faulty_object_forget(tarn_object *object, tarn_extent extent)
{
    tarn_object_forget(((faulty_object *)object)->inner, extent);
}

static tarn_status faulty_upload_open(tarn_store *store, const char *key, tarn_upload **out,
                                      tarn_error *err)
{
    tarn_upload *inner = NULL;

    TARN_TRY(count_call(store, err));
    TARN_TRY(tarn_upload_open(inner_of(store), key, &inner, err));
    faulty_upload *upload = new_handle(store, sizeof *upload);
    *upload = (faulty_upload){{.store = store, .name = inner->name}, inner};
    *out = &upload->base;
    return TARN_OK;
}

static tarn_status faulty_upload_write(tarn_upload *upload, const void *data, size_t len,
                                       tarn_error *err)
{
    TARN_TRY(count_call(upload->store, err));
    return tarn_upload_write(((faulty_upload *)upload)->inner, data, len, err);
}

static tarn_status faulty_upload_seal(tarn_upload *upload, tarn_error *err)
{
    TARN_TRY(count_call(upload->store, err));
    return tarn_upload_seal(((faulty_upload *)upload)->inner, err);
}

static tarn_status faulty_upload_finish(tarn_upload *upload, tarn_error *err)
{
    TARN_TRY(count_call(upload->store, err));
    return tarn_upload_finish(((faulty_upload *)upload)->inner, err);
}

static void faulty_upload_close(tarn_upload *upload)
{
    faults_of(upload->store)->open_handles--;
    tarn_upload_close(((faulty_upload *)upload)->inner);
    free(upload);
}

static const tarn_store_ops faulty_ops = {
    .close = faulty_close,
    .remove = faulty_remove,
    .list = faulty_list,
    .discard_unfinished = faulty_discard,
    .object_open = faulty_object_open,
    .object_close = faulty_object_close,
    .object_read = faulty_object_read,
    .object_prefetch = faulty_object_prefetch,
    .object_forget = faulty_object_forget,
    .upload_open = faulty_upload_open,
    .upload_write = faulty_upload_write,
    .upload_seal = faulty_upload_seal,
    .upload_finish = faulty_upload_finish,
    .upload_close = faulty_upload_close,
};

tarn_store *test_store_faulty(tarn_store *inner, test_faults *faults)
{
    faulty_store *store = calloc(1, sizeof *store);

    REQUIRE(store, "out of memory");
    *store = (faulty_store){
        {.ops = &faulty_ops, .remote = inner->remote || faults->remote}, inner, faults};
    return &store->base;
}
