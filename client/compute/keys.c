#include "client/compute/keys.h"

#include "common/types/bucket.h"

#include <stdlib.h>

#define SIGN_BIT ((uint64_t)1 << 63)
#define HEAP_MAX_BYTES ((size_t)INT32_MAX)

static bool is_word(const tarn_type *type)
{
    return tarn_order_width(type) == sizeof(uint64_t) && type->kind != TARN_TYPE_FIXED_BINARY;
}

#define WIDEN(type, flip)               \
    for (size_t i = 0; i < length; i++) \
    words[i] = (uint64_t)(int64_t)((const type *)column->values)[i] ^ (flip)

TARN_VECTORIZED static void load_words(const tarn_column *column, uint64_t *restrict words)
{
    size_t length = column->length;
    bool is_unsigned = tarn_type_is_unsigned(column->type);
    size_t width = tarn_type_width(column->type);

    if (width == sizeof(int64_t))
        WIDEN(int64_t, is_unsigned ? 0 : SIGN_BIT);
    else if (width == sizeof(int32_t) && is_unsigned)
        WIDEN(uint32_t, SIGN_BIT);
    else if (width == sizeof(int32_t))
        WIDEN(int32_t, SIGN_BIT);
    else if (width == sizeof(int16_t) && is_unsigned)
        WIDEN(uint16_t, SIGN_BIT);
    else if (width == sizeof(int16_t))
        WIDEN(int16_t, SIGN_BIT);
    else if (is_unsigned)
        WIDEN(uint8_t, SIGN_BIT);
    else
        WIDEN(int8_t, SIGN_BIT); // NOLINT(bugprone-signed-char-misuse): these are numbers
}

static tarn_status encode_words(const tarn_column *column, tarn_column **out, tarn_error *err)
{
    TARN_TRY(tarn_column_new(tarn_type_simple(TARN_TYPE_UINT64), column->length, out, err));
    load_words(column, (*out)->values);
    return TARN_OK;
}

/* Joins the order bytes of every row, and leaves each one's length in its view. */
static void join_rows(const tarn_definition *definition, tarn_column *const *columns,
                      tarn_column *const *words, tarn_column *keys, tarn_builder *joined)
{
    size_t last = definition->key_count - 1;

    for (size_t row = 0; row < keys->length; row++) {
        size_t start = joined->len;
        for (size_t k = 0; k <= last; k++) {
            const tarn_column *column = columns[definition->key[k]];
            if (words[k]) {
                uint64_t bytes = __builtin_bswap64(((const uint64_t *)words[k]->values)[row]);
                tarn_builder_append(joined, &bytes, sizeof bytes);
            } else {
                tarn_value value = tarn_column_value(column, row);
                tarn_order_append(column->type, &value, k < last, joined);
            }
        }
        keys->views[row].len = (uint32_t)(joined->len - start);
    }
}

/* Takes the builder's memory. */
static tarn_status point_at_rows(tarn_column *keys, tarn_builder *joined, tarn_error *err)
{
    if (!tarn_builder_reserve(joined, TARN_BUFFER_PADDING))
        return tarn_fail_no_memory(err);
    if (joined->len > HEAP_MAX_BYTES)
        return tarn_fail(err, TARN_TOO_LARGE, "the keys of one batch take more than 2 GiB");

    const uint8_t *data = joined->data;
    tarn_buffer *heap = tarn_buffer_wrap(data, joined->len, free, joined->data);
    *joined = (tarn_builder){0};
    if (!heap)
        return tarn_fail_no_memory(err);

    uint32_t index = 0;
    uint32_t offset = 0;
    for (size_t row = 0; row < keys->length; row++) {
        uint32_t len = keys->views[row].len;
        keys->views[row] = tarn_view_padded(data + offset, len, 0, offset);
        offset += len;
    }
    tarn_status status = tarn_column_add_heap(keys, heap, &index, err);
    tarn_buffer_release(heap);
    return status;
}

static tarn_status encode_joined(const tarn_definition *definition, tarn_column *const *columns,
                                 tarn_column **out, tarn_error *err)
{
    size_t length = columns[definition->key[0]]->length;
    tarn_column *words[TARN_KEY_MAX_COLUMNS] = {0};
    tarn_column *keys = NULL;
    tarn_builder joined = {0};
    tarn_status status = TARN_OK;

    for (size_t k = 0; k < definition->key_count; k++) {
        if (is_word(columns[definition->key[k]]->type))
            TARN_TRY_DONE(encode_words(columns[definition->key[k]], &words[k], err));
    }
    TARN_TRY_DONE(tarn_column_new(tarn_type_simple(TARN_TYPE_BINARY), length, &keys, err));
    tarn_builder_reserve(&joined,
                         length * definition->key_count * sizeof(uint64_t) + TARN_BUFFER_PADDING);
    join_rows(definition, columns, words, keys, &joined);
    TARN_TRY_DONE(point_at_rows(keys, &joined, err));
    *out = tarn_column_retain(keys);
done:
    for (size_t k = 0; k < definition->key_count; k++)
        tarn_column_release(words[k]);
    tarn_column_release(keys);
    tarn_builder_free(&joined);
    return status;
}

tarn_status tarn_keys_encode(const tarn_definition *definition, tarn_column *const *columns,
                             tarn_column **out, tarn_error *err)
{
    const tarn_column *first = columns[definition->key[0]];

    if (definition->key_count == 1 && is_word(first->type))
        return encode_words(first, out, err);
    if (definition->key_count == 1 && tarn_type_is_bytes(first->type)) {
        *out = tarn_column_retain(first);
        return TARN_OK;
    }
    return encode_joined(definition, columns, out, err);
}

size_t tarn_keys_count_through(const tarn_column *keys, size_t start, tarn_bytes bound)
{
    size_t low = start;
    size_t high = keys->length;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t room;
        if (tarn_bytes_compare(tarn_keys_bytes(keys, middle, &room), bound) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low - start;
}

size_t tarn_keys_buckets(const tarn_column *keys, uint32_t bucket_count, uint32_t *buckets)
{
    for (size_t row = 0; row < keys->length; row++) {
        uint64_t room;
        tarn_bytes key = tarn_keys_bytes(keys, row, &room);
        if (key.len > TARN_KEY_MAX_BYTES)
            return row;
        buckets[row] = bucket_count == 1 ? 0 : tarn_bucket_of(key, bucket_count);
    }
    return keys->length;
}

void tarn_keys_describe(const tarn_definition *definition, tarn_column *const *columns, size_t row,
                        tarn_builder *out)
{
    for (size_t k = 0; k < definition->key_count; k++) {
        const tarn_field *field = &definition->schema.children[definition->key[k]];
        tarn_value value = tarn_column_value(columns[definition->key[k]], row);
        tarn_builder_printf(out, "%s%s = %s", k ? " and " : "", field->name,
                            tarn_value_name(&field->type, &value).text);
    }
}
