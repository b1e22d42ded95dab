#include "client/parquet/read/probe.h"

#include "client/parquet/bloom.h"
#include "client/parquet/read/convert.h"
#include "common/types/order.h"

#include <stdlib.h>

#define MAX_HEADER_BYTES 64
#define MAX_WHOLE_BYTES (32 * TARN_MIB)
/* One more read costs about as much as this many more bytes in another. */
#define LOCAL_READ_BYTES (8 * TARN_KIB)
#define REMOTE_READ_BYTES TARN_MIB

/* Equal floats can differ in their bits, and so can decimals whose length is free. */
static bool has_one_spelling(const tarn_parquet_node *leaf)
{
    const tarn_type *type = &leaf->field->type;

    if (type->kind == TARN_TYPE_DECIMAL)
        return leaf->physical != TARN_PARQUET_BYTE_ARRAY &&
               leaf->physical_width <= sizeof(tarn_int128);
    return tarn_type_holds_bytes(type) ||
           ((leaf->physical == TARN_PARQUET_INT32 || leaf->physical == TARN_PARQUET_INT64) &&
            type->kind != TARN_TYPE_NULL);
}

/* A value that is too wide for the file's type is cut, which at worst lets it through. */
static uint64_t hash_of(const tarn_parquet_node *leaf, tarn_bytes order_bytes)
{
    const tarn_type *type = &leaf->field->type;
    size_t width = leaf->physical_width;
    uint8_t plain[sizeof(tarn_int128)];

    if (tarn_type_holds_bytes(type))
        return tarn_bloom_hash(order_bytes.data, order_bytes.len);
    if (leaf->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY) {
        memcpy(plain, order_bytes.data, sizeof plain);
        plain[0] ^= 0x80;
        return tarn_bloom_hash(plain + sizeof plain - width, width);
    }
    tarn_int128 stored =
        tarn_order_decode(type, order_bytes).integer * tarn_convert_multiplier(leaf);
    return tarn_bloom_hash(&stored, width);
}

/* The filter's blocks; an empty extent if there are none that Tarn understands. */
static tarn_status find_blocks(tarn_chunk_address at, tarn_extent *out, tarn_error *err)
{
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    int64_t header_len =
        chunk->bloom_bytes > 0 ? TARN_MIN(chunk->bloom_bytes, MAX_HEADER_BYTES) : MAX_HEADER_BYTES;
    tarn_extent start = tarn_parquet_footer_extent(at.footer, chunk->bloom_offset, header_len);
    uint8_t header[MAX_HEADER_BYTES];
    tarn_cursor cursor = tarn_cursor_over((tarn_bytes){header, start.len});
    size_t bytes = 0;

    *out = (tarn_extent){0};
    if (start.len == 0 || !has_one_spelling(at.leaf))
        return TARN_OK;
    TARN_TRY(tarn_object_read(at.object, start.offset, header, start.len, err));
    if (tarn_parquet_decode_bloom_header(&cursor, &bytes) && bytes % TARN_BLOOM_BLOCK_BYTES == 0)
        *out = tarn_parquet_footer_extent(at.footer, chunk->bloom_offset + (cursor.at - header),
                                          (int64_t)bytes);
    return TARN_OK;
}

/* `whole` is the filter in memory, or NULL to read a block for each value. */
static tarn_status keep_hits(tarn_chunk_address at, tarn_extent blocks, const uint8_t *whole,
                             tarn_bytes *values, size_t *count, tarn_error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < *count; i++) {
        uint64_t hash = hash_of(at.leaf, values[i]);
        size_t offset =
            tarn_bloom_block(hash, blocks.len / TARN_BLOOM_BLOCK_BYTES) * TARN_BLOOM_BLOCK_BYTES;
        uint8_t block[TARN_BLOOM_BLOCK_BYTES];
        if (!whole)
            TARN_TRY(tarn_object_read(at.object, blocks.offset + offset, block, sizeof block, err));
        if (tarn_bloom_probe(whole ? whole + offset : block, hash))
            values[kept++] = values[i];
    }
    *count = kept;
    return TARN_OK;
}

tarn_status tarn_probe_values(tarn_chunk_address at, tarn_bytes *values, size_t *count,
                              tarn_error *err)
{
    size_t read_bytes = tarn_object_is_remote(at.object) ? REMOTE_READ_BYTES : LOCAL_READ_BYTES;
    tarn_extent blocks = {0};

    if (*count > 0)
        TARN_TRY(find_blocks(at, &blocks, err));
    if (blocks.len == 0)
        return TARN_OK;
    if (*count * read_bytes < blocks.len)
        return keep_hits(at, blocks, NULL, values, count, err);
    if (blocks.len > MAX_WHOLE_BYTES)
        return TARN_OK;

    uint8_t *whole = malloc(blocks.len);
    if (!whole)
        return tarn_fail_no_memory(err);
    tarn_status status = tarn_object_read(at.object, blocks.offset, whole, blocks.len, err);
    if (status == TARN_OK)
        status = keep_hits(at, blocks, whole, values, count, err);
    free(whole);
    return status;
}

void tarn_probe_list_extent(tarn_chunk_address at, tarn_builder *extents)
{
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    tarn_extent filter =
        tarn_parquet_footer_extent(at.footer, chunk->bloom_offset, chunk->bloom_bytes);

    if (filter.len > 0 && filter.len <= REMOTE_READ_BYTES && has_one_spelling(at.leaf))
        tarn_builder_append(extents, &filter, sizeof filter);
}
