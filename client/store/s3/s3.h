/* The back end for a prefix of an S3 bucket. */
#ifndef TARN_STORE_S3_S3_H
#define TARN_STORE_S3_S3_H

#include "client/store/backend.h"
#include "client/store/cache.h"
#include "client/store/s3/request.h"

typedef struct {
    tarn_store base;
    tarn_arena arena;
    const char *url; /* s3://BUCKET/PREFIX/ */
    tarn_s3_config config;
    tarn_cache *cache; /* may be NULL, and is the lender's if there is one */
} tarn_s3_store;

TARN_CHECKED tarn_status tarn_s3_open(const char *location, const tarn_store_options *options,
                                      tarn_store **out, tarn_error *err);

TARN_CHECKED tarn_status tarn_s3_store_session(tarn_store *base, tarn_s3_session **out,
                                               tarn_error *err);
/* The URL of a key, to be freed; NULL without memory. `key_out` points at the key within it. */
char *tarn_s3_store_name(const tarn_store *store, const char *key, const char **key_out);

/* In list.c. */
tarn_status tarn_s3_list(tarn_store *store, tarn_store_span span, tarn_store_visitor visit,
                         void *context, tarn_error *err);
tarn_status tarn_s3_discard_unfinished(tarn_store *store, tarn_store_span span,
                                       tarn_store_chooser choose, void *context, tarn_error *err);

/* In remove.c. */
tarn_status tarn_s3_remove(tarn_store *store, const char *const *keys, size_t count,
                           tarn_error *err);
/* Succeeds if the upload has already gone. With `abandoned` set, it tries only briefly. */
TARN_CHECKED tarn_status tarn_s3_abort(tarn_s3_session *session, const char *key,
                                       const char *upload_id, const atomic_bool *abandoned,
                                       tarn_error *err);
void tarn_s3_append_element(tarn_builder *xml, const char *name, const char *text);

/* In object.c. */
tarn_status tarn_s3_object_open(tarn_store *store, const char *key, uint64_t size,
                                tarn_object **out, tarn_error *err);
void tarn_s3_object_close(tarn_object *base);
tarn_status tarn_s3_object_read(tarn_object *base, uint64_t offset, void *dst, size_t len,
                                tarn_error *err);
void tarn_s3_object_prefetch(tarn_object *base, const tarn_extent *extents, size_t count);
void tarn_s3_object_forget(tarn_object *base, tarn_extent extent);
tarn_status tarn_s3_object_stamp(tarn_object *base, uint64_t *out, tarn_error *err);

/* In upload.c. */
tarn_status tarn_s3_upload_open(tarn_store *store, const char *key, tarn_upload **out,
                                tarn_error *err);
tarn_status tarn_s3_upload_write(tarn_upload *base, const void *data, size_t len, tarn_error *err);
tarn_status tarn_s3_upload_seal(tarn_upload *base, tarn_error *err);
tarn_status tarn_s3_upload_finish(tarn_upload *base, tarn_error *err);
void tarn_s3_upload_close(tarn_upload *base);

#endif
