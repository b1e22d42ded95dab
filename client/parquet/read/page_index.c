#include "client/parquet/read/page_index.h"

#include "client/parquet/read/statistics.h"

#include <stdlib.h>

#define MAX_INDEX_BYTES (64 * TARN_MIB)

/* Leaves the index with no pages, or fails with TARN_CORRUPT, if the bytes are of no use. */
typedef tarn_status (*index_parser)(tarn_chunk_address at, tarn_bytes bytes, tarn_page_index *index,
                                    tarn_error *err);

static tarn_cached_indexes *cached(tarn_chunk_address at)
{
    return &at.footer->indexes[at.group * at.footer->tree.leaf_count + at.leaf->first_leaf];
}

static tarn_extent index_extent(tarn_chunk_address at, bool of_bounds)
{
    const tarn_parquet_chunk *chunk = tarn_chunk_metadata(at);
    tarn_extent extent = of_bounds
                             ? tarn_parquet_footer_extent(at.footer, chunk->column_index_offset,
                                                          chunk->column_index_bytes)
                             : tarn_parquet_footer_extent(at.footer, chunk->offset_index_offset,
                                                          chunk->offset_index_bytes);

    return extent.len <= MAX_INDEX_BYTES ? extent : (tarn_extent){0};
}

static tarn_status parse_locations(tarn_chunk_address at, tarn_bytes bytes, tarn_page_index *index,
                                   tarn_error *err)
{
    tarn_extent chunk = tarn_parquet_footer_chunk_extent(at.footer, tarn_chunk_metadata(at));
    tarn_parquet_page_location *pages = NULL;
    uint64_t free_from = chunk.offset;
    size_t count = 0;

    TARN_TRY(tarn_parquet_decode_offset_index(&index->arena, bytes, &pages, &count, err));
    for (size_t i = 0; i < count; i++) {
        const tarn_parquet_page_location *page = &pages[i];
        bool rows_ascend = i == 0 ? page->first_row == 0 : page->first_row > page[-1].first_row;
        if (!rows_ascend || (uint64_t)page->first_row >= index->rows || page->bytes <= 0 ||
            page->offset < (int64_t)free_from)
            return TARN_OK;
        free_from = (uint64_t)page->offset + (uint64_t)page->bytes;
        if (free_from > chunk.offset + chunk.len)
            return TARN_OK;
    }
    index->pages = pages;
    index->count = count;
    return TARN_OK;
}

static tarn_status parse_bounds(tarn_chunk_address at, tarn_bytes bytes, tarn_page_index *index,
                                tarn_error *err)
{
    const tarn_page_index *locations = tarn_page_index_peek(at);
    size_t count = locations->count;
    tarn_bounds *bounds = TARN_ARENA_NEW(&index->arena, tarn_bounds, count);
    const uint8_t *kept = tarn_arena_copy(&index->arena, bytes.data, bytes.len);
    tarn_parquet_page_bounds *pages = calloc(count, sizeof *pages);
    tarn_status status = bounds && kept && pages ? TARN_OK : tarn_fail_no_memory(err);

    if (status == TARN_OK)
        status = tarn_parquet_decode_column_index((tarn_bytes){kept, bytes.len}, pages, count, err);
    for (size_t i = 0; i < count && status == TARN_OK; i++) {
        tarn_parquet_statistics *statistics = &pages[i].statistics;
        uint64_t rows =
            tarn_page_index_start(locations, i + 1) - tarn_page_index_start(locations, i);
        /* Writers also mark a page as null when they kept no bounds, so only its count says so. */
        if (pages[i].only_nulls) {
            statistics->has_min = statistics->has_max = false;
            statistics->has_null_count &= (uint64_t)statistics->null_count == rows;
        }
        status = tarn_statistics_bounds(&index->arena, at.footer, at.leaf, statistics, rows,
                                        &bounds[i], err);
    }
    free(pages);
    if (status == TARN_OK) {
        index->count = count;
        index->pages = locations->pages;
        index->bounds = bounds;
    }
    return status;
}

static tarn_status read_index(tarn_chunk_address at, tarn_extent extent, index_parser parse,
                              tarn_page_index *index, tarn_error *err)
{
    uint8_t *bytes = malloc(extent.len);
    tarn_status status = TARN_OK;

    if (!bytes)
        return tarn_fail_no_memory(err);
    TARN_TRY_DONE(tarn_object_read(at.object, extent.offset, bytes, extent.len, err));
    if (parse(at, (tarn_bytes){bytes, extent.len}, index, NULL) == TARN_NO_MEMORY)
        status = tarn_fail_no_memory(err);
done:
    free(bytes);
    return status;
}

static tarn_status load(tarn_chunk_address at, tarn_extent extent, index_parser parse,
                        tarn_page_index *_Atomic *slot, const tarn_page_index **out,
                        tarn_error *err)
{
    static const tarn_page_index no_pages;
    tarn_page_index *first = atomic_load(slot);

    if (first || extent.len == 0) {
        *out = first ? first : &no_pages;
        return TARN_OK;
    }
    tarn_page_index *index = calloc(1, sizeof *index);
    if (!index)
        return tarn_fail_no_memory(err);
    index->rows = tarn_chunk_rows(at);

    tarn_status status = read_index(at, extent, parse, index, err);
    if (status == TARN_OK && atomic_compare_exchange_strong(slot, &first, index)) {
        atomic_fetch_add(&at.footer->index_bytes, sizeof *index + index->arena.held_bytes);
        *out = index;
        return TARN_OK;
    }
    tarn_page_index_free(index);
    if (status == TARN_OK)
        *out = first;
    return status;
}

tarn_status tarn_page_index_locations(tarn_chunk_address at, const tarn_page_index **out,
                                      tarn_error *err)
{
    return load(at, index_extent(at, false), parse_locations, &cached(at)->locations, out, err);
}

tarn_status tarn_page_index_bounds(tarn_chunk_address at, const tarn_page_index **out,
                                   tarn_error *err)
{
    const tarn_page_index *locations = NULL;

    TARN_TRY(tarn_page_index_locations(at, &locations, err));
    return load(at, locations->count > 0 ? index_extent(at, true) : (tarn_extent){0}, parse_bounds,
                &cached(at)->bounds, out, err);
}

const tarn_page_index *tarn_page_index_peek(tarn_chunk_address at)
{
    const tarn_page_index *index = atomic_load(&cached(at)->locations);
    return index && index->count > 0 ? index : NULL;
}

void tarn_page_index_list_extents(tarn_chunk_address at, bool with_bounds, tarn_builder *extents)
{
    tarn_extent locations = index_extent(at, false);
    tarn_extent bounds = index_extent(at, true);

    if (locations.len > 0 && !atomic_load(&cached(at)->locations))
        tarn_builder_append(extents, &locations, sizeof locations);
    if (with_bounds && bounds.len > 0 && !atomic_load(&cached(at)->bounds))
        tarn_builder_append(extents, &bounds, sizeof bounds);
}

void tarn_page_index_free(tarn_page_index *index)
{
    if (!index)
        return;
    tarn_arena_free(&index->arena);
    free(index);
}

size_t tarn_page_index_find(const tarn_page_index *index, uint64_t row)
{
    size_t page = 0;

    for (size_t left = index->count; left > 1; left -= left / 2)
        if (tarn_page_index_start(index, page + left / 2) <= row)
            page += left / 2;
    return page;
}
