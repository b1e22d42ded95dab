#include "client/parquet/codec.h"

#include "client/parquet/snappy.h"
#include "common/base/arithmetic.h"
#include "common/base/cursor.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <dlfcn.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lz4hc.h>
#include <pthread.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <strings.h>
#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_compressSequences, which every libzstd 1.5 exports */
#include <zstd.h>

#define SNAPPY_LIBRARY "libsnappy.so.1"

typedef struct {
    const char *name;
    tarn_parquet_codec codec;
    int default_level;
    int max_level;
} codec_spec;

static const codec_spec writable[] = {
    {"zstd", TARN_CODEC_ZSTD, 1, 22},     {"snappy", TARN_CODEC_SNAPPY, 0, 0},
    {"lz4", TARN_CODEC_LZ4_RAW, 1, 12},   {"gzip", TARN_CODEC_GZIP, 6, 12},
    {"brotli", TARN_CODEC_BROTLI, 4, 11}, {"none", TARN_CODEC_NONE, 0, 0},
};

tarn_status tarn_compression_parse(const char *name, int level, tarn_compression *out,
                                   tarn_error *err)
{
    for (const codec_spec *spec = writable; spec < writable + TARN_COUNT(writable); spec++) {
        if (name && strcasecmp(name, spec->name) != 0)
            continue;
        if (level != 0 && spec->max_level == 0)
            return tarn_fail(err, TARN_INVALID, "compression \"%s\" takes no level", spec->name);
        if (level < 0 || level > spec->max_level)
            return tarn_fail(err, TARN_INVALID, "%s has no compression level %d: use 1 to %d",
                             spec->name, level, spec->max_level);
        *out = (tarn_compression){spec->codec, level ? level : spec->default_level};
        return TARN_OK;
    }
    return tarn_fail(err, TARN_INVALID,
                     "unknown compression \"%s\": use zstd, snappy, lz4, gzip, brotli or none",
                     name);
}

/* Per thread rather than per reader, since a merge has thousands of columns open. */
typedef struct {
    ZSTD_CCtx *zstd_encoder;
    ZSTD_DCtx *zstd_decoder;
    struct libdeflate_compressor *gzip_encoder;
    int gzip_level;
    struct libdeflate_decompressor *gzip_decoder;
} contexts;

static pthread_key_t contexts_key;
static bool have_contexts_key;

static void contexts_free(void *argument)
{
    contexts *own = argument;

    if (!own)
        return;
    ZSTD_freeCCtx(own->zstd_encoder);
    ZSTD_freeDCtx(own->zstd_decoder);
    libdeflate_free_compressor(own->gzip_encoder);
    libdeflate_free_decompressor(own->gzip_decoder);
    free(own);
}

__attribute__((constructor)) static void create_contexts_key(void)
{
    have_contexts_key = pthread_key_create(&contexts_key, contexts_free) == 0;
}

/* A thread that ends after the library is unloaded must not call into it. */
__attribute__((destructor)) static void delete_contexts_key(void)
{
    if (!have_contexts_key)
        return;
    contexts_free(pthread_getspecific(contexts_key));
    pthread_key_delete(contexts_key);
}

static contexts *thread_contexts(void)
{
    if (!have_contexts_key)
        return NULL;
    contexts *own = pthread_getspecific(contexts_key);
    if (own)
        return own;
    own = calloc(1, sizeof *own);
    if (own && pthread_setspecific(contexts_key, own) != 0) {
        free(own);
        return NULL;
    }
    return own;
}

/* The frame format is that of RFC 8878. */
enum {
    FRAME_SINGLE_SEGMENT = 0x20,
    FRAME_FOUR_BYTE_SIZE = 0x80,
    BLOCK_HEADER_BYTES = 3,
    BLOCK_IS_LAST = 1,
    BLOCK_TYPE_RLE = 1,
};

/* A single segment is its own window, and this is the largest that every decoder accepts. */
#define SPLICED_MAX_BYTES (8 * TARN_MIB)
/* Less than this does not repay a code table. */
#define CODED_MIN_BYTES 128

static size_t zstd_entropy(ZSTD_CCtx *encoder, tarn_bytes in, uint8_t *out, size_t capacity)
{
    const ZSTD_Sequence none = {0};

    /* The match table is cleared for each frame, though nothing uses it. */
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
    return ZSTD_compressSequences(encoder, out, capacity, &none, 0, in.data, in.len);
}

static tarn_status zstd_frame(int level, tarn_effort effort, tarn_bytes in, tarn_builder *out,
                              tarn_error *err)
{
    contexts *own = thread_contexts();
    size_t capacity = ZSTD_compressBound(in.len);
    uint8_t *room = tarn_builder_reserve(out, capacity);

    if (own && !own->zstd_encoder)
        own->zstd_encoder = ZSTD_createCCtx();
    if (!room || !own || !own->zstd_encoder)
        return tarn_fail_no_memory(err);

    ZSTD_CCtx_reset(own->zstd_encoder, ZSTD_reset_session_and_parameters);
    size_t len = effort == TARN_EFFORT_ENTROPY
                     ? zstd_entropy(own->zstd_encoder, in, room, capacity)
                     : ZSTD_compressCCtx(own->zstd_encoder, room, capacity, in.data, in.len, level);
    if (ZSTD_isError(len))
        return tarn_fail(err, TARN_NO_MEMORY, "zstd failed: %s", ZSTD_getErrorName(len));
    out->len += len;
    return TARN_OK;
}

/* Appends at least one block, and marks the final one as a frame's last. */
static tarn_status zstd_blocks(int level, tarn_effort effort, tarn_bytes in, tarn_builder *out,
                               tarn_error *err)
{
    if (effort == TARN_EFFORT_STORE || in.len < CODED_MIN_BYTES) {
        tarn_cursor rest = tarn_cursor_over(in);
        do {
            tarn_bytes block = tarn_cursor_take(&rest, TARN_MIN(rest.left, ZSTD_BLOCKSIZE_MAX));
            uint32_t header = (uint32_t)block.len << 3 | (rest.left == 0 ? BLOCK_IS_LAST : 0);
            tarn_builder_append(out, &header, BLOCK_HEADER_BYTES);
            tarn_builder_append(out, block.data, block.len);
        } while (rest.left > 0);
        return tarn_builder_check(out, err);
    }
    size_t start = out->len;
    TARN_TRY(zstd_frame(level, effort, in, out, err));
    size_t header_len = ZSTD_frameHeaderSize(out->data + start, out->len - start);
    out->len -= header_len;
    memmove(out->data + start, out->data + start + header_len, out->len - start);
    return TARN_OK;
}

static void unmark_last_block(uint8_t *block)
{
    while (!(block[0] & BLOCK_IS_LAST)) {
        uint32_t header = 0;
        memcpy(&header, block, BLOCK_HEADER_BYTES);
        block += BLOCK_HEADER_BYTES + ((header >> 1 & 3) == BLOCK_TYPE_RLE ? 1 : header >> 3);
    }
    block[0] ^= BLOCK_IS_LAST;
}

/*
 * One frame from blocks that were compressed apart. The head's have no matches, so they leave the
 * decoder's recent offsets as the body's first block expects them.
 */
static tarn_status zstd_splice(int level, tarn_effort effort, tarn_bytes head, tarn_bytes body,
                               tarn_builder *out, tarn_error *err)
{
    const uint32_t magic = ZSTD_MAGICNUMBER;
    const uint32_t size = (uint32_t)(head.len + body.len);
    bool is_short = size <= UINT8_MAX;

    tarn_builder_append(out, &magic, sizeof magic);
    tarn_builder_byte(out, FRAME_SINGLE_SEGMENT | (is_short ? 0 : FRAME_FOUR_BYTE_SIZE));
    tarn_builder_append(out, &size, is_short ? 1 : sizeof size);
    if (head.len > 0) {
        size_t start = out->len;
        TARN_TRY(zstd_blocks(level, TARN_EFFORT_ENTROPY, head, out, err));
        if (body.len == 0)
            return TARN_OK;
        unmark_last_block(out->data + start);
    }
    return zstd_blocks(level, effort, body, out, err);
}

/* Linking libsnappy would load the C++ runtime too, a tenth of a small command's time. */
static tarn_status snappy_encode(tarn_bytes in, tarn_builder *out, tarn_error *err)
{
    void *library = dlopen(SNAPPY_LIBRARY, RTLD_LAZY | RTLD_NODELETE);

    if (!library)
        return tarn_fail(err, TARN_UNSUPPORTED, "cannot compress with Snappy: %s", dlerror());
    __typeof__(snappy_max_compressed_length) *bound =
        dlsym(library, "snappy_max_compressed_length");
    __typeof__(snappy_compress) *compress = dlsym(library, "snappy_compress");
    dlclose(library);

    size_t len = bound(in.len);
    char *room = (char *)tarn_builder_reserve(out, len);
    if (!room || compress((const char *)in.data, in.len, room, &len) != SNAPPY_OK)
        return tarn_fail_no_memory(err);
    out->len += len;
    return TARN_OK;
}

/* Given room for the worst case, the encoders below fail only for want of memory. */
static bool lz4_encode(int level, tarn_bytes in, tarn_builder *out)
{
    int capacity = LZ4_compressBound((int)in.len);
    char *room = (char *)tarn_builder_reserve(out, (size_t)capacity);
    const char *source = (const char *)in.data;

    if (!room)
        return false;
    int len = level < LZ4HC_CLEVEL_MIN
                  ? LZ4_compress_default(source, room, (int)in.len, capacity)
                  : LZ4_compress_HC(source, room, (int)in.len, capacity, level);
    out->len += (size_t)len;
    return len > 0;
}

static bool gzip_encode(int level, tarn_bytes in, tarn_builder *out)
{
    contexts *own = thread_contexts();

    if (own && (!own->gzip_encoder || own->gzip_level != level)) {
        libdeflate_free_compressor(own->gzip_encoder);
        own->gzip_encoder = libdeflate_alloc_compressor(level);
        own->gzip_level = level;
    }
    if (!own || !own->gzip_encoder)
        return false;
    size_t capacity = libdeflate_gzip_compress_bound(own->gzip_encoder, in.len);
    uint8_t *room = tarn_builder_reserve(out, capacity);
    size_t len =
        room ? libdeflate_gzip_compress(own->gzip_encoder, in.data, in.len, room, capacity) : 0;
    out->len += len;
    return len > 0;
}

static bool brotli_encode(int level, tarn_bytes in, tarn_builder *out)
{
    size_t len = BrotliEncoderMaxCompressedSize(in.len);
    uint8_t *room = tarn_builder_reserve(out, len);

    if (!room || !BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, in.len,
                                        in.data, &len, room))
        return false;
    out->len += len;
    return true;
}

static tarn_status compress_whole(tarn_compression compression, tarn_bytes in, tarn_builder *out,
                                  tarn_error *err)
{
    bool encoded;

    switch (compression.codec) {
    case TARN_CODEC_ZSTD:
        return zstd_frame(compression.level, TARN_EFFORT_FULL, in, out, err);
    case TARN_CODEC_SNAPPY:
        return snappy_encode(in, out, err);
    case TARN_CODEC_LZ4_RAW:
        encoded = lz4_encode(compression.level, in, out);
        break;
    case TARN_CODEC_GZIP:
        encoded = gzip_encode(compression.level, in, out);
        break;
    case TARN_CODEC_BROTLI:
        encoded = brotli_encode(compression.level, in, out);
        break;
    default:
        tarn_builder_append(out, in.data, in.len);
        encoded = !out->failed;
    }
    return encoded ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_status tarn_codec_compress(tarn_compression compression, tarn_effort effort, tarn_bytes head,
                                tarn_bytes body, tarn_builder *out, tarn_error *err)
{
    if (compression.codec == TARN_CODEC_ZSTD && head.len + body.len <= SPLICED_MAX_BYTES)
        return zstd_splice(compression.level, effort, head, body, out, err);

    tarn_builder joined = {0};
    tarn_builder_reserve(&joined, head.len + body.len);
    tarn_builder_append(&joined, head.data, head.len);
    tarn_builder_append(&joined, body.data, body.len);
    tarn_status status = tarn_builder_check(&joined, err);
    if (status == TARN_OK)
        status = compress_whole(compression, tarn_builder_bytes(&joined), out, err);
    tarn_builder_free(&joined);
    return status;
}

static tarn_status zstd_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    contexts *own = thread_contexts();

    if (own && !own->zstd_decoder)
        own->zstd_decoder = ZSTD_createDCtx();
    if (!own || !own->zstd_decoder)
        return TARN_NO_MEMORY;
    size_t len = ZSTD_decompressDCtx(own->zstd_decoder, out, out_len, in.data, in.len);
    return len == out_len ? TARN_OK : TARN_CORRUPT;
}

static tarn_status snappy_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    return tarn_snappy_decode(in, out, out_len) ? TARN_OK : TARN_CORRUPT;
}

/* A page may hold several members, one after another. */
static tarn_status gzip_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    contexts *own = thread_contexts();
    tarn_cursor rest = tarn_cursor_over(in);
    size_t filled = 0;

    if (own && !own->gzip_decoder)
        own->gzip_decoder = libdeflate_alloc_decompressor();
    if (!own || !own->gzip_decoder)
        return TARN_NO_MEMORY;
    while (rest.left > 0) {
        size_t used;
        size_t made;
        if (libdeflate_gzip_decompress_ex(own->gzip_decoder, rest.at, rest.left, out + filled,
                                          out_len - filled, &used, &made) != LIBDEFLATE_SUCCESS)
            return TARN_CORRUPT;
        tarn_cursor_take(&rest, used);
        filled += made;
    }
    return filled == out_len ? TARN_OK : TARN_CORRUPT;
}

static tarn_status brotli_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    size_t len = out_len;
    BrotliDecoderResult result = BrotliDecoderDecompress(in.len, in.data, &len, out);

    return result == BROTLI_DECODER_RESULT_SUCCESS && len == out_len ? TARN_OK : TARN_CORRUPT;
}

/* The bytes made, or a negative number. */
static int lz4_decode_block(tarn_bytes in, uint8_t *out, size_t capacity)
{
    if (in.len > INT32_MAX || capacity > INT32_MAX)
        return -1;
    return LZ4_decompress_safe((const char *)in.data, (char *)out, (int)in.len, (int)capacity);
}

static tarn_status lz4_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    int made = lz4_decode_block(in, out, out_len);

    return made >= 0 && (size_t)made == out_len ? TARN_OK : TARN_CORRUPT;
}

static size_t take_big_endian_size(tarn_cursor *cursor)
{
    return __builtin_bswap32((uint32_t)tarn_cursor_uint(cursor, 4));
}

/* Each of Hadoop's blocks is its plain size, then chunks that each begin with their own size. */
static bool lz4_decode_hadoop(tarn_bytes in, uint8_t *out, size_t out_len)
{
    tarn_cursor rest = tarn_cursor_over(in);
    size_t filled = 0;

    while (rest.left > 0) {
        size_t end = filled + take_big_endian_size(&rest);
        if (end > out_len)
            return false;
        do {
            tarn_bytes chunk = tarn_cursor_take(&rest, take_big_endian_size(&rest));
            int made = rest.failed ? -1 : lz4_decode_block(chunk, out + filled, end - filled);
            if (made < 0)
                return false;
            filled += (size_t)made;
        } while (filled < end);
    }
    return filled == out_len;
}

static bool lz4_decode_frame(tarn_bytes in, uint8_t *out, size_t out_len)
{
    LZ4F_dctx *decoder;
    size_t made = out_len;

    if (LZ4F_isError(LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION)))
        return false;
    size_t wanted = LZ4F_decompress(decoder, out, &made, in.data, &in.len, NULL);
    LZ4F_freeDecompressionContext(decoder);
    return wanted == 0 && made == out_len;
}

/* Writers disagreed on what this codec meant, and a file does not say which of them it follows. */
static tarn_status lz4_decode_legacy(tarn_bytes in, uint8_t *out, size_t out_len)
{
    if (lz4_decode_hadoop(in, out, out_len) || lz4_decode_frame(in, out, out_len))
        return TARN_OK;
    return lz4_decode(in, out, out_len);
}

static tarn_status copy_decode(tarn_bytes in, uint8_t *out, size_t out_len)
{
    if (in.len != out_len)
        return TARN_CORRUPT;
    memcpy(out, in.data, out_len);
    return TARN_OK;
}

tarn_status tarn_codec_decompress(tarn_parquet_codec codec, tarn_bytes in, uint8_t *out,
                                  size_t out_len, tarn_error *err)
{
    static const struct {
        const char *name;
        tarn_status (*decode)(tarn_bytes in, uint8_t *out, size_t out_len);
    } decoders[] = {
        [TARN_CODEC_NONE] = {"uncompressed", copy_decode},
        [TARN_CODEC_SNAPPY] = {"snappy", snappy_decode},
        [TARN_CODEC_GZIP] = {"gzip", gzip_decode},
        [TARN_CODEC_LZO] = {"LZO", NULL},
        [TARN_CODEC_BROTLI] = {"brotli", brotli_decode},
        [TARN_CODEC_LZ4] = {"LZ4", lz4_decode_legacy},
        [TARN_CODEC_ZSTD] = {"zstd", zstd_decode},
        [TARN_CODEC_LZ4_RAW] = {"LZ4", lz4_decode},
    };

    if ((size_t)codec >= TARN_COUNT(decoders))
        return tarn_fail(err, TARN_UNSUPPORTED, "compression codec %d is unknown", (int)codec);
    if (!decoders[codec].decode)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "%s compression is not supported: rewrite the file with zstd or snappy",
                         decoders[codec].name);
    /* Some writers leave out the empty stream of a page with no values. */
    if (in.len == 0 && out_len == 0)
        return TARN_OK;

    tarn_status status = decoders[codec].decode(in, out, out_len);
    if (status == TARN_NO_MEMORY)
        return tarn_fail_no_memory(err);
    if (status != TARN_OK)
        return tarn_fail(err, status, "the page's %s data is damaged, or is not %zu bytes long",
                         decoders[codec].name, out_len);
    return TARN_OK;
}

uint32_t tarn_codec_checksum(tarn_bytes page)
{
    return libdeflate_crc32(0, page.data, page.len);
}
