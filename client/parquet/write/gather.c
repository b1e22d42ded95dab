#include "client/parquet/write/gather.h"

#include "client/parquet/write/plan.h"

#define BLOCK_ROWS 256
#define PIECE_BYTES 16

/* Reads at least one whole piece. Up to four, it does not branch on the length. */
static inline void copy_text(uint8_t *to, const uint8_t *from, size_t len)
{
    if (len > 4 * PIECE_BYTES) {
        memcpy(to, from, len);
        return;
    }
    size_t last = TARN_MAX(len, PIECE_BYTES) - PIECE_BYTES;
    size_t second = TARN_MIN(last, PIECE_BYTES);
    size_t third = TARN_MIN(last, 2 * PIECE_BYTES);
    memcpy(to, from, PIECE_BYTES);
    memcpy(to + second, from + second, PIECE_BYTES);
    memcpy(to + third, from + third, PIECE_BYTES);
    memcpy(to + last, from + last, PIECE_BYTES);
}

/*
 * Finds the text of a block of rows and asks for all of it before copying any, since after a sort
 * each row misses the cache. Returns whether a whole piece can be read at every source.
 */
static inline bool locate_text(const tarn_column *column, size_t start, size_t count,
                               const uint8_t **sources, uint32_t *offsets, size_t *found)
{
    static tarn_buffer no_heap;
    static tarn_buffer *const no_heaps[] = {&no_heap};
    tarn_buffer *const *heaps = column->heap_count ? column->heaps : no_heaps;
    const tarn_view *views = column->views;
    const uint8_t *valid = column->valid;
    uint32_t end = offsets[0];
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
        sources[n] = source;
        offsets[n + 1] = end += len;
        n += valid ? valid[row] : 1;
    }
    *found = n;
    return (int64_t)overruns >= 0 && start + count < column->length;
}

TARN_VECTORIZED static void gather_text(tarn_page_values *values, const tarn_column *column,
                                        size_t start, size_t count)
{
    if (!tarn_builder_reserve(&values->offsets, count * sizeof(uint32_t)))
        return;
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        const uint8_t *sources[BLOCK_ROWS];
        uint32_t *offsets = (uint32_t *)values->offsets.data + values->count;
        size_t found;
        bool is_padded = locate_text(column, start + done, TARN_MIN(count - done, BLOCK_ROWS),
                                     sources, offsets, &found);

        if (!tarn_builder_reserve(&values->data, offsets[found] - offsets[0] + TARN_VALUES_PADDING))
            return;
        uint8_t *data = values->data.data;
        for (size_t i = 0; is_padded && i < found; i++)
            copy_text(data + offsets[i], sources[i], offsets[i + 1] - offsets[i]);
        for (size_t i = 0; !is_padded && i < found; i++)
            memcpy(data + offsets[i], sources[i], offsets[i + 1] - offsets[i]);
        values->count += found;
        values->offsets.len += found * sizeof(uint32_t);
        values->data.len = offsets[found];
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
