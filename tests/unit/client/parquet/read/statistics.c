#include "client/parquet/read/statistics.h"

#include "tests/support/columns.h"

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

typedef enum {
    CURRENT,
    LEGACY_FIELDS,
    UNDECLARED_ORDER,
    UNKNOWN_ORDER,
} vintage;

static const struct {
    const char *type;
    tarn_parquet_physical physical;
    vintage age;
    size_t width;
    tarn_bytes min;
    tarn_bytes max;
    const char *expected; /* NULL: not to be trusted */
} examples[] = {
    {"int32", TARN_PARQUET_INT32, LEGACY_FIELDS, 4, BYTES("\xff\xff\xff\xff"), BYTES("\2\0\0\0"),
     "-1; 2"},
    {"int32", TARN_PARQUET_INT32, UNKNOWN_ORDER, 4, BYTES("\1\0\0\0"), BYTES("\2\0\0\0"), NULL},
    {"int32", TARN_PARQUET_INT32, CURRENT, 4, BYTES("\3\0\0\0"), BYTES("\2\0\0\0"), NULL},
    {"int8", TARN_PARQUET_INT32, CURRENT, 4, BYTES("\0\0\0\0"), BYTES("\2\1\0\0"), NULL},
    {"uint32", TARN_PARQUET_INT32, CURRENT, 4, BYTES("\1\0\0\0"), BYTES("\xff\xff\xff\xff"),
     "1; 4294967295"},
    {"uint32", TARN_PARQUET_INT32, LEGACY_FIELDS, 4, BYTES("\1\0\0\0"), BYTES("\2\0\0\0"), NULL},
    {"float32", TARN_PARQUET_FLOAT, CURRENT, 4, BYTES("\0\0\0\0"), BYTES("\0\0\0\x80"), "0; 0"},
    {"float32", TARN_PARQUET_FLOAT, CURRENT, 4, BYTES("\0\0\x80\x3f"), BYTES("\0\0\xc0\x7f"), NULL},
    {"string", TARN_PARQUET_BYTE_ARRAY, CURRENT, 16, BYTES("a"), BYTES("é"), "a; é"},
    {"string", TARN_PARQUET_BYTE_ARRAY, LEGACY_FIELDS, 16, BYTES("a"), BYTES("b"), NULL},
    {"string", TARN_PARQUET_BYTE_ARRAY, UNDECLARED_ORDER, 16, BYTES("a"), BYTES("b"), NULL},
    {"decimal(4,2)", TARN_PARQUET_FIXED_LEN_BYTE_ARRAY, CURRENT, 2, BYTES("\xff\xff"),
     BYTES("\1\0"), "-0.01; 2.56"},
    {"decimal(4,2)", TARN_PARQUET_FIXED_LEN_BYTE_ARRAY, CURRENT, 2, BYTES("\0"), BYTES("\1"), NULL},
    {"decimal(4,2)", TARN_PARQUET_FIXED_LEN_BYTE_ARRAY, LEGACY_FIELDS, 2, BYTES("\0\1"),
     BYTES("\0\2"), NULL},
    {"decimal(4,2)", TARN_PARQUET_BYTE_ARRAY, CURRENT, 16, BYTES("\x80"), BYTES("\0\x80"),
     "-1.28; 1.28"},
};

static void check_bound(const tarn_column *expected, size_t row, tarn_bytes got)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];
    tarn_value value = tarn_column_value(expected, row);

    ck_assert(tarn_bytes_equal(got, tarn_order_encode(expected->type, &value, room)));
}

TEST_EACH(bounds_are_used_only_where_they_are_sure_to_hold, TARN_COUNT(examples))
{
    tarn_arena arena = {0};
    tarn_field field = {.type = *test_type(&arena, examples[_i].type)};
    tarn_parquet_node leaf = {.field = &field,
                              .valid_level = 1,
                              .physical = examples[_i].physical,
                              .physical_width = examples[_i].width};
    bool is_known = examples[_i].age != UNKNOWN_ORDER;
    tarn_parquet_footer footer = {
        .file = {.order_count = examples[_i].age != UNDECLARED_ORDER, .has_known_order = &is_known},
        .tree.leaf_count = 1};
    tarn_parquet_statistics statistics = {.has_min = true,
                                          .has_max = true,
                                          .is_legacy = examples[_i].age == LEGACY_FIELDS,
                                          .min = examples[_i].min,
                                          .max = examples[_i].max};
    tarn_bounds bounds;

    OK(tarn_statistics_bounds(&arena, &footer, &leaf, &statistics, 10, &bounds, &err));
    ck_assert(!bounds.no_nulls && !bounds.only_nulls);
    ck_assert(bounds.may_hide_nan == tarn_type_is_float(&field.type));
    ck_assert(bounds.has_lower == !!examples[_i].expected && bounds.has_upper == bounds.has_lower);
    if (examples[_i].expected) {
        tarn_column *expected = test_column_of(&field.type, examples[_i].expected);
        check_bound(expected, 0, bounds.lower);
        check_bound(expected, 1, bounds.upper);
        tarn_column_release(expected);
    }
    tarn_arena_free(&arena);
}
