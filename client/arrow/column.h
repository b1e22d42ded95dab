/*
 * Columns in memory. Each type has one layout, whatever Arrow layout it arrived in, and no
 * column has an offset, so a kernel is one plain loop:
 *
 *   validity         one byte a row, 1 or 0; NULL means that no row is null
 *   fixed width      tarn_type_width() bytes a row (a bool is 1 or 0); a null row holds anything
 *   text and binary  Arrow's 16-byte views into `heaps`; a null row holds an empty view
 *   lists and maps   length + 1 uint32 offsets into children[0], not always from 0; a null row is
 *                    empty; fixed lists too
 *   struct           children of the same length; where the struct is null, so are they
 *   null             no values; validity all 0
 *
 * A batch of rows is a struct column with no nulls. A column is filled by whoever made it and
 * never changes once shared. Its type is borrowed and must outlive every use but release.
 */
#ifndef TARN_ARROW_COLUMN_H
#define TARN_ARROW_COLUMN_H

#include "client/arrow/buffer.h"
#include "common/types/value.h"

#define TARN_VIEW_INLINE_BYTES 12
#define TARN_VALUE_MAX_BYTES TARN_GIB
#define TARN_COLUMN_MAX_ROWS ((size_t)INT32_MAX)

typedef union {
    struct {
        uint32_t len;
        uint8_t prefix[4];
        uint32_t heap;
        uint32_t offset;
    };
    struct {
        uint32_t inline_len;
        uint8_t inlined[TARN_VIEW_INLINE_BYTES]; /* zero after len */
    };
    uint64_t words[2];
} tarn_view;

typedef struct tarn_column {
    const tarn_type *type;
    size_t length;
    uint8_t *valid;
    union {
        void *values;
        tarn_view *views;
        uint32_t *offsets;
    };
    tarn_buffer *valid_buffer; /* these own the memory above */
    tarn_buffer *values_buffer;
    size_t heap_count;
    tarn_buffer **heaps; /* each under 2 GiB */
    size_t child_count;
    struct tarn_column **children; /* owned; a batch may leave unread columns NULL */
    /* Private. */
    struct tarn_heap_list *heap_list;
    atomic_size_t references;
} tarn_column;

typedef tarn_column tarn_batch;

/* Values are allocated but not set; there is no validity, and each child is NULL. */
TARN_CHECKED tarn_status tarn_column_new(const tarn_type *type, size_t length, tarn_column **out,
                                         tarn_error *err);
/* The same with no values either, for a caller that brings its own buffer. */
TARN_CHECKED tarn_status tarn_column_new_bare(const tarn_type *type, size_t length,
                                              tarn_column **out, tarn_error *err);
/* Every row null. */
TARN_CHECKED tarn_status tarn_column_new_nulls(const tarn_type *type, size_t length,
                                               tarn_column **out, tarn_error *err);
/* Gives a bare column its values, not set. */
TARN_CHECKED tarn_status tarn_column_add_values(tarn_column *column, tarn_error *err);
/* Gives a column that has no validity one with every row valid. */
TARN_CHECKED tarn_status tarn_column_add_validity(tarn_column *column, tarn_error *err);
/* Retains the heap, unless it is the last one already, and gives its index. */
TARN_CHECKED tarn_status tarn_column_add_heap(tarn_column *column, tarn_buffer *heap,
                                              uint32_t *index, tarn_error *err);
/* The same for a run of heaps, which get consecutive indexes from *first. */
TARN_CHECKED tarn_status tarn_column_add_heaps(tarn_column *column, tarn_buffer *const *heaps,
                                               size_t count, uint32_t *first, tarn_error *err);
/* Gives a column that has no heaps those of another, at a cost that ignores their number. */
void tarn_column_share_heaps(tarn_column *column, const tarn_column *from);
/*
 * A column of `type` on the memory of rows [start, start + length) of another, whose type has the
 * same width. Each child is NULL.
 */
TARN_CHECKED tarn_status tarn_column_share(const tarn_column *from, const tarn_type *type,
                                           size_t start, size_t length, tarn_column **out,
                                           tarn_error *err);

/* Both accept NULL and are thread-safe. */
tarn_column *tarn_column_retain(const tarn_column *column);
void tarn_column_release(tarn_column *column);

/* Ends a function that makes a column: gives it to *out on success, and otherwise releases it. */
static inline tarn_status tarn_column_yield(tarn_column *column, tarn_status status,
                                            tarn_column **out)
{
    if (status == TARN_OK)
        *out = column;
    else
        tarn_column_release(column);
    return status;
}

static inline bool tarn_column_is_valid(const tarn_column *column, size_t row)
{
    return !column->valid || column->valid[row];
}

static inline tarn_bytes tarn_column_bytes(const tarn_column *column, size_t row)
{
    const tarn_view *view = &column->views[row];
    if (view->len <= TARN_VIEW_INLINE_BYTES)
        return (tarn_bytes){view->inlined, view->len};
    return (tarn_bytes){column->heaps[view->heap]->data + view->offset, view->len};
}

/* A view of bytes that lie at `offset` in a heap. It reads 12 bytes from data, whatever len is. */
static inline tarn_view tarn_view_padded(const uint8_t *data, uint32_t len, uint32_t heap,
                                         uint32_t offset)
{
    uint32_t head;
    uint64_t tail;
    memcpy(&head, data, sizeof head);
    memcpy(&tail, data + sizeof head, sizeof tail);

    /* Masks rather than branches: lengths on both sides of 12 are common in one column. */
    static const uint8_t ones[28] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones + TARN_VIEW_INLINE_BYTES - TARN_MIN(len, TARN_VIEW_INLINE_BYTES);
    uint32_t head_mask;
    uint64_t tail_mask;
    memcpy(&head_mask, mask, sizeof head_mask);
    memcpy(&tail_mask, mask + sizeof head_mask, sizeof tail_mask);
    uint64_t in_heap = 0 - (uint64_t)(len > TARN_VIEW_INLINE_BYTES);
    uint64_t place = heap | (uint64_t)offset << 32;

    return (tarn_view){.words = {len | (uint64_t)(head & head_mask) << 32,
                                 (place & in_heap) | (tail & tail_mask & ~in_heap)}};
}

/* The same, reading only len bytes. */
static inline tarn_view tarn_view_of(const uint8_t *data, uint32_t len, uint32_t heap,
                                     uint32_t offset)
{
    if (len >= TARN_VIEW_INLINE_BYTES)
        return tarn_view_padded(data, len, heap, offset);
    tarn_view view = {.words = {len, 0}};
    if (len > 0)
        memcpy(view.inlined, data, len);
    return view;
}

/* One row of a flat column. Bytes are borrowed from it. */
tarn_value tarn_column_value(const tarn_column *column, size_t row);
size_t tarn_column_null_count(const tarn_column *column);
/* The bytes that these rows would take alone: values, views and the text that they point at. */
size_t tarn_column_size(const tarn_column *column);

#endif
