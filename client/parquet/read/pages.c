#include "client/parquet/read/pages.h"

#include "client/parquet/codec.h"

#include <inttypes.h>

/* A read takes this much more than its page, which usually brings the next header along. */
#define HEADER_GUESS_BYTES 512
/* Small chunks and tiny pages come many to a read. */
#define LEAST_READ_BYTES (8 * TARN_KIB)
#define MAX_HEADER_BYTES (16 * TARN_MIB)

typedef struct {
    tarn_parquet_page_header header;
    uint64_t body;
    uint64_t end;
} page_place;

static uint64_t chunk_end(const tarn_pages *pages)
{
    return pages->extent.offset + pages->extent.len;
}

tarn_status tarn_pages_open(tarn_pages *pages, tarn_chunk_address at, tarn_error *err)
{
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    tarn_extent extent = tarn_parquet_footer_chunk_extent(at.footer, chunk);

    tarn_pages_close(pages);
    if (extent.len == 0)
        return tarn_fail(err, TARN_CORRUPT, "the pages of row group %zu lie outside the file",
                         at.group);
    if (chunk->physical != at.leaf->physical)
        return tarn_fail(err, TARN_CORRUPT, "row group %zu has another type than the schema",
                         at.group);
    *pages = (tarn_pages){.at = at,
                          .extent = extent,
                          .offset = extent.offset,
                          .entries = chunk->value_count,
                          .index = tarn_page_index_peek(at)};
    return TARN_OK;
}

void tarn_pages_close(tarn_pages *pages)
{
    tarn_buffer_release(pages->window);
    *pages = (tarn_pages){0};
}

bool tarn_pages_have_more(const tarn_pages *pages)
{
    return pages->index ? pages->next_indexed < pages->index->count
                        : pages->entries > 0 && pages->offset < chunk_end(pages);
}

/* What the window holds from an offset on. */
static tarn_bytes held_from(const tarn_pages *pages, uint64_t offset)
{
    uint64_t skipped = offset - pages->window_offset;

    if (!pages->window || skipped > pages->window->size)
        return (tarn_bytes){0};
    return (tarn_bytes){pages->window->data + skipped, pages->window->size - skipped};
}

/* Makes the window these bytes, or as many as the chunk has, reading only what it lacks. */
static tarn_status move_window(tarn_pages *pages, uint64_t offset, size_t len, tarn_error *err)
{
    tarn_bytes held = held_from(pages, offset);
    tarn_buffer *window = tarn_buffer_new(TARN_MIN(len, chunk_end(pages) - offset));
    tarn_status status = TARN_OK;

    if (!window)
        return tarn_fail_no_memory(err);
    size_t kept = TARN_MIN(held.len, window->size);
    if (kept > 0)
        memcpy(window->data, held.data, kept);
    if (kept < window->size)
        status = tarn_object_read(pages->at.object, offset + kept, window->data + kept,
                                  window->size - kept, err);
    tarn_buffer_release(status == TARN_OK ? pages->window : window);
    if (status == TARN_OK) {
        pages->window = window;
        pages->window_offset = offset;
    }
    return status;
}

/* Reads `guess` bytes if the header is not in the window yet, and more if that is too few. */
static tarn_status read_header(tarn_pages *pages, uint64_t offset, size_t guess, page_place *out,
                               tarn_error *err)
{
    for (;;) {
        tarn_bytes held = held_from(pages, offset);
        tarn_cursor cursor = tarn_cursor_over(held);
        if (tarn_parquet_decode_page_header(&cursor, &out->header)) {
            out->body = offset + held.len - cursor.left;
            out->end = out->body + (uint64_t)out->header.compressed_bytes;
            if (out->end <= chunk_end(pages))
                return TARN_OK;
        }
        if (!cursor.failed || held.len >= TARN_MIN(MAX_HEADER_BYTES, chunk_end(pages) - offset))
            return tarn_fail(err, TARN_CORRUPT, "the page header at byte %" PRIu64 " is damaged",
                             offset);
        TARN_TRY(move_window(pages, offset, TARN_MAX(guess, held.len * 4), err));
    }
}

/* No codec but brotli can give more than this for each byte. */
static size_t most_expansion(tarn_parquet_codec codec)
{
    switch (codec) {
    case TARN_CODEC_BROTLI:
        return INT32_MAX;
    case TARN_CODEC_ZSTD:
        return 32 * TARN_KIB;
    default:
        return 2 * TARN_KIB;
    }
}

static tarn_status decompress(tarn_parquet_codec codec, tarn_bytes stored, tarn_page *page,
                              tarn_error *err)
{
    size_t len = (size_t)page->header.uncompressed_bytes;
    size_t levels = (size_t)page->header.repetition_bytes + (size_t)page->header.definition_bytes;

    if (len > stored.len * most_expansion(codec))
        return tarn_fail(err, TARN_CORRUPT, "a page of %zu bytes claims to expand to %zu",
                         stored.len, len);
    tarn_buffer *buffer = tarn_buffer_new(len);
    if (!buffer)
        return tarn_fail_no_memory(err);
    if (levels > 0)
        memcpy(buffer->data, stored.data, levels);
    tarn_status status =
        tarn_codec_decompress(codec, (tarn_bytes){stored.data + levels, stored.len - levels},
                              buffer->data + levels, len - levels, err);
    if (status != TARN_OK) {
        tarn_buffer_release(buffer);
        return status;
    }
    page->buffer = buffer;
    page->bytes = (tarn_bytes){buffer->data, len};
    return TARN_OK;
}

static tarn_status read_body(tarn_pages *pages, const page_place *place, size_t extra,
                             tarn_page *out, tarn_error *err)
{
    tarn_parquet_codec codec = tarn_chunk_metadata(pages->at)->codec;
    size_t len = (size_t)place->header.compressed_bytes;
    tarn_page page = {.header = place->header};

    if (held_from(pages, place->body).len < len)
        TARN_TRY(move_window(pages, place->body, len + extra, err));
    tarn_bytes stored = {held_from(pages, place->body).data, len};
    if (page.header.has_crc && tarn_codec_checksum(stored) != page.header.crc)
        return tarn_fail(err, TARN_CORRUPT, "the page at byte %" PRIu64 " fails its checksum",
                         place->body);
    if (codec == TARN_CODEC_NONE || !page.header.is_compressed) {
        page.buffer = tarn_buffer_retain(pages->window);
        page.bytes = stored;
    } else {
        TARN_TRY(decompress(codec, stored, &page, err));
    }

    /* A merge keeps thousands of columns open, so none holds on to a compressed page. */
    size_t ahead = held_from(pages, place->end).len;
    tarn_status status = pages->window->size > LEAST_READ_BYTES + ahead
                             ? move_window(pages, place->end, ahead, err)
                             : TARN_OK;
    if (status == TARN_OK)
        *out = page;
    else
        tarn_buffer_release(page.buffer);
    return status;
}

static bool is_data(const page_place *place)
{
    return place->header.kind == TARN_PAGE_DATA || place->header.kind == TARN_PAGE_DATA_V2;
}

static void pass(tarn_pages *pages, const page_place *place)
{
    pages->offset = place->end;
    pages->entries -= is_data(place) ? place->header.value_count : 0;
    pages->next_indexed += pages->index != NULL;
}

static tarn_status find_indexed(tarn_pages *pages, page_place *out, tarn_error *err)
{
    const tarn_page_index *index = pages->index;
    const tarn_parquet_page_location *page = &index->pages[pages->next_indexed];
    uint64_t rows =
        tarn_page_index_start(index, pages->next_indexed + 1) - (uint64_t)page->first_row;

    TARN_TRY(read_header(pages, (uint64_t)page->offset, (size_t)page->bytes, out, err));
    if (!is_data(out) ||
        (pages->at.leaf->repeat_level == 0 && (uint64_t)out->header.value_count != rows))
        return tarn_fail(err, TARN_CORRUPT,
                         "the page at byte %" PRId64 " is not the one that the page index lists",
                         page->offset);
    return TARN_OK;
}

static tarn_status find_data_page(tarn_pages *pages, page_place *out, tarn_error *err)
{
    while (tarn_pages_have_more(pages)) {
        if (pages->index)
            return find_indexed(pages, out, err);
        TARN_TRY(read_header(pages, pages->offset, LEAST_READ_BYTES, out, err));
        if (is_data(out))
            return TARN_OK;
        pass(pages, out);
    }
    return tarn_fail(err, TARN_CORRUPT, "the pages of row group %zu hold too few rows",
                     pages->at.group);
}

tarn_status tarn_pages_next(tarn_pages *pages, tarn_page *out, tarn_error *err)
{
    page_place place;

    TARN_TRY(find_data_page(pages, &place, err));
    pass(pages, &place);
    return read_body(pages, &place, pages->index ? 0 : HEADER_GUESS_BYTES, out, err);
}

tarn_status tarn_pages_dictionary(tarn_pages *pages, tarn_page *out, tarn_error *err)
{
    uint64_t start = pages->extent.offset;
    size_t guess =
        pages->index ? (uint64_t)pages->index->pages[0].offset - start : LEAST_READ_BYTES;
    page_place place;

    TARN_TRY(read_header(pages, start, TARN_MAX(guess, 1), &place, err));
    if (place.header.kind != TARN_PAGE_DICTIONARY)
        return tarn_fail(err, TARN_CORRUPT, "row group %zu lacks its dictionary", pages->at.group);
    if (place.header.encoding != TARN_ENCODING_PLAIN &&
        place.header.encoding != TARN_ENCODING_PLAIN_DICTIONARY)
        return tarn_fail(err, TARN_UNSUPPORTED, "Parquet encoding %d is not one for a dictionary",
                         (int)place.header.encoding);
    return read_body(pages, &place, 0, out, err);
}

static tarn_status load_index(tarn_pages *pages, tarn_error *err)
{
    const tarn_page_index *index = NULL;

    TARN_TRY(tarn_page_index_locations(pages->at, &index, err));
    while (pages->next_indexed < index->count &&
           (uint64_t)index->pages[pages->next_indexed].offset < pages->offset)
        pages->next_indexed++;
    pages->index = index->count > 0 ? index : NULL;
    return TARN_OK;
}

tarn_status tarn_pages_seek(tarn_pages *pages, uint64_t row, uint64_t *start, tarn_error *err)
{
    if (!pages->index)
        TARN_TRY(load_index(pages, err));
    if (pages->index) {
        size_t page = tarn_page_index_find(pages->index, row);
        if (page >= pages->next_indexed) {
            pages->next_indexed = page;
            *start = tarn_page_index_start(pages->index, page);
        }
        return TARN_OK;
    }
    /* Outside lists, a header's count of values is its count of rows. */
    while (pages->at.leaf->repeat_level == 0) {
        page_place place;
        TARN_TRY(find_data_page(pages, &place, err));
        if (*start + (uint64_t)place.header.value_count > row)
            break;
        *start += (uint64_t)place.header.value_count;
        pass(pages, &place);
    }
    return TARN_OK;
}
