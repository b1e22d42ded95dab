#include "client/parquet/codec.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

#include <lz4.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <zstd.h>

static const char *const names[] = {"zstd", "snappy", "lz4", "gzip", "brotli", "none"};

typedef enum {
    NOISE,
    HEX_DIGITS,
    PHRASES,
    ZEROS,
    NATURE_COUNT
} nature;

static tarn_builder make(nature kind, size_t len, uint64_t *seed)
{
    tarn_builder made = {0};

    tarn_builder_reserve(&made, len);
    while (made.len < len) {
        uint64_t number = kind == ZEROS ? 0 : test_random(seed);
        if (kind == HEX_DIGITS)
            tarn_builder_hex(&made, (tarn_bytes){(uint8_t *)&number, sizeof number});
        else if (kind == PHRASES)
            tarn_builder_printf(&made, "the order numbered %d was shipped; ", (int)(number % 50));
        else
            tarn_builder_append(&made, &number, sizeof number);
    }
    made.len = len;
    return made;
}

static tarn_builder compressed(const char *name, tarn_effort effort, tarn_bytes head,
                               tarn_bytes body)
{
    tarn_compression compression;
    tarn_builder out = {0};

    OK(tarn_compression_parse(name, 0, &compression, &err));
    OK(tarn_codec_compress(compression, effort, head, body, &out, &err));
    return out;
}

static tarn_parquet_codec codec_named(const char *name)
{
    tarn_compression compression;

    OK(tarn_compression_parse(name, 0, &compression, &err));
    return compression.codec;
}

static void check_decodes(tarn_parquet_codec codec, tarn_bytes in, tarn_bytes expected)
{
    uint8_t *out = malloc(expected.len + 1);

    OK(tarn_codec_decompress(codec, in, out, expected.len, &err));
    REQUIRE(tarn_bytes_equal((tarn_bytes){out, expected.len}, expected), "the bytes differ");
    free(out);
}

TEST_EACH(every_codec_and_effort_gives_the_bytes_back, TARN_COUNT(names))
{
    static const size_t lengths[] = {0, 1, 127, 128, 255, 256, 5000, 131072, 131073, 300000};
    uint64_t seed = 1;

    for (int round = 0; round < (_i == 0 ? 600 : 30); round++) {
        size_t head_len = lengths[test_below(&seed, TARN_COUNT(lengths))];
        size_t body_len = lengths[test_below(&seed, TARN_COUNT(lengths))];
        tarn_builder whole = make((nature)test_below(&seed, NATURE_COUNT), head_len, &seed);
        tarn_builder body = make((nature)test_below(&seed, NATURE_COUNT), body_len, &seed);
        tarn_builder out = compressed(names[_i], (tarn_effort)(round % 3),
                                      tarn_builder_bytes(&whole), tarn_builder_bytes(&body));

        tarn_builder_append(&whole, body.data, body.len);
        check_decodes(codec_named(names[_i]), tarn_builder_bytes(&out), tarn_builder_bytes(&whole));
        tarn_builder_free(&whole);
        tarn_builder_free(&body);
        tarn_builder_free(&out);
    }
}

/* Java's and Rust's readers stream, and some take only a page's first frame. */
TEST_EACH(a_zstd_page_is_one_frame_that_streams_in_a_small_window, 2)
{
    uint64_t seed = 2;
    tarn_builder head = make(HEX_DIGITS, 200000, &seed);
    tarn_builder body = make(PHRASES, _i ? 9 * TARN_MIB : 1000, &seed);
    tarn_builder out =
        compressed("zstd", TARN_EFFORT_FULL, tarn_builder_bytes(&head), tarn_builder_bytes(&body));
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    ZSTD_inBuffer in = {out.data, out.len, 0};
    size_t total = 0;

    ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, 23);
    for (size_t wanted = 1; wanted > 0;) {
        uint8_t piece[4096];
        ZSTD_outBuffer room = {piece, sizeof piece, 0};
        wanted = ZSTD_decompressStream(decoder, &room, &in);
        REQUIRE(!ZSTD_isError(wanted), "%s", ZSTD_getErrorName(wanted));
        total += room.pos;
    }
    ck_assert_uint_eq(total, head.len + body.len);
    ck_assert_uint_eq(in.pos, out.len);
    ZSTD_freeDCtx(decoder);
    tarn_builder_free(&head);
    tarn_builder_free(&body);
    tarn_builder_free(&out);
}

static size_t zstd_size(nature kind, tarn_effort effort)
{
    tarn_builder body = make(kind, 100000, &(uint64_t){3});
    tarn_builder out = compressed("zstd", effort, (tarn_bytes){0}, tarn_builder_bytes(&body));
    size_t len = out.len;

    tarn_builder_free(&body);
    tarn_builder_free(&out);
    return len;
}

TEST(each_effort_finds_its_own_kind_of_redundancy)
{
    ck_assert_uint_ge(zstd_size(HEX_DIGITS, TARN_EFFORT_STORE), 100000);
    ck_assert_uint_lt(zstd_size(HEX_DIGITS, TARN_EFFORT_ENTROPY), 50100);
    ck_assert_uint_gt(zstd_size(PHRASES, TARN_EFFORT_ENTROPY), 40000);
    ck_assert_uint_lt(zstd_size(PHRASES, TARN_EFFORT_FULL), 15000);
}

TEST_EACH(a_page_that_is_cut_or_of_another_length_is_corrupt, TARN_COUNT(names))
{
    tarn_builder body = make(PHRASES, 1000, &(uint64_t){4});
    tarn_builder out =
        compressed(names[_i], TARN_EFFORT_FULL, (tarn_bytes){0}, tarn_builder_bytes(&body));
    tarn_parquet_codec codec = codec_named(names[_i]);
    tarn_bytes page = tarn_builder_bytes(&out);
    uint8_t room[1001];

    FAILS(tarn_codec_decompress(codec, page, room, 999, &err), TARN_CORRUPT, "999 bytes");
    FAILS(tarn_codec_decompress(codec, page, room, 1001, &err), TARN_CORRUPT, "1001 bytes");
    for (page.len = 0; page.len < out.len; page.len++)
        FAILS(tarn_codec_decompress(codec, page, room, 1000, &err), TARN_CORRUPT, "damaged");
    tarn_builder_free(&body);
    tarn_builder_free(&out);
}

TEST(a_gzip_page_may_hold_several_members)
{
    tarn_builder first =
        compressed("gzip", TARN_EFFORT_FULL, tarn_bytes_of("a"), tarn_bytes_of("b"));
    tarn_builder second = compressed("gzip", TARN_EFFORT_FULL, (tarn_bytes){0}, tarn_bytes_of("c"));

    tarn_builder_append(&first, second.data, second.len);
    check_decodes(TARN_CODEC_GZIP, tarn_builder_bytes(&first), tarn_bytes_of("abc"));
    tarn_builder_free(&first);
    tarn_builder_free(&second);
}

TEST(the_old_lz4_codec_reads_in_all_three_framings)
{
    const char *text = "again and again and again and again and again";
    uint8_t page[200];
    int len = LZ4_compress_default(text, (char *)page + 8, (int)strlen(text), 100);
    uint32_t sizes[] = {__builtin_bswap32((uint32_t)strlen(text)),
                        __builtin_bswap32((uint32_t)len)};

    memcpy(page, sizes, sizeof sizes);
    check_decodes(TARN_CODEC_LZ4, (tarn_bytes){page, (size_t)len + 8}, tarn_bytes_of(text));
    check_decodes(TARN_CODEC_LZ4, (tarn_bytes){page + 8, (size_t)len}, tarn_bytes_of(text));
    size_t framed = LZ4F_compressFrame(page, sizeof page, text, strlen(text), NULL);
    check_decodes(TARN_CODEC_LZ4, (tarn_bytes){page, framed}, tarn_bytes_of(text));
}

TEST(unsupported_codecs_and_levels_are_refused_by_name)
{
    tarn_compression compression;
    tarn_bytes page = tarn_bytes_of("x");
    uint8_t room[1];

    FAILS(tarn_codec_decompress(TARN_CODEC_LZO, page, room, 1, &err), TARN_UNSUPPORTED, "LZO");
    FAILS(tarn_codec_decompress(99, page, room, 1, &err), TARN_UNSUPPORTED, "codec 99");
    FAILS(tarn_compression_parse("rar", 0, &compression, &err), TARN_INVALID, "\"rar\"");
    FAILS(tarn_compression_parse("ZSTD", 23, &compression, &err), TARN_INVALID, "1 to 22");
    FAILS(tarn_compression_parse("snappy", 1, &compression, &err), TARN_INVALID, "no level");
}

TEST(the_checksum_is_the_standard_crc32)
{
    ck_assert_uint_eq(tarn_codec_checksum(tarn_bytes_of("123456789")), 0xcbf43926);
}
