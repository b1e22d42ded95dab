#include "common/wire/bounds.h"

#include "common/wire/message.h"

/* These are stored, so they never change. */
enum {
    NO_NULLS = 1,
    ONLY_NULLS = 2,
    HAS_LOWER = 4,
    HAS_UPPER = 8,
    MAY_HIDE_NAN = 16,
    HAS_ENCODING = 32,
};

/* Tells apart the types with other order bytes that one column can have in its life. */
static uint32_t encoding_of(const tarn_type *type)
{
    if (type->kind == TARN_TYPE_DECIMAL)
        return 3 + (uint32_t)type->scale;
    return type->kind == TARN_TYPE_UINT64 ? 2 : tarn_type_is_float(type);
}

void tarn_wire_bounds_encode(int32_t field_id, const tarn_type *type, const tarn_bounds *bounds,
                             Tarn__V1__ColumnBounds *out)
{
    *out = (Tarn__V1__ColumnBounds)TARN__V1__COLUMN_BOUNDS__INIT;
    out->field_id = field_id;
    out->encoding = encoding_of(type);
    out->no_nulls = bounds->no_nulls;
    out->only_nulls = bounds->only_nulls;
    out->has_lower = bounds->has_lower;
    out->has_upper = bounds->has_upper;
    out->may_hide_nan = bounds->may_hide_nan;
    if (bounds->has_lower)
        out->lower = tarn_wire_binary(bounds->lower);
    if (bounds->has_upper)
        out->upper = tarn_wire_binary(bounds->upper);
}

static void pack_bound(ProtobufCBinaryData bound, tarn_builder *out)
{
    tarn_builder_varint(out, bound.len);
    tarn_builder_append(out, bound.data, bound.len);
}

void tarn_wire_bounds_pack(Tarn__V1__ColumnBounds *const *columns, size_t count, tarn_builder *out)
{
    size_t start = out->len;

    for (size_t i = 0; i < count && out->len - start < TARN_PACKED_BOUNDS_BYTES; i++) {
        const Tarn__V1__ColumnBounds *column = columns[i];
        int flags = (column->no_nulls ? NO_NULLS : 0) | (column->only_nulls ? ONLY_NULLS : 0) |
                    (column->has_lower ? HAS_LOWER : 0) | (column->has_upper ? HAS_UPPER : 0) |
                    (column->may_hide_nan ? MAY_HIDE_NAN : 0) |
                    (column->encoding ? HAS_ENCODING : 0);

        tarn_builder_varint(out, (uint32_t)column->field_id);
        tarn_builder_byte(out, (uint8_t)flags);
        if (column->encoding)
            tarn_builder_varint(out, column->encoding);
        if (column->has_lower)
            pack_bound(column->lower, out);
        if (column->has_upper)
            pack_bound(column->upper, out);
    }
}

static bool unpack(tarn_cursor *packed, int32_t *field_id, uint64_t *encoding, tarn_bounds *out)
{
    *field_id = (int32_t)tarn_cursor_varint(packed);
    uint64_t flags = tarn_cursor_uint(packed, 1);

    *encoding = flags & HAS_ENCODING ? tarn_cursor_varint(packed) : 0;
    *out = (tarn_bounds){
        .no_nulls = flags & NO_NULLS,
        .only_nulls = flags & ONLY_NULLS,
        .has_lower = flags & HAS_LOWER,
        .has_upper = flags & HAS_UPPER,
        .may_hide_nan = flags & MAY_HIDE_NAN,
    };
    if (out->has_lower)
        out->lower = tarn_cursor_take(packed, tarn_cursor_varint(packed));
    if (out->has_upper)
        out->upper = tarn_cursor_take(packed, tarn_cursor_varint(packed));
    return !packed->failed;
}

bool tarn_wire_bounds_next(tarn_cursor *packed, int32_t *field_id, tarn_bounds *out)
{
    uint64_t encoding = 0;

    return unpack(packed, field_id, &encoding, out);
}

tarn_bounds tarn_wire_bounds_find(tarn_bytes packed, const tarn_field *field)
{
    tarn_cursor cursor = tarn_cursor_over(packed);
    uint64_t encoding = 0;
    tarn_bounds bounds;

    for (int32_t id; unpack(&cursor, &id, &encoding, &bounds);) {
        if (id != field->id)
            continue;
        if (encoding != encoding_of(&field->type))
            bounds.has_lower = bounds.has_upper = false;
        return bounds;
    }
    return (tarn_bounds){0};
}
