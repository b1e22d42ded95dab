#include "client/parquet/write/chunk.h"

#include "client/parquet/bloom.h"
#include "client/parquet/write/page.h"

#include <stdlib.h>

#define PIECE_MAX_BYTES TARN_MIB

typedef struct {
    const tarn_plan_leaf *leaf;
    tarn_encoded_chunk *out;
    size_t rows_done;
    tarn_shredded_page page;
    tarn_page_encoder encoder;
    tarn_builder header;
    tarn_builder page_extremes; /* a tarn_extremes each */
    tarn_builder hashes;        /* a uint64 each */
} chunk_writer;

/* Pieces grow with the chunk and never move, and the large ones come from reused blocks. */
static tarn_status make_room(tarn_encoded_chunk *chunk, size_t len, uint8_t **room, tarn_error *err)
{
    tarn_chunk_piece *last = chunk->piece_count ? &chunk->pieces[chunk->piece_count - 1] : NULL;

    if (!last || last->buffer->size - last->len < len) {
        size_t size = last ? TARN_MIN(4 * last->buffer->size, PIECE_MAX_BYTES) : 0;
        TARN_TRY(tarn_array_reserve(&chunk->pieces, chunk->piece_count, &chunk->piece_capacity,
                                    sizeof *chunk->pieces, err));
        last = &chunk->pieces[chunk->piece_count];
        *last = (tarn_chunk_piece){.buffer = tarn_buffer_new(TARN_MAX(size, len))};
        if (!last->buffer)
            return tarn_fail_no_memory(err);
        chunk->piece_count++;
    }
    *room = last->buffer->data + last->len;
    last->len += len;
    return TARN_OK;
}

/* Appends the header of the encoder's page, and counts the page in the chunk's totals. */
static void put_header(chunk_writer *writer, tarn_builder *out)
{
    const tarn_parquet_page_header *header = &writer->encoder.header;
    tarn_parquet_chunk *chunk = &writer->out->record.chunk;

    tarn_metadata_put_page_header(header, out);
    chunk->encodings |= 1U << header->encoding;
    chunk->uncompressed_bytes += (int64_t)out->len + header->uncompressed_bytes;
    chunk->compressed_bytes += (int64_t)out->len + header->compressed_bytes;
}

static tarn_status store_data_page(chunk_writer *writer, tarn_error *err)
{
    tarn_chunk_record *record = &writer->out->record;
    const tarn_builder *compressed = &writer->encoder.compressed;
    tarn_builder *header = &writer->header;
    tarn_parquet_page_location location = {.offset = record->chunk.compressed_bytes,
                                           .first_row = (int64_t)writer->rows_done};
    uint8_t *room;

    header->len = 0;
    put_header(writer, header);
    TARN_TRY(tarn_builder_check(header, err));
    TARN_TRY(make_room(writer->out, header->len + compressed->len, &room, err));
    memcpy(room, header->data, header->len);
    memcpy(room + header->len, compressed->data, compressed->len);

    location.bytes = (int32_t)(header->len + compressed->len);
    tarn_builder_append(&writer->out->locations, &location, sizeof location);
    record->data_pages[writer->encoder.header.encoding]++;
    record->chunk.value_count += writer->encoder.header.value_count;
    record->chunk.unencoded_bytes += (int64_t)writer->page.values.data.len;
    writer->rows_done += writer->page.rows;
    return TARN_OK;
}

/* Leaves out a repeat of the value before, so that a sorted column's filter suits its values. */
static void add_hashes(tarn_builder *hashes, const tarn_page_values *values)
{
    uint64_t *room = (uint64_t *)tarn_builder_reserve(hashes, values->count * sizeof *room);
    uint64_t previous = 0;
    size_t count = 0;

    if (!room)
        return;
    for (size_t i = 0; i < values->count; i++) {
        tarn_bytes value = tarn_page_values_at(values, i);
        uint64_t hash = tarn_bloom_hash(value.data, value.len);
        room[count] = hash;
        count += i == 0 || hash != previous;
        previous = hash;
    }
    hashes->len += count * sizeof *room;
}

static tarn_status add_page(chunk_writer *writer, tarn_error *err)
{
    const tarn_page_values *values = &writer->page.values;
    tarn_extremes extremes;

    TARN_TRY(tarn_page_encode(&writer->encoder, &writer->page, err));
    TARN_TRY(tarn_extremes_find(writer->leaf, tarn_page_distinct(&writer->encoder, values),
                                &extremes, err));
    extremes.null_count = writer->page.levels.definitions.len - values->count;
    tarn_builder_append(&writer->page_extremes, &extremes, sizeof extremes);
    tarn_extremes_merge(writer->leaf, &writer->out->record.extremes, &extremes);
    if (writer->leaf->has_bloom && writer->encoder.header.encoding != TARN_ENCODING_RLE_DICTIONARY)
        add_hashes(&writer->hashes, values);
    return store_data_page(writer, err);
}

static void put_bloom(const tarn_builder *hashes, tarn_builder *out)
{
    size_t count = hashes->len / sizeof(uint64_t);
    size_t blocks = tarn_bloom_block_count(count);
    size_t len = blocks * TARN_BLOOM_BLOCK_BYTES;

    tarn_metadata_put_bloom_header(len, out);
    uint8_t *filter = tarn_builder_reserve(out, len);
    if (!filter)
        return;
    memset(filter, 0, len);
    tarn_bloom_insert(filter, blocks, (const uint64_t *)hashes->data, count);
    out->len += len;
}

static tarn_status finish(chunk_writer *writer, tarn_error *err)
{
    const tarn_page_values *entries = &writer->encoder.dictionary.entries;
    tarn_encoded_chunk *out = writer->out;

    if (entries->count > 0) {
        TARN_TRY(tarn_page_encode_dictionary(&writer->encoder, err));
        put_header(writer, &out->dictionary_page);
        tarn_builder_append(&out->dictionary_page, writer->encoder.compressed.data,
                            writer->encoder.compressed.len);
    }
    if (writer->leaf->has_bloom) {
        add_hashes(&writer->hashes, entries);
        put_bloom(&writer->hashes, &out->bloom);
    }
    tarn_metadata_put_column_index(writer->leaf, (const tarn_extremes *)writer->page_extremes.data,
                                   writer->page_extremes.len / sizeof(tarn_extremes),
                                   &out->column_index);
    if (writer->hashes.failed || writer->page_extremes.failed || out->dictionary_page.failed ||
        out->locations.failed || out->column_index.failed || out->bloom.failed)
        return tarn_fail_no_memory(err);
    return TARN_OK;
}

tarn_status tarn_chunk_encode(const tarn_plan_leaf *leaf, const tarn_chunk_options *options,
                              tarn_shred_source source, size_t rows, tarn_encoded_chunk *out,
                              tarn_error *err)
{
    chunk_writer writer = {
        .leaf = leaf,
        .out = out,
        .encoder = {.leaf = leaf, .compression = options->compression, .chunk_rows = rows},
    };
    tarn_status status;

    out->record.chunk = (tarn_parquet_chunk){
        .physical = leaf->physical,
        .codec = options->compression.codec,
        .encodings = 1U << TARN_ENCODING_RLE,
    };
    while (writer.rows_done < rows) {
        TARN_TRY_DONE(tarn_shred_page(&writer.page, leaf, &source, options->page_bytes, err));
        TARN_TRY_DONE(add_page(&writer, err));
    }
    status = finish(&writer, err);
done:
    tarn_shredded_page_free(&writer.page);
    tarn_page_encoder_free(&writer.encoder);
    tarn_builder_free(&writer.header);
    tarn_builder_free(&writer.page_extremes);
    tarn_builder_free(&writer.hashes);
    if (status != TARN_OK)
        tarn_error_prefix(err, "column \"%s\"", leaf->names[0]);
    return status;
}

void tarn_encoded_chunk_free(tarn_encoded_chunk *chunk)
{
    for (size_t i = 0; i < chunk->piece_count; i++)
        tarn_buffer_release(chunk->pieces[i].buffer);
    free(chunk->pieces);
    tarn_builder_free(&chunk->dictionary_page);
    tarn_builder_free(&chunk->locations);
    tarn_builder_free(&chunk->column_index);
    tarn_builder_free(&chunk->bloom);
    *chunk = (tarn_encoded_chunk){0};
}
