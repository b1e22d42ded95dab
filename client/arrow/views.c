/*
 * Whether a value is inline, and how long it is, cannot be predicted. So these loops choose by
 * masks, and copy a fixed number of bytes that covers most values.
 */
#include "client/arrow/views.h"

#define INLINED static inline __attribute__((always_inline))
#define PREFETCH_ROWS 24

TARN_VECTORIZED static tarn_views_size measure(const tarn_view *views, size_t count)
{
    size_t bytes = 0;
    size_t heap_bytes = 0;
    uint32_t longest = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t len = views[i].len;
        bytes += len;
        heap_bytes += len & (0 - (uint32_t)(len > TARN_VIEW_INLINE_BYTES));
        longest = TARN_MAX(longest, len);
    }
    return (tarn_views_size){bytes, heap_bytes, longest};
}

tarn_views_size tarn_views_measure(const tarn_view *views, size_t count)
{
    return measure(views, count);
}

typedef struct {
    const tarn_view *views;
    size_t count;
    tarn_buffer *const *heaps; /* at least one, so that an inline view can read the first */
    uint8_t *text;
    void *out;     /* offsets or views */
    uint32_t heap; /* of the new views */
} copy;

typedef enum {
    WRITE_OFFSETS_32,
    WRITE_OFFSETS_64,
    WRITE_VIEWS,
} copy_output;

INLINED uintptr_t in_heap_mask(const tarn_view *view)
{
    return 0 - (uintptr_t)(view->len > TARN_VIEW_INLINE_BYTES);
}

INLINED const uint8_t *choose(uintptr_t mask, uintptr_t set, uintptr_t clear)
{
    return (const uint8_t *)((set & mask) | (clear & ~mask)); /* NOLINT(*-no-int-to-ptr) */
}

INLINED const uint8_t *locate(const tarn_view *view, tarn_buffer *const *heaps)
{
    uintptr_t mask = in_heap_mask(view);
    return choose(mask, (uintptr_t)heaps[view->heap & mask]->data + view->offset,
                  (uintptr_t)view->inlined);
}

INLINED void copy_rows(copy job, size_t step, copy_output output)
{
    uintptr_t views_end = (uintptr_t)(job.views + job.count);
    size_t used = 0;

    for (size_t i = 0; i < job.count; i++) {
        if (i + PREFETCH_ROWS < job.count) {
            const uint8_t *ahead = locate(job.views + i + PREFETCH_ROWS, job.heaps);
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + step - 1);
        }
        tarn_view view = job.views[i];
        uintptr_t mask = in_heap_mask(&view);
        const uint8_t *from = locate(job.views + i, job.heaps);
        const uint8_t *end =
            choose(mask, (uintptr_t)job.heaps[view.heap & mask]->readable_end, views_end);

        if (__builtin_expect(view.len <= step && (size_t)(end - from) >= step, 1))
            memcpy(job.text + used, from, step);
        else
            memcpy(job.text + used, from, view.len);

        if (output == WRITE_VIEWS) {
            view.words[1] = ((job.heap | (uint64_t)used << 32) & mask) | (view.words[1] & ~mask);
            ((tarn_view *)job.out)[i] = view;
            used += view.len & mask;
        } else if (output == WRITE_OFFSETS_32) {
            used += view.len;
            ((uint32_t *)job.out)[i + 1] = (uint32_t)used;
        } else {
            used += view.len;
            ((uint64_t *)job.out)[i + 1] = used;
        }
    }
}

INLINED void copy_in_steps(copy job, uint32_t longest, copy_output output)
{
    if (longest <= 16)
        copy_rows(job, 16, output);
    else if (longest <= 32)
        copy_rows(job, 32, output);
    else if (longest <= 48)
        copy_rows(job, 48, output);
    else
        copy_rows(job, TARN_BUFFER_PADDING, output);
}

TARN_VECTORIZED static void copy_text(copy job, uint32_t longest, copy_output output)
{
    tarn_buffer no_heap = {0};
    tarn_buffer *no_heaps = &no_heap;

    if (!job.heaps)
        job.heaps = &no_heaps;
    if (output == WRITE_VIEWS)
        copy_in_steps(job, longest, WRITE_VIEWS);
    else if (output == WRITE_OFFSETS_32)
        copy_in_steps(job, longest, WRITE_OFFSETS_32);
    else
        copy_in_steps(job, longest, WRITE_OFFSETS_64);
}

void tarn_views_flatten(const tarn_column *column, size_t start, size_t count, uint32_t longest,
                        uint8_t *text, void *offsets, size_t offset_width)
{
    memset(offsets, 0, offset_width);
    copy_text((copy){column->views + start, count, column->heaps, text, offsets, 0}, longest,
              offset_width == sizeof(uint32_t) ? WRITE_OFFSETS_32 : WRITE_OFFSETS_64);
}

void tarn_views_repack(const tarn_column *column, size_t start, size_t count, uint32_t longest,
                       uint8_t *text, uint32_t heap, tarn_view *views)
{
    copy_text((copy){column->views + start, count, column->heaps, text, views, heap}, longest,
              WRITE_VIEWS);
}

void tarn_views_unpack(const uint8_t *text, const uint8_t *lengths, size_t count, tarn_view *views)
{
    for (uint32_t i = 0, offset = 0; i < count; offset += lengths[i++])
        views[i] = tarn_view_padded(text + offset, lengths[i], 0, offset);
}

TARN_VECTORIZED static void find_heap_range(const tarn_view *views, size_t count, uint32_t *first,
                                            uint32_t *last)
{
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t mask = (uint32_t)in_heap_mask(views + i);
        low = TARN_MIN(low, views[i].heap | ~mask);
        high = TARN_MAX(high, views[i].heap & mask);
    }
    *first = low;
    *last = high;
}

bool tarn_views_heap_range(const tarn_column *column, uint32_t *first, uint32_t *last)
{
    if (column->heap_count > 1) {
        find_heap_range(column->views, column->length, first, last);
        return *first <= *last;
    }
    *first = *last = 0;
    for (size_t i = 0; i < column->length * column->heap_count; i++) {
        if (column->views[i].len > TARN_VIEW_INLINE_BYTES)
            return true;
    }
    return false;
}

void tarn_views_rebase(const tarn_view *views, size_t count, uint32_t shift, tarn_view *out)
{
    for (size_t i = 0; i < count; i++)
        tarn_view_rebase(views + i, shift, out + i);
}

void tarn_views_clear_nulls(tarn_view *views, const uint8_t *valid, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((tarn_view_lanes *)views)[i] &= -(int32_t)valid[i];
}
