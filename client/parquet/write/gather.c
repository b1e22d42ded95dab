#include "client/parquet/write/gather.h"

#include "client/parquet/write/plan.h"

#define BLOCK_ROWS 256
#define PIECE_BYTES 16

/* Where the text of some rows is, nulls left out. */
typedef struct {
    const uint8_t *sources[BLOCK_ROWS];
    size_t count;
    uint32_t longest;
    bool is_padded; /* a whole piece can be read at every source */
} text_block;

/* Whether the rows' text lies end to end in one heap, as it does when it came from Arrow. */
static inline bool is_one_run(const tarn_view *views, size_t count)
{
    uint64_t breaks = views[count - 1].len <= TARN_VIEW_INLINE_BYTES;

    for (size_t i = 0; i + 1 < count; i++)
        breaks |= (views[i].words[1] + (views[i].words[0] << 32) - views[i + 1].words[1]) |
                  ((views[i].words[0] & UINT32_MAX) - TARN_VIEW_INLINE_BYTES - 1) >> 63;
    return breaks == 0;
}

/* Asks for all of the text before any is copied, since after a sort each row misses the cache. */
static inline void locate_text(const tarn_column *column, size_t start, size_t count,
                               uint32_t *offsets, text_block *block)
{
    static const tarn_buffer no_heap;
    const tarn_buffer *const *heaps = column->heap_count ? (const tarn_buffer *const *)column->heaps
                                                         : &(const tarn_buffer *){&no_heap};
    const tarn_view *views = column->views;
    const uint8_t *valid = column->valid;
    uint32_t end = offsets[0];
    uint32_t longest = 0;
    uint64_t overruns = 0;
    size_t n = 0;

    for (size_t row = start; row < start + count; row++) {
        const tarn_view *view = &views[row];
        uint32_t len = view->len;
        uint64_t in_heap = 0 - (uint64_t)(len > TARN_VIEW_INLINE_BYTES);
        const tarn_buffer *heap = heaps[view->heap & in_heap];
        uintptr_t address = (((uintptr_t)heap->data + view->offset) & in_heap) |
                            ((uintptr_t)view->inlined & ~in_heap);
        const uint8_t *source = (const uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */

        __builtin_prefetch(source);
        __builtin_prefetch(source + len);
        overruns |= (heap->size - view->offset - PIECE_BYTES) & in_heap;
        longest = TARN_MAX(longest, len);
        block->sources[n] = source;
        offsets[n + 1] = end += len;
        n += valid ? valid[row] : 1;
    }
    block->count = n;
    block->longest = longest;
    block->is_padded = (int64_t)overruns >= 0 && start + count < column->length;
}

/* With no branch on a length. The pieces overlap, so only one of a short value reads past it. */
TARN_ALWAYS_INLINE void copy_in_pieces(const text_block *block, const uint32_t *offsets,
                                       size_t pieces, uint8_t *restrict data)
{
    for (size_t i = 0; i < block->count; i++) {
        size_t last = TARN_MAX(offsets[i + 1] - offsets[i], PIECE_BYTES) - PIECE_BYTES;
        for (size_t piece = 0; piece < pieces; piece++) {
            size_t at = TARN_MIN(last, piece * PIECE_BYTES);
            memcpy(data + offsets[i] + at, block->sources[i] + at, PIECE_BYTES);
        }
    }
}

static inline void copy_text(const text_block *block, const uint32_t *offsets, uint8_t *data)
{
    if (!block->is_padded || block->longest > 4 * PIECE_BYTES) {
        for (size_t i = 0; i < block->count; i++)
            memcpy(data + offsets[i], block->sources[i], offsets[i + 1] - offsets[i]);
    } else if (block->longest > 2 * PIECE_BYTES) {
        copy_in_pieces(block, offsets, 4, data);
    } else if (block->longest > PIECE_BYTES) {
        copy_in_pieces(block, offsets, 2, data);
    } else {
        copy_in_pieces(block, offsets, 1, data);
    }
}

TARN_VECTORIZED static void gather_text(tarn_page_values *values, const tarn_column *column,
                                        size_t start, size_t count)
{
    if (!tarn_builder_reserve(&values->offsets, count * sizeof(uint32_t)))
        return;
    for (size_t row = start; row < start + count; row += BLOCK_ROWS) {
        size_t rows = TARN_MIN(start + count - row, BLOCK_ROWS);
        uint32_t *offsets = (uint32_t *)values->offsets.data + values->count;
        const tarn_view *views = column->views + row;
        bool is_run = is_one_run(views, rows);
        text_block block;

        block.count = rows;
        if (is_run) {
            uint32_t shift = offsets[0] - views[0].offset;
            for (size_t i = 0; i < rows; i++)
                offsets[i + 1] = shift + views[i].offset + views[i].len;
        } else {
            locate_text(column, row, rows, offsets, &block);
        }
        size_t len = offsets[block.count] - offsets[0];
        uint8_t *room = tarn_builder_reserve(&values->data, len + TARN_VALUES_PADDING);
        if (!room)
            return;
        if (is_run)
            memcpy(room, tarn_column_bytes(column, row).data, len);
        else
            copy_text(&block, offsets, values->data.data);
        values->count += block.count;
        values->offsets.len += block.count * sizeof(uint32_t);
        values->data.len += len;
    }
}

#define WIDEN(type)                    \
    for (size_t i = 0; i < count; i++) \
    out[i] = ((const type *)in)[i]

TARN_VECTORIZED static void widen(tarn_kind kind, const void *restrict in, size_t count,
                                  int32_t *restrict out)
{
    if (kind == TARN_TYPE_INT8)
        WIDEN(int8_t); /* NOLINT(bugprone-signed-char-misuse) */
    else if (kind == TARN_TYPE_INT16)
        WIDEN(int16_t);
    else if (kind == TARN_TYPE_UINT8)
        WIDEN(uint8_t);
    else
        WIDEN(uint16_t);
}

/* `in` may be `out`. */
static inline size_t copy_valid_as(size_t width, const uint8_t *in, const uint8_t *valid,
                                   size_t count, uint8_t *out)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        memmove(out + kept * width, in + i * width, width);
        kept += valid[i];
    }
    return kept;
}

static size_t copy_valid(size_t width, const uint8_t *in, const uint8_t *valid, size_t count,
                         uint8_t *out)
{
    if (!valid) {
        if (in != out)
            memcpy(out, in, count * width);
        return count;
    }
    switch (width) {
    case 1:
        return copy_valid_as(1, in, valid, count, out);
    case 4:
        return copy_valid_as(4, in, valid, count, out);
    case 8:
        return copy_valid_as(8, in, valid, count, out);
    default:
        return copy_valid_as(width, in, valid, count, out);
    }
}

static inline tarn_int128 load_integer(const uint8_t *slot, size_t width)
{
    if (width == sizeof(int32_t))
        return *(const int32_t *)slot;
    return width == sizeof(int64_t) ? *(const int64_t *)slot : *(const tarn_int128 *)slot;
}

/* Decimals and seconds. Stops at the first value that does not fit, and returns its index. */
static size_t convert(const tarn_type *type, const uint8_t *in, const uint8_t *valid, size_t count,
                      size_t width, uint8_t *out)
{
    size_t in_width = tarn_type_width(type);
    int64_t multiplier = tarn_plan_multiplier(type);
    tarn_int128 most = (tarn_int128)(~(tarn_uint128)0 >> (129 - 8 * width));

    for (size_t i = 0; i < count; i++, out += width) {
        tarn_int128 value = load_integer(in + i * in_width, in_width) * multiplier;
        if ((value > most || value < -most - 1) && (!valid || valid[i]))
            return i;
        if (width <= sizeof(int64_t)) {
            memcpy(out, &value, sizeof(int64_t));
        } else {
            tarn_uint128 top = (tarn_uint128)value << (128 - 8 * width);
            uint64_t big_endian[] = {__builtin_bswap64((uint64_t)(top >> 64)),
                                     __builtin_bswap64((uint64_t)top)};
            memcpy(out, big_endian, sizeof big_endian);
        }
    }
    return count;
}

static tarn_status gather_fixed(tarn_page_values *values, const tarn_column *column, size_t start,
                                size_t count, tarn_error *err)
{
    const tarn_type *type = column->type;
    const uint8_t *in = (const uint8_t *)column->values + start * tarn_type_width(type);
    const uint8_t *valid = column->valid ? column->valid + start : NULL;
    uint8_t *out = tarn_builder_reserve(&values->data, count * values->width + TARN_VALUES_PADDING);

    if (!out)
        return tarn_fail_no_memory(err);
    if (type->kind == TARN_TYPE_DECIMAL || tarn_plan_multiplier(type) > 1) {
        size_t converted = convert(type, in, valid, count, values->width, out);
        if (converted < count) {
            tarn_value value = tarn_column_value(column, start + converted);
            return tarn_fail(err, TARN_INVALID, "%s is out of the range that Parquet has for %s",
                             tarn_value_name(type, &value).text, tarn_type_name(type).text);
        }
        in = out;
    } else if (tarn_type_width(type) < values->width) {
        widen(type->kind, in, count, (int32_t *)out);
        in = out;
    }
    size_t kept = copy_valid(values->width, in, valid, count, out);
    values->count += kept;
    values->data.len += kept * values->width;
    return TARN_OK;
}

tarn_status tarn_gather_values(tarn_page_values *values, const tarn_column *column, size_t start,
                               size_t count, tarn_error *err)
{
    if (count > 0 && values->width == 0)
        gather_text(values, column, start, count);
    else if (count > 0 && column->type->kind != TARN_TYPE_NULL)
        TARN_TRY(gather_fixed(values, column, start, count, err));
    return tarn_page_values_failed(values) ? tarn_fail_no_memory(err) : TARN_OK;
}
