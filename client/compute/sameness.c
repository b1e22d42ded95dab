#include "client/compute/sameness.h"

#include "common/base/cursor.h"

static const uint8_t *value_at(const tarn_column *column, size_t row, size_t width)
{
    return (const uint8_t *)column->values + row * width;
}

static bool is_same(const tarn_column *left, size_t a, const tarn_column *right, size_t b);

static bool has_same_items(const tarn_column *left, size_t a, const tarn_column *right, size_t b)
{
    size_t count = left->offsets[a + 1] - left->offsets[a];

    if (count != right->offsets[b + 1] - right->offsets[b])
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!is_same(left->children[0], left->offsets[a] + i, right->children[0],
                     right->offsets[b] + i))
            return false;
    }
    return true;
}

static bool is_same(const tarn_column *left, size_t a, const tarn_column *right, size_t b)
{
    bool is_valid = tarn_column_is_valid(left, a);

    if (!is_valid || !tarn_column_is_valid(right, b))
        return is_valid == tarn_column_is_valid(right, b);
    if (tarn_type_is_bytes(left->type))
        return left->views[a].words[0] == right->views[b].words[0] &&
               tarn_bytes_equal(tarn_column_bytes(left, a), tarn_column_bytes(right, b));
    if (tarn_type_is_list(left->type))
        return has_same_items(left, a, right, b);
    for (size_t i = 0; i < left->child_count; i++) {
        if (!is_same(left->children[i], a, right->children[i], b))
            return false;
    }
    size_t width = tarn_type_width(left->type);
    return width == 0 || memcmp(value_at(left, a, width), value_at(right, b, width), width) == 0;
}

void tarn_sameness_keep(const tarn_column *left, const tarn_column *right,
                        tarn_row_matches *matches)
{
    size_t kept = 0;

    for (size_t i = 0; i < matches->count; i++) {
        tarn_row_match match = matches->items[kept] = matches->items[i];
        kept += is_same(left, match.left, right, match.right);
    }
    matches->count = kept;
}

/* A varint comes first: 0 for NULL, or else one more than the length, if there is one. */
void tarn_sameness_spell(const tarn_column *column, size_t row, tarn_builder *out)
{
    if (!tarn_column_is_valid(column, row)) {
        tarn_builder_byte(out, 0);
    } else if (tarn_type_is_bytes(column->type)) {
        tarn_bytes bytes = tarn_column_bytes(column, row);
        tarn_builder_varint(out, bytes.len + 1);
        tarn_builder_append(out, bytes.data, bytes.len);
    } else if (tarn_type_is_list(column->type)) {
        const uint32_t *ends = column->offsets + row;
        tarn_builder_varint(out, (uint64_t)(ends[1] - ends[0]) + 1);
        for (size_t item = ends[0]; item < ends[1]; item++)
            tarn_sameness_spell(column->children[0], item, out);
    } else {
        size_t width = tarn_type_width(column->type);
        tarn_builder_byte(out, 1);
        if (width > 0)
            tarn_builder_append(out, value_at(column, row, width), width);
        for (size_t i = 0; i < column->child_count; i++)
            tarn_sameness_spell(column->children[i], row, out);
    }
}
