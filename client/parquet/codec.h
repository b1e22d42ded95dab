/* Page compression. Thread-safe: each thread keeps its own contexts until it ends. */
#ifndef TARN_PARQUET_CODEC_H
#define TARN_PARQUET_CODEC_H

#include "client/parquet/format.h"

typedef struct {
    tarn_parquet_codec codec;
    int level;
} tarn_compression;

/* How hard zstd works on a page, cheapest first. Other codecs have only the last. */
typedef enum {
    TARN_EFFORT_STORE,   /* the bytes as they are, in a frame */
    TARN_EFFORT_ENTROPY, /* Huffman codes, with no search for repeats */
    TARN_EFFORT_FULL,
} tarn_effort;

/* From users' options. A NULL name is zstd, and level 0 is the codec's default. */
TARN_CHECKED tarn_status tarn_compression_parse(const char *name, int level, tarn_compression *out,
                                                tarn_error *err);

/* A level above the default asks for small files, so no page then gets less than full effort. */
static inline bool tarn_compression_has_efforts(tarn_compression compression)
{
    return compression.codec == TARN_CODEC_ZSTD && compression.level == 1;
}

/*
 * Appends `head` and `body`, joined and compressed, to `out`. Together they are under 2 GiB. The
 * effort is for the body; zstd keeps the head, which is of another nature, out of its code tables.
 */
TARN_CHECKED tarn_status tarn_codec_compress(tarn_compression compression, tarn_effort effort,
                                             tarn_bytes head, tarn_bytes body, tarn_builder *out,
                                             tarn_error *err);

/*
 * Fills exactly out_len bytes or fails with TARN_CORRUPT. A codec that Tarn lacks, or a number that
 * names none, is TARN_UNSUPPORTED.
 */
TARN_CHECKED tarn_status tarn_codec_decompress(tarn_parquet_codec codec, tarn_bytes in,
                                               uint8_t *out, size_t out_len, tarn_error *err);

/* The CRC-32 of a page header. */
uint32_t tarn_codec_checksum(tarn_bytes page);

#endif
