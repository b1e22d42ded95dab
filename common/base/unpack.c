#include "common/base/unpack.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct tarn_unpacker {
    const char *name;
    ZSTD_DStream *zstd; /* NULL: it is gzip */
    z_stream gzip;
    bool mid_frame;
};

static bool begins(tarn_bytes start, const char *magic)
{
    return start.len >= strlen(magic) && memcmp(start.data, magic, strlen(magic)) == 0;
}

tarn_status tarn_unpacker_new(tarn_bytes start, const char *name, tarn_unpacker **out,
                              tarn_error *err)
{
    bool is_gzip = begins(start, "\x1f\x8b");

    *out = NULL;
    if (!is_gzip && !begins(start, "\x28\xb5\x2f\xfd"))
        return TARN_OK;
    tarn_unpacker *self = calloc(1, sizeof *self);
    if (!self || (is_gzip ? inflateInit2(&self->gzip, GZIP_WINDOW_BITS) != Z_OK
                          : !(self->zstd = ZSTD_createDStream()))) {
        free(self);
        return tarn_fail_no_memory(err);
    }
    self->name = name;
    *out = self;
    return TARN_OK;
}

void tarn_unpacker_free(tarn_unpacker *unpacker)
{
    if (!unpacker)
        return;
    inflateEnd(&unpacker->gzip);
    ZSTD_freeDStream(unpacker->zstd);
    free(unpacker);
}

/* These two move both positions on, and return what is wrong with the data, or NULL. */
static const char *unpack_gzip(tarn_unpacker *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *gzip = &self->gzip;

    gzip->next_in = (uint8_t *)in->src + in->pos;
    gzip->avail_in = (uInt)(in->size - in->pos);
    gzip->next_out = (uint8_t *)out->dst + out->pos;
    gzip->avail_out = (uInt)(out->size - out->pos);
    int result = inflate(gzip, Z_NO_FLUSH);
    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    self->mid_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(gzip);
    return result == Z_OK || result == Z_BUF_ERROR ? NULL : zError(result);
}

static const char *unpack_zstd(tarn_unpacker *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    size_t result = ZSTD_decompressStream(self->zstd, out, in);

    self->mid_frame = result != 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

tarn_status tarn_unpacker_run(tarn_unpacker *unpacker, tarn_bytes *packed, bool is_last,
                              uint8_t *dst, size_t len, size_t *got, tarn_error *err)
{
    ZSTD_inBuffer in = {packed->data, packed->len, 0};
    ZSTD_outBuffer out = {dst, len, 0};
    const char *fault = NULL;
    bool has_more = in.size > 0 || unpacker->mid_frame;

    while (has_more && !fault && out.pos < out.size) {
        fault = (unpacker->zstd ? unpack_zstd : unpack_gzip)(unpacker, &in, &out);
        has_more = in.pos < in.size;
    }
    if (!fault && is_last && unpacker->mid_frame && len > 0 && out.pos == 0)
        fault = "it is cut short";
    if (fault)
        return tarn_fail(err, TARN_INVALID, "cannot unpack %s: %s", unpacker->name, fault);
    *packed = (tarn_bytes){packed->data + in.pos, packed->len - in.pos};
    *got = out.pos;
    return TARN_OK;
}
