/* What S3 and STS send back: XML documents and the Content-Range header. All of it is untrusted. */
#ifndef TARN_AWS_REPLY_H
#define TARN_AWS_REPLY_H

#include "common/base/arena.h"

/* A page of 1,000 keys of the greatest length, with every byte escaped, takes about 3 MiB. */
#define TARN_S3_MAX_REPLY_BYTES (16u << 20)

/* An object, an unfinished upload, a key that was not deleted, or temporary credentials. */
typedef struct {
    const char *key;
    const char *size;
    const char *upload_id;
    const char *code;
    const char *message;
    const char *key_id;
    const char *secret;
    const char *token;
    const char *expiration;
} tarn_s3_entry;

/* Start from {0}. What the document lacks is NULL. */
typedef struct {
    const char *root; /* the document's kind, such as Error or ListBucketResult */
    const char *code;
    const char *message;
    const char *region;
    const char *upload_id;
    const char *encoding;
    const char *truncated;
    const char *next_token;
    const char *next_key;
    const char *next_upload_id;
    tarn_s3_entry *entries; /* their keys are decoded */
    size_t entry_count;
    size_t entry_capacity;
    tarn_arena arena;
} tarn_s3_reply;

/* TARN_CORRUPT for anything but a whole document. The reply is left empty on failure. */
TARN_CHECKED tarn_status tarn_s3_reply_parse(tarn_bytes xml, tarn_s3_reply *reply, tarn_error *err);
/* Leaves it empty and usable. */
void tarn_s3_reply_free(tarn_s3_reply *reply);

/* Decimal digits alone. The text may be NULL. */
bool tarn_s3_parse_count(const char *text, uint64_t *out);
/* `bytes FIRST-LAST/SIZE` */
bool tarn_s3_parse_range(const char *text, uint64_t *first, uint64_t *size);

#endif
