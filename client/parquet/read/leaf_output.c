#include "client/parquet/read/leaf_output.h"

#include "client/parquet/read/convert.h"
#include "client/parquet/read/damage.h"
#include "client/parquet/read/kernels.h"

static tarn_status grow(tarn_buffer **buffer, size_t used, size_t size, tarn_error *err)
{
    tarn_buffer *larger = tarn_buffer_new(size);

    if (!larger)
        return tarn_fail_no_memory(err);
    if (used > 0)
        memcpy(larger->data, (*buffer)->data, used);
    tarn_buffer_release(*buffer);
    *buffer = larger;
    return TARN_OK;
}

static tarn_status grow_all(tarn_leaf_output *output, size_t capacity, tarn_error *err)
{
    const tarn_parquet_node *leaf = output->leaf;
    tarn_column *column = output->column;
    tarn_levels *levels = &output->levels;
    size_t width = tarn_type_width(column->type);

    if (width > 0) {
        TARN_TRY(grow(&column->values_buffer, column->length * width, capacity * width, err));
        column->values = column->values_buffer->data;
    }
    if (column->valid || width == 0) {
        TARN_TRY(grow(&column->valid_buffer, column->length, capacity, err));
        column->valid = column->valid_buffer->data;
    }
    if (leaf->parent && leaf->valid_level > 0)
        TARN_TRY(grow(&levels->definitions, levels->count, capacity, err));
    if (leaf->repeat_level > 0)
        TARN_TRY(grow(&levels->repetitions, levels->count, capacity, err));
    output->capacity = capacity;
    return TARN_OK;
}

tarn_status tarn_leaf_output_reserve(tarn_leaf_output *output, size_t entries, size_t expected,
                                     tarn_error *err)
{
    const tarn_type *type = &output->leaf->field->type;
    size_t needed = output->levels.count + entries;

    if (output->column && needed <= output->capacity)
        return TARN_OK;
    size_t most = TARN_PARQUET_MAX_BATCH_BYTES / TARN_MAX(tarn_type_width(type), sizeof(uint32_t));
    if (needed > most)
        return tarn_fail(err, TARN_TOO_LARGE, "a batch of rows holds more than %zu values", most);
    if (!output->column)
        TARN_TRY(tarn_column_new_bare(type, 0, &output->column, err));
    size_t wanted = TARN_MAX(expected, output->capacity + output->capacity / 2);
    return grow_all(output, TARN_MAX(needed, TARN_MIN(wanted, most)), err);
}

/* Columns that have met no null have no validity. */
static tarn_status start_validity(tarn_leaf_output *output, tarn_error *err)
{
    tarn_column *column = output->column;

    if (column->valid)
        return TARN_OK;
    TARN_TRY(grow(&column->valid_buffer, 0, output->capacity, err));
    column->valid = memset(column->valid_buffer->data, 1, column->length);
    return TARN_OK;
}

/* Adds `length` values. If only `present` of them are valid, their validity is in place. */
static tarn_status add_values(tarn_column *column, size_t length, size_t present,
                              tarn_values *values, tarn_error *err)
{
    size_t width = tarn_type_width(column->type);
    size_t start = column->length;

    column->length += length;
    if (column->valid && (present == length || width == 0))
        memset(column->valid + start, width > 0, length);
    if (width == 0)
        return TARN_OK;
    uint8_t *out = (uint8_t *)column->values + start * width;
    TARN_TRY(tarn_values_read(values, present, column, out, err));
    if (values->check_text && column->type->kind == TARN_TYPE_DECIMAL)
        TARN_TRY(tarn_convert_check_decimals(column->type, (tarn_int128 *)out, present, err));
    if (present < length)
        tarn_kernel_spread(out, width, column->valid + start, length, present);
    return TARN_OK;
}

/* Here the levels are the validity. */
static tarn_status add_optional(tarn_leaf_output *output, size_t entries, tarn_hybrid *definitions,
                                tarn_values *values, tarn_error *err)
{
    TARN_TRY(start_validity(output, err));
    uint8_t *valid = output->column->valid + output->column->length;
    if (!tarn_hybrid_read_8(definitions, entries, valid))
        return tarn_fail_damaged(err, "definition levels");
    return add_values(output->column, entries, tarn_levels_count_at_least(valid, entries, 1),
                      values, err);
}

static tarn_status add_nested(tarn_leaf_output *output, uint8_t *levels, size_t entries,
                              tarn_hybrid *definitions, tarn_values *values, tarn_error *err)
{
    const tarn_parquet_node *leaf = output->leaf;
    tarn_column *column = output->column;

    if (!tarn_hybrid_read_8(definitions, entries, levels) ||
        tarn_levels_count_at_least(levels, entries, leaf->valid_level + 1) > 0)
        return tarn_fail_damaged(err, "definition levels");
    size_t length = tarn_levels_count_at_least(levels, entries, leaf->row_level);
    size_t present = tarn_levels_count_at_least(levels, entries, leaf->valid_level);
    if (present < length) {
        TARN_TRY(start_validity(output, err));
        tarn_levels_leaf_validity(leaf, levels, entries, column->valid + column->length);
    }
    return add_values(column, length, present, values, err);
}

tarn_status tarn_leaf_output_add(tarn_leaf_output *output, size_t entries, tarn_hybrid *definitions,
                                 tarn_values *values, tarn_error *err)
{
    uint8_t valid_level = output->leaf->valid_level;
    tarn_buffer *kept = output->levels.definitions;
    uint8_t *levels = kept ? kept->data + output->levels.count : NULL;

    output->levels.count += entries;
    if (valid_level == 0 || tarn_hybrid_skip_repeats(definitions, entries, valid_level)) {
        if (levels)
            memset(levels, valid_level, entries);
        return add_values(output->column, entries, entries, values, err);
    }
    return levels ? add_nested(output, levels, entries, definitions, values, err)
                  : add_optional(output, entries, definitions, values, err);
}

void tarn_leaf_output_release(tarn_leaf_output *output)
{
    tarn_column_release(output->column);
    output->column = NULL;
    tarn_levels_release(&output->levels);
}
