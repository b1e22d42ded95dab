/*
 * A column chunk's page index. It is loaded on first need and then stays with the footer, so a
 * lookup in a cached file reads no metadata. Thread-safe.
 *
 * An index is only an aid: one that is absent, or makes no sense, comes back with no pages.
 */
#ifndef TARN_PARQUET_READ_PAGE_INDEX_H
#define TARN_PARQUET_READ_PAGE_INDEX_H

#include "client/parquet/read/footer_parts.h"
#include "common/types/order.h"

typedef struct tarn_page_index {
    tarn_arena arena;
    size_t count;
    uint64_t rows;
    const tarn_parquet_page_location *pages;
    const tarn_bounds *bounds; /* only from tarn_page_index_bounds() */
} tarn_page_index;

TARN_CHECKED tarn_status tarn_page_index_locations(tarn_chunk_address at,
                                                   const tarn_page_index **out, tarn_error *err);
/* The same with bounds, for a flat column. */
TARN_CHECKED tarn_status tarn_page_index_bounds(tarn_chunk_address at, const tarn_page_index **out,
                                                tarn_error *err);

/* The locations if they are loaded and list any page, and otherwise NULL. */
const tarn_page_index *tarn_page_index_peek(tarn_chunk_address at);

/* Adds the extents that loading would still have to read to an array of them. */
void tarn_page_index_list_extents(tarn_chunk_address at, bool with_bounds, tarn_builder *extents);

void tarn_page_index_free(tarn_page_index *index);

/* The page that holds a row of the row group. */
size_t tarn_page_index_find(const tarn_page_index *index, uint64_t row);

/* Where a page's rows start in the row group; for the count of pages, where they all end. */
static inline uint64_t tarn_page_index_start(const tarn_page_index *index, size_t page)
{
    return page < index->count ? (uint64_t)index->pages[page].first_row : index->rows;
}

#endif
