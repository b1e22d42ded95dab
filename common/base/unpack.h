/* Unpacks gzip or zstd, of one frame or several, as its bytes come. */
#ifndef TARN_BASE_UNPACK_H
#define TARN_BASE_UNPACK_H

#include "common/base/bytes.h"

typedef struct tarn_unpacker tarn_unpacker;

/* *out is NULL if neither format begins so. It borrows the name, for messages. */
TARN_CHECKED tarn_status tarn_unpacker_new(tarn_bytes start, const char *name, tarn_unpacker **out,
                                           tarn_error *err);
void tarn_unpacker_free(tarn_unpacker *unpacker);

/*
 * Takes what it can off the front of `packed`. *got is less than len only if that is used up, and
 * all of it unpacked. If it `is_last`, data that stops within a frame is then an error, once every
 * byte before that has been given.
 */
TARN_CHECKED tarn_status tarn_unpacker_run(tarn_unpacker *unpacker, tarn_bytes *packed,
                                           bool is_last, uint8_t *dst, size_t len, size_t *got,
                                           tarn_error *err);

#endif
