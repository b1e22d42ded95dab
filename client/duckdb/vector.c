#include "client/duckdb/vector.h"

#include "common/base/arithmetic.h"
#include "common/base/float16.h"

#include <endian.h>

#define INLINE_BYTES 12
#define MICROS_A_SECOND 1000000
#define MILLIS_A_DAY 86400000

/* Rows of an array, with its own offset already in `start`. */
typedef struct {
    const duck_shape *shape;
    const struct ArrowArray *array;
    size_t start;
    size_t count;
} slice;

/* Arrow's view is DuckDB's string, but for how a long one says where its bytes are. */
typedef struct {
    uint32_t len;
    char prefix[4];
    uint32_t buffer;
    uint32_t offset;
} view;

static bool bit_at(const void *bits, size_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* A signed integer of 4 or 8 bytes. */
static int64_t integer_at(slice rows, size_t row)
{
    const void *values = rows.array->buffers[1];

    return rows.shape->width == sizeof(int32_t) ? ((const int32_t *)values)[rows.start + row]
                                                : ((const int64_t *)values)[rows.start + row];
}

static size_t offset_at(slice rows, size_t row)
{
    return rows.shape->width ? (size_t)integer_at(rows, row)
                             : (rows.start + row) * rows.shape->size;
}

static uint64_t *writable_validity(duckdb_vector vector)
{
    duckdb_vector_ensure_validity_writable(vector);
    return duckdb_vector_get_validity(vector);
}

/* Adds to the nulls that the vector has from its parent. */
static void add_nulls(duckdb_vector vector, slice rows)
{
    const uint8_t *from = (const uint8_t *)rows.array->buffers[0] + rows.start / 8;
    uint8_t *to = (uint8_t *)writable_validity(vector);
    size_t shift = rows.start % 8;

    for (size_t i = 0; i < rows.count / 8; i++)
        to[i] &= (uint8_t)(from[i] >> shift | from[i + (shift > 0)] << (8 - shift));
    for (size_t row = rows.count / 8 * 8; row < rows.count; row++)
        to[row / 8] &= (uint8_t) ~(!bit_at(from, shift + row) << row % 8);
}

/* In DuckDB, all that lies within a null struct or array is null too. */
static void inherit_nulls(duckdb_vector child, duckdb_vector parent, size_t count, size_t size)
{
    const uint64_t *from = duckdb_vector_get_validity(parent);

    if (!from)
        return;
    uint64_t *to = writable_validity(child);
    if (size == 1) {
        memcpy(to, from, tarn_divide_up(count, 64) * sizeof *to);
        return;
    }
    for (size_t row = 0; row < count; row++) {
        for (size_t item = row * size; !bit_at(from, row) && item < (row + 1) * size; item++)
            to[item / 64] &= ~((uint64_t)1 << item % 64);
    }
}

static void fill_bools(bool *out, slice rows)
{
    const void *bits = rows.array->buffers[1];

    for (size_t row = 0; row < rows.count; row++)
        out[row] = bit_at(bits, rows.start + row);
}

static void fill_floats(float *out, slice rows)
{
    const uint16_t *halves = (const uint16_t *)rows.array->buffers[1] + rows.start;

    for (size_t row = 0; row < rows.count; row++)
        out[row] = (float)tarn_float16_load(halves[row]);
}

static void fill_decimals(void *out, slice rows)
{
    const duckdb_hugeint *wide = (const duckdb_hugeint *)rows.array->buffers[1] + rows.start;
    size_t width = rows.shape->width;

    for (size_t row = 0; width == sizeof(int16_t) && row < rows.count; row++)
        ((int16_t *)out)[row] = (int16_t)wide[row].lower;
    for (size_t row = 0; width == sizeof(int32_t) && row < rows.count; row++)
        ((int32_t *)out)[row] = (int32_t)wide[row].lower;
    for (size_t row = 0; width == sizeof(int64_t) && row < rows.count; row++)
        ((int64_t *)out)[row] = (int64_t)wide[row].lower;
}

static void fill_dates(int32_t *out, slice rows)
{
    const int64_t *millis = (const int64_t *)rows.array->buffers[1] + rows.start;

    for (size_t row = 0; row < rows.count; row++)
        out[row] = (int32_t)(millis[row] / MILLIS_A_DAY);
}

/* Nanoseconds are cut towards zero, as DuckDB cuts them in Arrow and Parquet. */
static tarn_status fill_micros(duckdb_vector vector, slice rows, tarn_error *err)
{
    void *out = duckdb_vector_get_data(vector);
    const uint64_t *valid = duckdb_vector_get_validity(vector);
    int64_t factor = MICROS_A_SECOND / rows.shape->ticks_a_second;

    for (size_t row = 0; row < rows.count; row++) {
        int64_t ticks = integer_at(rows, row);
        int64_t micros = 0;
        if (factor == 0)
            micros = ticks / 1000;
        else if (__builtin_mul_overflow(ticks, factor, &micros) && (!valid || bit_at(valid, row)))
            return tarn_fail(err, TARN_TOO_LARGE, "%lld %s is more than DuckDB can hold",
                             (long long)ticks, factor == 1000 ? "milliseconds" : "seconds");
        if (rows.shape->type == DUCKDB_TYPE_INTERVAL)
            ((duckdb_interval *)out)[row] = (duckdb_interval){.micros = micros};
        else
            ((int64_t *)out)[row] = micros;
    }
    return TARN_OK;
}

/* DuckDB flips the top bit, so that they sort as signed numbers. */
static void fill_uuids(duckdb_hugeint *out, slice rows)
{
    const uint8_t *bytes = (const uint8_t *)rows.array->buffers[1] + rows.start * sizeof *out;

    for (size_t row = 0; row < rows.count; row++) {
        uint64_t halves[2];
        memcpy(halves, bytes + row * sizeof halves, sizeof halves);
        out[row] = (duckdb_hugeint){.upper = (int64_t)be64toh(halves[0]) ^ INT64_MIN,
                                    .lower = be64toh(halves[1])};
    }
}

/* Without branches, since lengths on both sides of 12 are common in one column. */
static void fill_from_views(duckdb_string_t *out, slice rows)
{
    const view *views = (const view *)rows.array->buffers[1] + rows.start;
    const void *const *buffers = rows.array->buffers + 2; /* at least their sizes are there */

    for (size_t row = 0; row < rows.count; row++) {
        uint64_t is_long = 0 - (uint64_t)(views[row].len > INLINE_BYTES);
        uint64_t words[2];
        memcpy(words, &views[row], sizeof words);
        uint64_t address = (uintptr_t)buffers[views[row].buffer & is_long] + views[row].offset;
        words[1] = (address & is_long) | (words[1] & ~is_long);
        memcpy(&out[row], words, sizeof words);
    }
}

static void fill_from_bytes(duckdb_string_t *out, slice rows)
{
    const char *bytes = rows.array->buffers[rows.array->n_buffers - 1];

    memset(out, 0, rows.count * sizeof *out);
    for (size_t row = 0; row < rows.count; row++) {
        const char *value = bytes + offset_at(rows, row);
        size_t len = offset_at(rows, row + 1) - offset_at(rows, row);
        out[row].value.inlined.length = (uint32_t)len;
        memcpy(out[row].value.inlined.inlined, value, TARN_MIN(len, INLINE_BYTES));
        if (len > INLINE_BYTES)
            out[row].value.pointer.ptr = (char *)value;
    }
}

static tarn_status fill_lists(duckdb_vector vector, slice rows, tarn_error *err)
{
    duckdb_list_entry *out = duckdb_vector_get_data(vector);
    size_t first = offset_at(rows, 0);
    size_t items = offset_at(rows, rows.count) - first;

    for (size_t row = 0; row < rows.count; row++)
        out[row] = (duckdb_list_entry){.offset = offset_at(rows, row) - first,
                                       .length = offset_at(rows, row + 1) - offset_at(rows, row)};
    if (duckdb_list_vector_reserve(vector, items) != DuckDBSuccess ||
        duckdb_list_vector_set_size(vector, items) != DuckDBSuccess)
        return tarn_fail_no_memory(err);
    return duck_vector_fill(duckdb_list_vector_get_child(vector), rows.shape->children,
                            rows.array->children[0], first, items, err);
}

static tarn_status fill_children(duckdb_vector vector, slice rows, tarn_error *err)
{
    bool is_array = rows.shape->layout == DUCK_ARRAYS;
    size_t size = is_array ? rows.shape->size : 1;

    for (size_t i = 0; i < rows.shape->child_count; i++) {
        duckdb_vector child = is_array ? duckdb_array_vector_get_child(vector)
                                       : duckdb_struct_vector_get_child(vector, i);
        inherit_nulls(child, vector, rows.count, size);
        TARN_TRY(duck_vector_fill(child, &rows.shape->children[i], rows.array->children[i],
                                  rows.start * size, rows.count * size, err));
    }
    return TARN_OK;
}

tarn_status duck_vector_fill(duckdb_vector vector, const duck_shape *shape,
                             const struct ArrowArray *array, size_t start, size_t count,
                             tarn_error *err)
{
    slice rows = {shape, array, start + (size_t)array->offset, count};
    void *out = duckdb_vector_get_data(vector);

    if (count == 0)
        return TARN_OK;
    if (shape->layout != DUCK_NULLS && array->null_count != 0 && array->buffers[0])
        add_nulls(vector, rows);
    switch (shape->layout) {
    case DUCK_NULLS:
        memset(writable_validity(vector), 0, tarn_divide_up(count, 8));
        break;
    case DUCK_BITS:
        fill_bools(out, rows);
        break;
    case DUCK_SAME:
        memcpy(out, (const char *)array->buffers[1] + rows.start * shape->width,
               count * shape->width);
        break;
    case DUCK_HALVES:
        fill_floats(out, rows);
        break;
    case DUCK_DECIMALS:
        fill_decimals(out, rows);
        break;
    case DUCK_DAYS:
        fill_dates(out, rows);
        break;
    case DUCK_TICKS:
        return fill_micros(vector, rows, err);
    case DUCK_UUIDS:
        fill_uuids(out, rows);
        break;
    case DUCK_VIEWS:
        fill_from_views(out, rows);
        break;
    case DUCK_BYTES:
        fill_from_bytes(out, rows);
        break;
    case DUCK_LISTS:
        return fill_lists(vector, rows, err);
    case DUCK_ARRAYS:
    case DUCK_STRUCTS:
        return fill_children(vector, rows, err);
    }
    return TARN_OK;
}
