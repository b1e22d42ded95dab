#include "client/parquet/read/values.h"

#include "client/arrow/views.h"
#include "client/parquet/read/convert.h"
#include "client/parquet/read/damage.h"
#include "client/parquet/read/kernels.h"

#include <stdalign.h>

/* Values that pass through the stack go in steps that stay in the nearest cache. */
#define STEP_BYTES (8 * TARN_KIB)
#define STEP_IDS (STEP_BYTES / sizeof(uint32_t))
#define STEP_VIEWS (STEP_BYTES / sizeof(tarn_view))
#define MAX_ID_WIDTH 32

_Static_assert(TARN_BUFFER_PADDING >= TARN_UNPACK_SLACK, "pages and columns have room to unpack");

/* TARN_VALUES_NONE if the format does not define the encoding for the physical type. */
static tarn_values_form form_of(tarn_parquet_encoding encoding, tarn_parquet_physical physical)
{
    bool is_bool = physical == TARN_PARQUET_BOOLEAN;
    bool is_array = physical == TARN_PARQUET_BYTE_ARRAY;
    bool is_integer = physical == TARN_PARQUET_INT32 || physical == TARN_PARQUET_INT64;

    switch (encoding) {
    case TARN_ENCODING_PLAIN:
        return is_bool ? TARN_VALUES_BOOLS : is_array ? TARN_VALUES_ARRAYS : TARN_VALUES_PLAIN;
    case TARN_ENCODING_PLAIN_DICTIONARY:
    case TARN_ENCODING_RLE_DICTIONARY:
        return TARN_VALUES_IDS;
    case TARN_ENCODING_RLE:
        return is_bool ? TARN_VALUES_BOOLS : TARN_VALUES_NONE;
    case TARN_ENCODING_DELTA_BINARY_PACKED:
        return is_integer ? TARN_VALUES_DELTAS : TARN_VALUES_NONE;
    case TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case TARN_ENCODING_DELTA_BYTE_ARRAY:
        return is_array || physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY ? TARN_VALUES_ARRAYS
                                                                         : TARN_VALUES_NONE;
    case TARN_ENCODING_BYTE_STREAM_SPLIT:
        return is_bool || is_array ? TARN_VALUES_NONE : TARN_VALUES_STREAMS;
    default:
        return TARN_VALUES_NONE;
    }
}

static bool start(tarn_values *values, tarn_parquet_encoding encoding, tarn_buffer *page,
                  tarn_bytes bytes)
{
    const tarn_parquet_node *leaf = values->leaf;
    tarn_cursor rest = tarn_cursor_over(bytes);

    switch (values->form) {
    case TARN_VALUES_BOOLS:
        values->runs =
            encoding == TARN_ENCODING_PLAIN
                ? tarn_hybrid_over_packed(bytes, 1)
                : tarn_hybrid_over(tarn_cursor_take(&rest, tarn_cursor_uint(&rest, 4)), 1);
        return !rest.failed;
    case TARN_VALUES_IDS:
        values->runs = tarn_hybrid_over((tarn_bytes){bytes.data + 1, bytes.len - 1}, bytes.data[0]);
        return values->runs.width <= MAX_ID_WIDTH;
    case TARN_VALUES_DELTAS:
        return tarn_delta_open(&values->deltas, bytes);
    case TARN_VALUES_ARRAYS:
        return tarn_byte_arrays_open(&values->arrays, encoding, page, bytes,
                                     values->check_text && tarn_type_is_text(&leaf->field->type));
    default:
        values->fixed.next = bytes.data;
        values->fixed.left = values->fixed.stride = bytes.len / leaf->physical_width;
        return values->form == TARN_VALUES_PLAIN || bytes.len % leaf->physical_width == 0;
    }
}

tarn_status tarn_values_open(tarn_values *values, tarn_parquet_encoding encoding, tarn_buffer *page,
                             tarn_bytes bytes, tarn_error *err)
{
    tarn_values_close(values);
    if (bytes.len == 0 || values->leaf->field->type.kind == TARN_TYPE_NULL)
        return TARN_OK;
    values->form = form_of(encoding, values->leaf->physical);
    if (values->form == TARN_VALUES_NONE)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "Parquet encoding %d is unknown, or not one for this type", (int)encoding);
    return start(values, encoding, page, bytes) ? TARN_OK : tarn_fail_damaged(err, "values");
}

void tarn_values_close(tarn_values *values)
{
    if (values->form == TARN_VALUES_ARRAYS)
        tarn_byte_arrays_close(&values->arrays);
    values->form = TARN_VALUES_NONE;
}

static tarn_status read_ids(tarn_values *values, size_t count, tarn_column *owner, uint8_t *out,
                            tarn_error *err)
{
    const tarn_column *dictionary = values->dictionary;
    size_t width = tarn_type_width(dictionary->type);
    uint32_t ids[STEP_IDS + TARN_UNPACK_SLACK / sizeof(uint32_t)];
    uint32_t heap = 0;

    TARN_TRY(tarn_column_add_heaps(owner, dictionary->heaps, dictionary->heap_count, &heap, err));
    for (size_t part; count > 0; count -= part, out += part * width) {
        part = TARN_MIN(count, STEP_IDS);
        if (!tarn_hybrid_read_32(&values->runs, part, ids) ||
            !tarn_kernel_gather(dictionary->values, dictionary->length, width, ids, part, out))
            return tarn_fail_damaged(err, "dictionary ids");
        if (heap > 0 && dictionary->heap_count > 0)
            tarn_views_rebase((tarn_view *)out, part, heap, (tarn_view *)out);
    }
    return TARN_OK;
}

/* Where the next values of a PLAIN or BYTE_STREAM_SPLIT page start; NULL if it has too few. */
static const uint8_t *take_fixed(tarn_values *values, size_t count)
{
    const uint8_t *first = values->fixed.next;

    if (count > values->fixed.left)
        return NULL;
    values->fixed.left -= count;
    values->fixed.next +=
        values->form == TARN_VALUES_PLAIN ? count * values->leaf->physical_width : count;
    return first;
}

/* For the encodings that store numbers some other way than side by side. */
static bool read_physical(tarn_values *values, size_t count, uint8_t *out)
{
    size_t width = values->leaf->physical_width;

    if (values->form == TARN_VALUES_BOOLS)
        return tarn_hybrid_read_8(&values->runs, count, out);
    if (values->form == TARN_VALUES_DELTAS)
        return tarn_delta_read(&values->deltas, count, width, out);
    const uint8_t *streams = take_fixed(values, count);
    if (streams)
        tarn_kernel_join_streams(streams, values->fixed.stride, width, count, out);
    return streams != NULL;
}

/* A NULL `out` skips the values. */
static tarn_status read_in_steps(tarn_values *values, size_t count, uint8_t *out, tarn_error *err)
{
    const tarn_parquet_node *leaf = values->leaf;
    size_t width = tarn_type_width(&leaf->field->type);
    alignas(TARN_BUFFER_PADDING) uint8_t physical[STEP_BYTES];

    for (size_t done = 0, part; done < count; done += part) {
        part = TARN_MIN(count - done, STEP_BYTES / leaf->physical_width);
        if (!read_physical(values, part, physical))
            return tarn_fail_damaged(err, "values");
        if (out)
            TARN_TRY(tarn_convert_values(leaf, physical, part, out + done * width, err));
    }
    return TARN_OK;
}

/* Decimals and fixed binaries that were stored as byte arrays. */
static tarn_status store_arrays(const tarn_parquet_node *leaf, const tarn_column *arrays,
                                size_t count, uint8_t *out, tarn_error *err)
{
    size_t width = tarn_type_width(&leaf->field->type);

    for (size_t i = 0; i < count; i++, out += width) {
        tarn_bytes bytes = tarn_column_bytes(arrays, i);
        if (leaf->physical == TARN_PARQUET_BYTE_ARRAY)
            TARN_TRY(tarn_convert_decimal(bytes, (tarn_int128 *)out, err));
        else if (bytes.len == leaf->physical_width)
            TARN_TRY(tarn_convert_values(leaf, bytes.data, 1, out, err));
        else
            return tarn_fail_damaged(err, "lengths");
    }
    return TARN_OK;
}

/* A NULL `out` skips the values. */
static tarn_status read_through_views(tarn_values *values, size_t count, uint8_t *out,
                                      tarn_error *err)
{
    size_t width = tarn_type_width(&values->leaf->field->type);
    tarn_status status = TARN_OK;

    for (size_t done = 0, part; done < count && status == TARN_OK; done += part) {
        tarn_column *arrays = NULL;
        part = TARN_MIN(count - done, STEP_VIEWS);
        TARN_TRY(tarn_column_new(tarn_type_simple(TARN_TYPE_BINARY), part, &arrays, err));
        status = tarn_byte_arrays_read(&values->arrays, part, arrays, arrays->views, err);
        if (status == TARN_OK && out)
            status = store_arrays(values->leaf, arrays, part, out + done * width, err);
        tarn_column_release(arrays);
    }
    return status;
}

tarn_status tarn_values_read(tarn_values *values, size_t count, tarn_column *owner, void *out,
                             tarn_error *err)
{
    const tarn_parquet_node *leaf = values->leaf;
    const uint8_t *plain = NULL;

    if (count == 0)
        return TARN_OK;
    switch (values->form) {
    case TARN_VALUES_NONE:
        break;
    case TARN_VALUES_IDS:
        return read_ids(values, count, owner, out, err);
    case TARN_VALUES_ARRAYS:
        return tarn_type_is_bytes(&leaf->field->type)
                   ? tarn_byte_arrays_read(&values->arrays, count, owner, out, err)
                   : read_through_views(values, count, out, err);
    case TARN_VALUES_PLAIN:
        plain = take_fixed(values, count);
        if (plain)
            return tarn_convert_values(leaf, plain, count, out, err);
        break;
    default:
        if (tarn_convert_is_needed(leaf))
            return read_in_steps(values, count, out, err);
        if (read_physical(values, count, out))
            return TARN_OK;
    }
    return tarn_fail_damaged(err, "values");
}

tarn_status tarn_values_skip(tarn_values *values, size_t count, tarn_error *err)
{
    bool skipped = false;

    switch (values->form) {
    case TARN_VALUES_NONE:
        skipped = count == 0 || values->leaf->field->type.kind == TARN_TYPE_NULL;
        break;
    case TARN_VALUES_PLAIN:
    case TARN_VALUES_STREAMS:
        skipped = take_fixed(values, count) != NULL;
        break;
    case TARN_VALUES_BOOLS:
    case TARN_VALUES_IDS:
        skipped = tarn_hybrid_skip(&values->runs, count);
        break;
    case TARN_VALUES_DELTAS:
        return read_in_steps(values, count, NULL, err);
    case TARN_VALUES_ARRAYS:
        if (values->arrays.encoding == TARN_ENCODING_DELTA_BYTE_ARRAY)
            return read_through_views(values, count, NULL, err);
        skipped = tarn_byte_arrays_skip(&values->arrays, count);
        break;
    }
    return skipped ? TARN_OK : tarn_fail_damaged(err, "values");
}

tarn_status tarn_values_read_dictionary(tarn_values *values, size_t count, tarn_buffer *page,
                                        tarn_bytes bytes, tarn_column **out, tarn_error *err)
{
    const tarn_parquet_node *leaf = values->leaf;
    size_t least_bits = leaf->physical == TARN_PARQUET_BOOLEAN      ? 1
                        : leaf->physical == TARN_PARQUET_BYTE_ARRAY ? 8 * sizeof(uint32_t)
                                                                    : 8 * leaf->physical_width;
    tarn_column *dictionary = NULL;

    if (count > bytes.len * 8 / least_bits)
        return tarn_fail(err, TARN_CORRUPT, "a dictionary of %zu bytes claims %zu values",
                         bytes.len, count);
    TARN_TRY(tarn_column_new(&leaf->field->type, count, &dictionary, err));
    tarn_status status = tarn_values_open(values, TARN_ENCODING_PLAIN, page, bytes, err);
    if (status == TARN_OK)
        status = tarn_values_read(values, count, dictionary, dictionary->values, err);
    tarn_values_close(values);
    return tarn_column_yield(dictionary, status, out);
}
