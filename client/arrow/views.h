/* Loops over the views of a text or binary column. */
#ifndef TARN_ARROW_VIEWS_H
#define TARN_ARROW_VIEWS_H

#include "client/arrow/column.h"

typedef int32_t tarn_view_lanes __attribute__((vector_size(16), aligned(4), may_alias));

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

/* Views, in heap 0, of values that lie end to end in `text`, which has a buffer's padding. */
void tarn_views_unpack(const uint8_t *text, const uint8_t *lengths, size_t count, tarn_view *views);

/* The lowest and highest heap that the column points at. False if it points at none. */
bool tarn_views_heap_range(const tarn_column *column, uint32_t *first, uint32_t *last);

/* Both copy views, adding `shift` (modulo 2^32) to each heap index. */
static inline void tarn_view_rebase(const tarn_view *from, uint32_t shift, tarn_view *out)
{
    tarn_view_lanes view = *(const tarn_view_lanes *)from;
    tarn_view_lanes len = {view[0], view[0], view[0], view[0]};
    tarn_view_lanes added = {0, 0, (int32_t)shift, 0};

    *(tarn_view_lanes *)out = view + (added & (len > TARN_VIEW_INLINE_BYTES));
}

void tarn_views_rebase(const tarn_view *views, size_t count, uint32_t shift, tarn_view *out);
/* Empties the views where `valid` is 0. */
void tarn_views_clear_nulls(tarn_view *views, const uint8_t *valid, size_t count);

#endif
