#include "client/duckdb/shape.h"

#include "common/base/arithmetic.h"

#include <stdlib.h>

#define MAX_ARRAY_ITEMS 99999
#define SECONDS 1
#define MILLIS 1000
#define MICROS 1000000
#define NANOS 1000000000

/* The first whose text begins an Arrow format applies. */
static const struct spelling {
    const char *prefix;
    duckdb_type type;
    duck_layout layout;
    size_t width;
    int64_t ticks_a_second;
} spellings[] = {
    {"n", DUCKDB_TYPE_INTEGER, DUCK_NULLS, 0, 0},
    {"b", DUCKDB_TYPE_BOOLEAN, DUCK_BITS, 0, 0},
    {"c", DUCKDB_TYPE_TINYINT, DUCK_SAME, 1, 0},
    {"s", DUCKDB_TYPE_SMALLINT, DUCK_SAME, 2, 0},
    {"i", DUCKDB_TYPE_INTEGER, DUCK_SAME, 4, 0},
    {"l", DUCKDB_TYPE_BIGINT, DUCK_SAME, 8, 0},
    {"C", DUCKDB_TYPE_UTINYINT, DUCK_SAME, 1, 0},
    {"S", DUCKDB_TYPE_USMALLINT, DUCK_SAME, 2, 0},
    {"I", DUCKDB_TYPE_UINTEGER, DUCK_SAME, 4, 0},
    {"L", DUCKDB_TYPE_UBIGINT, DUCK_SAME, 8, 0},
    {"e", DUCKDB_TYPE_FLOAT, DUCK_HALVES, 0, 0},
    {"f", DUCKDB_TYPE_FLOAT, DUCK_SAME, 4, 0},
    {"g", DUCKDB_TYPE_DOUBLE, DUCK_SAME, 8, 0},
    {"d:", DUCKDB_TYPE_DECIMAL, DUCK_DECIMALS, 0, 0},
    {"tdD", DUCKDB_TYPE_DATE, DUCK_SAME, 4, 0},
    {"tdm", DUCKDB_TYPE_DATE, DUCK_DAYS, 0, 0},
    {"tts", DUCKDB_TYPE_TIME, DUCK_TICKS, 4, SECONDS},
    {"ttm", DUCKDB_TYPE_TIME, DUCK_TICKS, 4, MILLIS},
    {"ttu", DUCKDB_TYPE_TIME, DUCK_SAME, 8, 0},
    {"ttn", DUCKDB_TYPE_TIME_NS, DUCK_SAME, 8, 0},
    {"tss:", DUCKDB_TYPE_TIMESTAMP_S, DUCK_SAME, 8, SECONDS},
    {"tsm:", DUCKDB_TYPE_TIMESTAMP_MS, DUCK_SAME, 8, MILLIS},
    {"tsu:", DUCKDB_TYPE_TIMESTAMP, DUCK_SAME, 8, MICROS},
    {"tsn:", DUCKDB_TYPE_TIMESTAMP_NS, DUCK_SAME, 8, NANOS},
    {"tDs", DUCKDB_TYPE_INTERVAL, DUCK_TICKS, 8, SECONDS},
    {"tDm", DUCKDB_TYPE_INTERVAL, DUCK_TICKS, 8, MILLIS},
    {"tDu", DUCKDB_TYPE_INTERVAL, DUCK_TICKS, 8, MICROS},
    {"tDn", DUCKDB_TYPE_INTERVAL, DUCK_TICKS, 8, NANOS},
    {"u", DUCKDB_TYPE_VARCHAR, DUCK_BYTES, 4, 0},
    {"U", DUCKDB_TYPE_VARCHAR, DUCK_BYTES, 8, 0},
    {"vu", DUCKDB_TYPE_VARCHAR, DUCK_VIEWS, 0, 0},
    {"z", DUCKDB_TYPE_BLOB, DUCK_BYTES, 4, 0},
    {"Z", DUCKDB_TYPE_BLOB, DUCK_BYTES, 8, 0},
    {"vz", DUCKDB_TYPE_BLOB, DUCK_VIEWS, 0, 0},
    {"w:", DUCKDB_TYPE_BLOB, DUCK_BYTES, 0, 0},
    {"+l", DUCKDB_TYPE_LIST, DUCK_LISTS, 4, 0},
    {"+L", DUCKDB_TYPE_LIST, DUCK_LISTS, 8, 0},
    {"+w:", DUCKDB_TYPE_ARRAY, DUCK_ARRAYS, 0, 0},
    {"+m", DUCKDB_TYPE_MAP, DUCK_LISTS, 4, 0},
    {"+s", DUCKDB_TYPE_STRUCT, DUCK_STRUCTS, 0, 0},
};

static void read_decimal(const char *parameters, duck_shape *shape)
{
    char *comma = NULL;

    shape->precision = (uint8_t)strtoul(parameters, &comma, 10);
    shape->scale = (uint8_t)strtoul(comma + 1, NULL, 10);
    shape->width = shape->precision <= 4 ? 2 : shape->precision <= 9 ? 4 : 8;
    if (shape->precision > 18) {
        shape->layout = DUCK_SAME;
        shape->width = sizeof(duckdb_hugeint);
    }
}

static void read_parameters(const char *parameters, duck_shape *shape)
{
    if (shape->layout == DUCK_DECIMALS) {
        read_decimal(parameters, shape);
    } else if (shape->ticks_a_second > 0) {
        /* DuckDB has one unit for timestamps with a zone. */
        shape->type = DUCKDB_TYPE_TIMESTAMP_TZ;
        shape->layout = shape->ticks_a_second == MICROS ? DUCK_SAME : DUCK_TICKS;
    } else {
        shape->size = strtoul(parameters, NULL, 10);
    }
}

static tarn_status read_extension(const struct ArrowSchema *field, duck_shape *shape,
                                  tarn_error *err)
{
    char *type = NULL;

    TARN_TRY(tarn_arrow_type_format(field, &type, err));
    shape->is_json = shape->type == DUCKDB_TYPE_VARCHAR && strstr(type, "json");
    if (strcmp(type, "uuid") == 0) {
        shape->type = DUCKDB_TYPE_UUID;
        shape->layout = DUCK_UUIDS;
    }
    free(type);
    return TARN_OK;
}

static tarn_status read_field(tarn_arena *arena, const struct ArrowSchema *field, duck_shape *out,
                              tarn_error *err)
{
    const struct spelling *spelling = spellings;

    while (strncmp(field->format, spelling->prefix, strlen(spelling->prefix)) != 0) {
        if (++spelling == spellings + TARN_COUNT(spellings))
            return tarn_fail(err, TARN_UNSUPPORTED, "the Arrow format \"%s\" has no DuckDB type",
                             field->format);
    }
    TARN_TRY(duck_shape_read(arena, field, out, err));
    out->type = spelling->type;
    out->layout = spelling->layout;
    out->width = spelling->width;
    out->ticks_a_second = spelling->ticks_a_second;
    if (field->format[strlen(spelling->prefix)])
        read_parameters(field->format + strlen(spelling->prefix), out);
    if (out->layout == DUCK_ARRAYS && out->size > MAX_ARRAY_ITEMS) {
        out->type = DUCKDB_TYPE_LIST;
        out->layout = DUCK_LISTS;
    }
    return field->metadata ? read_extension(field, out, err) : TARN_OK;
}

tarn_status duck_shape_read(tarn_arena *arena, const struct ArrowSchema *schema, duck_shape *out,
                            tarn_error *err)
{
    duck_shape shape = {.name = tarn_arena_string(arena, schema->name),
                        .children = TARN_ARENA_NEW(arena, duck_shape, (size_t)schema->n_children),
                        .child_count = (size_t)schema->n_children};

    if (!shape.name || !shape.children)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < shape.child_count; i++)
        TARN_TRY(read_field(arena, schema->children[i], &shape.children[i], err));
    *out = shape;
    return TARN_OK;
}

static duckdb_logical_type create_type(const duck_shape *shape, duckdb_logical_type *parts,
                                       const char **names)
{
    switch (shape->type) {
    case DUCKDB_TYPE_DECIMAL:
        return duckdb_create_decimal_type(shape->precision, shape->scale);
    case DUCKDB_TYPE_LIST:
        return duckdb_create_list_type(parts[0]);
    case DUCKDB_TYPE_ARRAY:
        return duckdb_create_array_type(parts[0], shape->size);
    case DUCKDB_TYPE_MAP:
        return duckdb_create_map_type(parts[0], parts[1]);
    case DUCKDB_TYPE_STRUCT:
        return duckdb_create_struct_type(parts, names, shape->child_count);
    default:
        return duckdb_create_logical_type(shape->type);
    }
}

tarn_status duck_shape_type(const duck_shape *shape, duckdb_logical_type *out, tarn_error *err)
{
    const duck_shape *parent = shape->type == DUCKDB_TYPE_MAP ? shape->children : shape;
    duckdb_logical_type *parts = calloc(parent->child_count + 1, sizeof *parts);
    const char **names = calloc(parent->child_count + 1, sizeof *names);
    duckdb_logical_type type = NULL;
    tarn_status status = parts && names ? TARN_OK : tarn_fail_no_memory(err);

    for (size_t i = 0; status == TARN_OK && i < parent->child_count; i++) {
        names[i] = parent->children[i].name;
        status = duck_shape_type(&parent->children[i], &parts[i], err);
    }
    if (status == TARN_OK)
        type = create_type(shape, parts, names);
    if (status == TARN_OK && duckdb_get_type_id(type) != shape->type) {
        duckdb_destroy_logical_type(&type);
        status = tarn_fail(err, TARN_UNSUPPORTED, "DuckDB %s has no type for \"%s\"",
                           duckdb_library_version(), shape->name);
    }
    if (status == TARN_OK && shape->is_json)
        duckdb_logical_type_set_alias(type, "JSON");
    if (status == TARN_OK)
        *out = type;
    for (size_t i = 0; parts && i < parent->child_count; i++)
        duckdb_destroy_logical_type(&parts[i]);
    free(names);
    free(parts);
    return status;
}

bool duck_shape_same_type(const duck_shape *a, const duck_shape *b)
{
    bool is_same = a->type == b->type && a->is_json == b->is_json && a->size == b->size &&
                   a->precision == b->precision && a->scale == b->scale &&
                   a->child_count == b->child_count && strcmp(a->name, b->name) == 0;

    for (size_t i = 0; is_same && i < a->child_count; i++)
        is_same = duck_shape_same_type(&a->children[i], &b->children[i]);
    return is_same;
}
