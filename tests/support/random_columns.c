#include "tests/support/columns.h"

#include "client/arrow/appender.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#define PICK(seed, array) ((array)[test_below(seed, TARN_COUNT(array))])
#define LONGEST_VALUE 400

static tarn_type random_type(tarn_arena *arena, uint64_t *seed, size_t depth, int32_t *last_id);

static tarn_field random_field(tarn_arena *arena, uint64_t *seed, const char *name, size_t depth,
                               int32_t *last_id)
{
    tarn_field field = {.name = name, .id = ++*last_id};
    field.type = random_type(arena, seed, depth, last_id);
    field.nullable = test_below(seed, 4) > 0 || field.type.kind == TARN_TYPE_NULL;
    return field;
}

static tarn_type nested(tarn_arena *arena, tarn_kind kind, size_t child_count)
{
    return (tarn_type){.kind = kind,
                       .child_count = child_count,
                       .children = TARN_ARENA_NEW(arena, tarn_field, child_count)};
}

static tarn_type random_struct(tarn_arena *arena, uint64_t *seed, size_t count, size_t depth,
                               int32_t *last_id)
{
    tarn_type type = nested(arena, TARN_TYPE_STRUCT, count);
    for (size_t i = 0; i < count; i++)
        type.children[i] =
            random_field(arena, seed, tarn_arena_printf(arena, "c%zu", i), depth, last_id);
    return type;
}

static tarn_type random_nested(tarn_arena *arena, uint64_t *seed, size_t depth, int32_t *last_id)
{
    static const tarn_kind keys[] = {TARN_TYPE_STRING, TARN_TYPE_INT32, TARN_TYPE_INT64};
    tarn_kind kind = (tarn_kind)(TARN_TYPE_LIST + test_below(seed, 4));
    if (kind == TARN_TYPE_STRUCT)
        return random_struct(arena, seed, 1 + test_below(seed, 3), depth - 1, last_id);

    tarn_type type = nested(arena, kind, 1);
    if (kind == TARN_TYPE_MAP) {
        tarn_field *entries = type.children;
        *entries = (tarn_field){"entries", ++*last_id, false, nested(arena, TARN_TYPE_STRUCT, 2)};
        entries->type.children[0] =
            (tarn_field){"key", ++*last_id, false, {.kind = PICK(seed, keys)}};
        entries->type.children[1] = random_field(arena, seed, "value", depth - 1, last_id);
        return type;
    }
    type.children[0] = random_field(arena, seed, "item", depth - 1, last_id);
    if (kind == TARN_TYPE_FIXED_LIST)
        type.size = 1 + test_below(seed, 4);
    else
        type.layout = (tarn_layout)test_below(seed, 2);
    return type;
}

static tarn_type random_type(tarn_arena *arena, uint64_t *seed, size_t depth, int32_t *last_id)
{
    static const char *const zones[] = {NULL, "UTC", "Europe/Paris"};
    if (depth > 0 && test_below(seed, 5) < 2)
        return random_nested(arena, seed, depth, last_id);

    size_t kind = test_below(seed, TARN_TYPE_LIST + 4);
    tarn_type type = {.kind = kind < TARN_TYPE_LIST ? (tarn_kind)kind : TARN_TYPE_STRING};
    if (type.kind == TARN_TYPE_DECIMAL) {
        type.precision = 1 + (int)test_below(seed, TARN_DECIMAL_MAX_PRECISION);
        type.scale = (int)test_below(seed, (size_t)type.precision + 1);
    }
    if (type.kind >= TARN_TYPE_TIME && type.kind <= TARN_TYPE_DURATION)
        type.unit = (tarn_unit)test_below(seed, 4);
    if (type.kind == TARN_TYPE_TIMESTAMP)
        type.zone = PICK(seed, zones);
    if (type.kind == TARN_TYPE_DATE)
        type.layout = (tarn_layout)test_below(seed, 2);
    if (type.kind == TARN_TYPE_STRING || type.kind == TARN_TYPE_BINARY)
        type.layout = (tarn_layout)test_below(seed, 3);
    if (type.kind == TARN_TYPE_FIXED_BINARY)
        type.size = 1 + test_below(seed, 20);
    return type;
}

const tarn_type *test_random_type(tarn_arena *arena, uint64_t *seed, size_t depth)
{
    int32_t last_id = 0;
    tarn_type type = random_type(arena, seed, depth, &last_id);
    return tarn_arena_copy(arena, &type, sizeof type);
}

const tarn_schema *test_random_schema(tarn_arena *arena, uint64_t *seed, size_t columns,
                                      size_t depth)
{
    int32_t last_id = 0;
    tarn_schema schema = random_struct(arena, seed, columns, depth, &last_id);
    return tarn_arena_copy(arena, &schema, sizeof schema);
}

static tarn_int128 power_of_ten(int exponent)
{
    return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1);
}

/* Dates and timestamps stay within the years 1 to 9999, which every other reader can show. */
static void integer_range(const tarn_type *type, tarn_int128 *low, tarn_int128 *high)
{
    tarn_int128 per_day = 86400 * power_of_ten(3 * (int)type->unit);
    tarn_int128 half = (tarn_int128)1 << (TARN_MIN(tarn_type_width(type), 8) * 8 - 1);

    *low = tarn_type_is_unsigned(type) ? 0 : -half;
    *high = *low + 2 * half - 1;
    if (type->kind == TARN_TYPE_BOOL || type->kind == TARN_TYPE_TIME) {
        *low = 0;
        *high = type->kind == TARN_TYPE_BOOL ? 1 : per_day - 1;
    } else if (type->kind == TARN_TYPE_DECIMAL) {
        *high = power_of_ten(type->precision) - 1;
        *low = -*high;
    } else if (type->kind == TARN_TYPE_DATE || type->kind == TARN_TYPE_TIMESTAMP) {
        per_day = type->kind == TARN_TYPE_DATE ? 1 : per_day;
        *low = TARN_MAX(*low, -719162 * per_day);
        *high = TARN_MIN(*high, 2932897 * per_day - 1);
    }
}

static tarn_int128 random_integer(const tarn_type *type, uint64_t *seed, bool edge)
{
    tarn_int128 low;
    tarn_int128 high;
    integer_range(type, &low, &high);
    if (edge) {
        const tarn_int128 edges[] = {low, high, 0, 1, low < 0 ? -1 : 0, high - 1};
        return PICK(seed, edges);
    }
    tarn_uint128 bits = (tarn_uint128)test_random(seed) << 63;
    bits ^= test_random(seed);
    tarn_int128 magnitude = (tarn_int128)(bits >> test_below(seed, 127)) % (high + 1);
    return test_below(seed, 2) && -magnitude >= low ? -magnitude : magnitude;
}

/* Exact in the type. */
static double random_real(const tarn_type *type, uint64_t *seed, bool edge)
{
    static const double largest[] = {65504, FLT_MAX, DBL_MAX};
    static const double smallest[] = {0x1p-24, FLT_TRUE_MIN, DBL_TRUE_MIN};
    static const int digits[] = {11, FLT_MANT_DIG, DBL_MANT_DIG};
    size_t size = type->kind - TARN_TYPE_FLOAT16;

    if (edge) {
        const double edges[] = {0.0,           -0.0,           NAN,           INFINITY, -INFINITY,
                                largest[size], -largest[size], smallest[size]};
        return PICK(seed, edges);
    }
    double mantissa = (double)(test_random(seed) >> (64 - digits[size]));
    double magnitude = ldexp(mantissa, (int)test_below(seed, 15) - digits[size]);
    return test_below(seed, 2) ? magnitude : -magnitude;
}

static size_t random_bytes(const tarn_type *type, uint64_t *seed, bool edge, uint8_t *out)
{
    static const size_t edge_lengths[] = {0, 1, 4, 11, 12, 13, 16, 17, 32, 33, 64, 65, 300};
    static const char *const edge_text[] = {" ", "é", "語", "🦆", "'", ",", "\n", "\"", "a", "a"};
    size_t wanted = edge ? PICK(seed, edge_lengths) : test_below(seed, 25);
    size_t len = 0;

    if (type->kind == TARN_TYPE_JSON)
        return (size_t)snprintf((char *)out, LONGEST_VALUE, "{\"n\":%zu}",
                                test_below(seed, (size_t)1 << 2 * (wanted % 25)));
    if (!tarn_type_is_bytes(type))
        wanted = tarn_type_width(type);
    REQUIRE(wanted + 4 < LONGEST_VALUE, "random values are shorter than %zu bytes", wanted);
    while (len < wanted) {
        if (type->kind != TARN_TYPE_STRING)
            out[len++] = (uint8_t)(edge ? 0xff * test_below(seed, 2) : test_random(seed));
        else if (edge)
            len = (size_t)((uint8_t *)stpcpy((char *)out + len, PICK(seed, edge_text)) - out);
        else
            out[len++] = (uint8_t)('a' + test_below(seed, 26));
    }
    return len;
}

/* `style` is the same for every row of a column, and decides its character. */
static void append_flat(const tarn_type *type, uint64_t style, uint64_t *seed, tarn_appender *to)
{
    static const size_t distinct_counts[] = {1, 3, 50, SIZE_MAX, SIZE_MAX, SIZE_MAX};
    static const size_t edge_percents[] = {0, 10, 50};
    size_t distinct = PICK(&style, distinct_counts);
    size_t edge_percent = PICK(&style, edge_percents);
    uint64_t value_seed = style + test_below(seed, distinct);
    bool edge = test_below(&value_seed, 100) < edge_percent;
    uint8_t bytes[LONGEST_VALUE];
    tarn_value value = {0};

    if (tarn_type_is_float(type))
        value.real = random_real(type, &value_seed, edge);
    else if (type->kind >= TARN_TYPE_STRING)
        value.bytes = (tarn_bytes){bytes, random_bytes(type, &value_seed, edge, bytes)};
    else
        value.integer = random_integer(type, &value_seed, edge);
    tarn_appender_value(to, &value);
}

static void append_row(const tarn_type *type, bool nullable, uint64_t style, uint64_t *seed,
                       tarn_appender *to)
{
    static const size_t null_percents[] = {0, 0, 0, 2, 2, 20, 20, 20, 50, 50, 90, 100};
    size_t null_percent = PICK(&style, null_percents);

    if (type->kind == TARN_TYPE_NULL || (nullable && test_below(seed, 100) < null_percent)) {
        tarn_appender_null(to);
        return;
    }
    if (!tarn_type_is_nested(type)) {
        append_flat(type, style, seed, to);
        return;
    }
    size_t count = type->kind == TARN_TYPE_STRUCT       ? 1
                   : type->kind == TARN_TYPE_FIXED_LIST ? type->size
                   : test_below(seed, 30) == 0          ? test_below(seed, 20)
                                                        : test_below(seed, 4);
    for (size_t i = 0; i < type->child_count; i++) {
        const tarn_field *child = &type->children[i];
        uint64_t child_style = test_random(&style);
        for (size_t k = 0; k < count; k++)
            append_row(&child->type, child->nullable, child_style, seed,
                       tarn_appender_child(to, i));
    }
    tarn_appender_end_row(to);
}

tarn_column *test_random_column(const tarn_type *type, uint64_t *seed, size_t length, bool nullable)
{
    tarn_appender *appender = NULL;
    tarn_column *column = NULL;
    uint64_t style = test_random(seed);

    OK(tarn_appender_new(type, &appender, &err));
    for (size_t row = 0; row < length; row++)
        append_row(type, nullable, style, seed, appender);
    OK(tarn_appender_finish(appender, &column, &err));
    tarn_appender_free(appender);
    return column;
}

tarn_batch *test_random_batch(const tarn_schema *schema, uint64_t *seed, size_t length)
{
    return test_random_column(schema, seed, length, false);
}
