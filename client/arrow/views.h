/* Loops over the views of a text or binary column. */
#ifndef TARN_ARROW_VIEWS_H
#define TARN_ARROW_VIEWS_H

#include "client/arrow/column.h"

typedef struct {
    size_t bytes;      /* of all values */
    size_t heap_bytes; /* of those that are not inline */
    uint32_t longest;
} tarn_views_size;

tarn_views_size tarn_views_measure(const tarn_view *views, size_t count);

/*
 * Both copy text out of rows [start, start + count), whose longest value is given, to `text`,
 * which has a buffer's padding after it.
 *
 * flatten copies every value and writes count + 1 offsets, from 0, of 4 or 8 bytes each.
 * repack copies the values that are not inline and writes views that find them in heap `heap`.
 */
void tarn_views_flatten(const tarn_column *column, size_t start, size_t count, uint32_t longest,
                        uint8_t *text, void *offsets, size_t offset_width);
void tarn_views_repack(const tarn_column *column, size_t start, size_t count, uint32_t longest,
                       uint8_t *text, uint32_t heap, tarn_view *views);

/* The lowest and highest heap that the column points at. False if it points at none. */
bool tarn_views_heap_range(const tarn_column *column, uint32_t *first, uint32_t *last);
/* Copies views, adding `shift` (modulo 2^32) to each heap index. */
void tarn_views_rebase(const tarn_view *views, size_t count, uint32_t shift, tarn_view *out);
/* Empties the views where `valid` is 0. */
void tarn_views_clear_nulls(tarn_view *views, const uint8_t *valid, size_t count);

#endif
