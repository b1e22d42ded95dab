/* Walks the pages of one column chunk: reads them, checks them and decompresses them. */
#ifndef TARN_PARQUET_READ_PAGES_H
#define TARN_PARQUET_READ_PAGES_H

#include "client/arrow/buffer.h"
#include "client/parquet/read/page_index.h"

typedef struct {
    tarn_parquet_page_header header;
    tarn_buffer *buffer;
    tarn_bytes bytes; /* levels, then values; with a buffer's padding after them */
} tarn_page;

/* Start from {0}. */
typedef struct {
    tarn_chunk_address at;
    tarn_extent extent;
    uint64_t offset; /* of the next page */
    int64_t entries; /* that the pages from there on should hold; unused with an index */
    const tarn_page_index *index; /* NULL unless it is loaded and lists pages */
    size_t next_indexed;
    /* The bytes last read from the file. */
    tarn_buffer *window;
    uint64_t window_offset;
} tarn_pages;

TARN_CHECKED tarn_status tarn_pages_open(tarn_pages *pages, tarn_chunk_address at, tarn_error *err);
void tarn_pages_close(tarn_pages *pages);

bool tarn_pages_have_more(const tarn_pages *pages);

/* The next data page. The caller releases its buffer. */
TARN_CHECKED tarn_status tarn_pages_next(tarn_pages *pages, tarn_page *out, tarn_error *err);
TARN_CHECKED tarn_status tarn_pages_dictionary(tarn_pages *pages, tarn_page *out, tarn_error *err);

/*
 * Passes over as many pages as it can before `row` without decompressing them. Rows count from the
 * top of the row group. *start comes in as the next page's first row if that is known, which it
 * must be outside lists; it is changed only if the next page is at or before `row`.
 */
TARN_CHECKED tarn_status tarn_pages_seek(tarn_pages *pages, uint64_t row, uint64_t *start,
                                         tarn_error *err);

#endif
