#include "client/parquet/read/assemble.h"

TARN_VECTORIZED static bool null_lists_are_empty(const tarn_column *list)
{
    const uint32_t *offsets = list->offsets;
    const uint8_t *valid = list->valid;
    uint32_t stray = 0;

    for (size_t i = 0; i < list->length; i++)
        stray |= (offsets[i + 1] - offsets[i]) & (valid[i] - 1U);
    return stray == 0;
}

static tarn_status check_sizes(const tarn_column *list, tarn_error *err)
{
    for (size_t i = 0; i < list->length; i++) {
        size_t size = list->offsets[i + 1] - list->offsets[i];
        if (size != list->type->size && tarn_column_is_valid(list, i))
            return tarn_fail(err, TARN_CORRUPT, "a list has %zu items, and ARROW:schema says %zu",
                             size, list->type->size);
    }
    return TARN_OK;
}

/* Whether any row is valid in `a` and null in `b`. */
TARN_VECTORIZED static bool outlasts(const tarn_column *a, const tarn_column *b)
{
    const uint8_t *left = a->valid;
    const uint8_t *right = b->valid;
    uint8_t found = 0;

    if (!right)
        return false;
    if (!left)
        return tarn_column_null_count(b) > 0;
    for (size_t i = 0; i < a->length; i++)
        found |= left[i] > right[i];
    return found;
}

static tarn_status fail_disagreement(tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "the levels that nest its values contradict each other");
}

static tarn_status check_list(const tarn_column *list, tarn_error *err)
{
    if (list->offsets[list->length] != list->children[0]->length ||
        (list->valid && !null_lists_are_empty(list)))
        return fail_disagreement(err);
    return list->type->kind == TARN_TYPE_FIXED_LIST ? check_sizes(list, err) : TARN_OK;
}

static tarn_status check_struct(const tarn_column *column, tarn_error *err)
{
    for (size_t i = 0; i < column->child_count; i++) {
        const tarn_column *child = column->children[i];
        const tarn_field *field = &column->type->children[i];
        if (child->length != column->length || outlasts(child, column))
            return fail_disagreement(err);
        if (!field->nullable && outlasts(column, child))
            return tarn_fail(err, TARN_CORRUPT, "\"%s\" holds a null, which it must not",
                             field->name);
    }
    return TARN_OK;
}

static bool has_nulls(const tarn_parquet_node *node, const tarn_levels *levels)
{
    if (node->valid_level == node->row_level)
        return false;
    const uint8_t *definitions = levels->definitions->data;
    return tarn_levels_count_at_least(definitions, levels->count, node->valid_level) <
           tarn_levels_count_at_least(definitions, levels->count, node->row_level);
}

tarn_status tarn_assemble(const tarn_parquet_node *node, const tarn_levels *levels,
                          tarn_column *column, tarn_error *err)
{
    bool is_list = tarn_type_is_list(column->type);

    column->length = tarn_levels_count_rows(levels, node);
    if (has_nulls(node, levels))
        TARN_TRY(tarn_column_add_validity(column, err));
    if (is_list) {
        column->values_buffer = tarn_buffer_new((column->length + 1) * sizeof(uint32_t));
        if (!column->values_buffer)
            return tarn_fail_no_memory(err);
        column->values = column->values_buffer->data;
    }
    tarn_levels_describe_rows(levels, node, column->valid, column->offsets);
    return is_list ? check_list(column, err) : check_struct(column, err);
}
