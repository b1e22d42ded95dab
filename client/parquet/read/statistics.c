#include "client/parquet/read/statistics.h"

#include "client/parquet/read/convert.h"

#include <math.h>

static bool is_stored_as_bytes(const tarn_parquet_node *leaf)
{
    return leaf->physical == TARN_PARQUET_BYTE_ARRAY ||
           leaf->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY;
}

/* Whether the writer compared the values as Tarn does. */
static bool has_known_order(const tarn_parquet_footer *footer, const tarn_parquet_node *leaf,
                            const tarn_parquet_statistics *statistics)
{
    const tarn_parquet_metadata *file = &footer->file;
    const tarn_type *type = &leaf->field->type;
    bool is_declared = file->order_count == footer->tree.leaf_count;

    if (leaf->is_unordered || (footer->understates_floats && tarn_type_is_float(type)) ||
        (is_declared && !file->has_known_order[leaf->first_leaf]))
        return false;
    /* Before files declared an order, writers compared everything as signed. */
    if (statistics->is_legacy || !is_declared)
        return !is_stored_as_bytes(leaf) && !tarn_type_is_unsigned(type);
    return !(footer->missorts_decimals && type->kind == TARN_TYPE_DECIMAL &&
             is_stored_as_bytes(leaf));
}

/* False if the bytes are not a whole value of the type: cut short, out of range, or NaN. */
static bool decode_bound(const tarn_parquet_node *leaf, tarn_bytes bytes, tarn_value *out)
{
    const tarn_type *type = &leaf->field->type;
    tarn_int128 slot = 0;

    if (leaf->physical != TARN_PARQUET_BYTE_ARRAY && bytes.len != leaf->physical_width)
        return false;
    if (tarn_type_holds_bytes(type)) {
        out->bytes = bytes;
        return true;
    }
    if (leaf->physical == TARN_PARQUET_BYTE_ARRAY)
        return bytes.len > 0 && tarn_convert_decimal(bytes, &out->integer, NULL) == TARN_OK;
    if (tarn_type_is_integer(type) && tarn_type_width(type) < bytes.len) {
        *out = tarn_value_load(tarn_type_simple(TARN_TYPE_INT32), bytes.data);
        return tarn_value_fits(type, out->integer);
    }
    if (tarn_convert_values(leaf, bytes.data, 1, &slot, NULL) != TARN_OK)
        return false;
    *out = tarn_value_load(type, &slot);
    return type->kind == TARN_TYPE_BOOL ? slot <= 1
                                        : !tarn_type_is_float(type) || !isnan(out->real);
}

static tarn_status encode_bound(tarn_arena *arena, const tarn_type *type, const tarn_value *value,
                                tarn_bytes *out, tarn_error *err)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];

    *out = tarn_order_encode(type, value, room);
    if (tarn_type_holds_bytes(type))
        return TARN_OK;
    out->data = tarn_arena_copy(arena, out->data, out->len);
    return out->data ? TARN_OK : tarn_fail_no_memory(err);
}

tarn_status tarn_statistics_bounds(tarn_arena *arena, const tarn_parquet_footer *footer,
                                   const tarn_parquet_node *leaf,
                                   const tarn_parquet_statistics *statistics, uint64_t rows,
                                   tarn_bounds *out, tarn_error *err)
{
    const tarn_type *type = &leaf->field->type;
    bool is_counted = statistics->has_null_count;
    tarn_value min = {0};
    tarn_value max = {0};

    *out = (tarn_bounds){.may_hide_nan = tarn_type_is_float(type)};
    out->only_nulls = type->kind == TARN_TYPE_NULL || (leaf->valid_level > 0 && is_counted &&
                                                       (uint64_t)statistics->null_count == rows);
    out->no_nulls =
        !out->only_nulls && (leaf->valid_level == 0 || (is_counted && statistics->null_count == 0));

    /* One bad bound spoils the other: a writer that let NaN in compared the rest against it. */
    if (out->only_nulls || !has_known_order(footer, leaf, statistics) ||
        (statistics->has_min && !decode_bound(leaf, statistics->min, &min)) ||
        (statistics->has_max && !decode_bound(leaf, statistics->max, &max)) ||
        (statistics->has_min && statistics->has_max && tarn_value_compare(type, &min, &max) > 0))
        return TARN_OK;
    out->has_lower = statistics->has_min;
    out->has_upper = statistics->has_max;
    if (out->has_lower)
        TARN_TRY(encode_bound(arena, type, &min, &out->lower, err));
    return out->has_upper ? encode_bound(arena, type, &max, &out->upper, err) : TARN_OK;
}
