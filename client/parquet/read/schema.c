#include "client/parquet/read/schema.h"

#include "client/arrow/column.h"
#include "common/base/cursor.h"

#define INT96_BYTES 12
#define UUID_BYTES 16
#define FLOAT16_BYTES 2

typedef struct {
    tarn_arena *arena;
    const tarn_parquet_element *next;
    const tarn_parquet_element *end;
    tarn_parquet_tree *tree;
    tarn_error *err;
} builder;

/* A place in both trees. */
typedef struct {
    tarn_field *field;
    tarn_parquet_node *node;
    int depth;
} place;

/* What an element's annotation means, whichever of the two forms it takes. */
static tarn_parquet_logical annotation(const tarn_parquet_element *element)
{
    static const tarn_parquet_logical converted[] = {
        [TARN_CONVERTED_UTF8] = {.kind = TARN_LOGICAL_STRING},
        [TARN_CONVERTED_MAP] = {.kind = TARN_LOGICAL_MAP},
        [TARN_CONVERTED_MAP_KEY_VALUE] = {.kind = TARN_LOGICAL_MAP},
        [TARN_CONVERTED_LIST] = {.kind = TARN_LOGICAL_LIST},
        [TARN_CONVERTED_ENUM] = {.kind = TARN_LOGICAL_ENUM},
        [TARN_CONVERTED_DECIMAL] = {.kind = TARN_LOGICAL_DECIMAL},
        [TARN_CONVERTED_DATE] = {.kind = TARN_LOGICAL_DATE},
        [TARN_CONVERTED_TIME_MILLIS] = {.kind = TARN_LOGICAL_TIME, .unit = TARN_PARQUET_MILLIS},
        [TARN_CONVERTED_TIME_MICROS] = {.kind = TARN_LOGICAL_TIME, .unit = TARN_PARQUET_MICROS},
        [TARN_CONVERTED_TIMESTAMP_MILLIS] = {.kind = TARN_LOGICAL_TIMESTAMP,
                                             .unit = TARN_PARQUET_MILLIS,
                                             .is_utc = true},
        [TARN_CONVERTED_TIMESTAMP_MICROS] = {.kind = TARN_LOGICAL_TIMESTAMP,
                                             .unit = TARN_PARQUET_MICROS,
                                             .is_utc = true},
        [TARN_CONVERTED_UINT_8] = {.kind = TARN_LOGICAL_INTEGER, .bits = 8},
        [TARN_CONVERTED_UINT_16] = {.kind = TARN_LOGICAL_INTEGER, .bits = 16},
        [TARN_CONVERTED_UINT_32] = {.kind = TARN_LOGICAL_INTEGER, .bits = 32},
        [TARN_CONVERTED_UINT_64] = {.kind = TARN_LOGICAL_INTEGER, .bits = 64},
        [TARN_CONVERTED_INT_8] = {.kind = TARN_LOGICAL_INTEGER, .bits = 8, .is_signed = true},
        [TARN_CONVERTED_INT_16] = {.kind = TARN_LOGICAL_INTEGER, .bits = 16, .is_signed = true},
        [TARN_CONVERTED_INT_32] = {.kind = TARN_LOGICAL_INTEGER, .bits = 32, .is_signed = true},
        [TARN_CONVERTED_INT_64] = {.kind = TARN_LOGICAL_INTEGER, .bits = 64, .is_signed = true},
        [TARN_CONVERTED_JSON] = {.kind = TARN_LOGICAL_JSON},
        [TARN_CONVERTED_BSON] = {.kind = TARN_LOGICAL_BSON},
    };

    if (element->logical.kind != TARN_LOGICAL_NONE ||
        (size_t)element->converted >= TARN_COUNT(converted))
        return element->logical;
    tarn_parquet_logical logical = converted[element->converted];
    logical.precision = element->logical.precision;
    logical.scale = element->logical.scale;
    return logical;
}

static tarn_type integer_type(tarn_parquet_logical logical, tarn_parquet_physical physical)
{
    tarn_kind first = logical.is_signed ? TARN_TYPE_INT8 : TARN_TYPE_UINT8;
    unsigned step = logical.bits == 8 ? 0 : logical.bits == 16 ? 1 : 2;

    return (tarn_type){.kind = first + (physical == TARN_PARQUET_INT64 ? 3 : step)};
}

/* False if the annotation is unknown, or does not go with the physical type. */
static bool annotated_type(const tarn_parquet_element *element, tarn_type *type)
{
    tarn_parquet_logical logical = annotation(element);
    bool is_int32 = element->physical == TARN_PARQUET_INT32;
    bool is_int64 = element->physical == TARN_PARQUET_INT64;
    bool is_bytes = element->physical == TARN_PARQUET_BYTE_ARRAY;
    bool is_fixed = element->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY;
    bool has_unit = logical.unit >= TARN_PARQUET_MILLIS && logical.unit <= TARN_PARQUET_NANOS;
    tarn_unit unit = TARN_UNIT_MILLI + (logical.unit - TARN_PARQUET_MILLIS);

    switch (logical.kind) {
    case TARN_LOGICAL_STRING:
        *type = (tarn_type){.kind = TARN_TYPE_STRING};
        return is_bytes;
    case TARN_LOGICAL_JSON:
        *type = (tarn_type){.kind = TARN_TYPE_JSON};
        return is_bytes;
    case TARN_LOGICAL_DECIMAL:
        *type = (tarn_type){
            .kind = TARN_TYPE_DECIMAL, .precision = logical.precision, .scale = logical.scale};
        return is_int32 || is_int64 || is_bytes || is_fixed;
    case TARN_LOGICAL_DATE:
        *type = (tarn_type){.kind = TARN_TYPE_DATE};
        return is_int32;
    case TARN_LOGICAL_TIME:
        *type = (tarn_type){.kind = TARN_TYPE_TIME, .unit = unit};
        return has_unit && (unit == TARN_UNIT_MILLI ? is_int32 : is_int64);
    case TARN_LOGICAL_TIMESTAMP:
        *type = (tarn_type){
            .kind = TARN_TYPE_TIMESTAMP, .unit = unit, .zone = logical.is_utc ? "UTC" : NULL};
        return has_unit && is_int64;
    case TARN_LOGICAL_INTEGER:
        *type = integer_type(logical, element->physical);
        return is_int32 || is_int64;
    case TARN_LOGICAL_NULL:
        *type = (tarn_type){.kind = TARN_TYPE_NULL};
        return true;
    case TARN_LOGICAL_UUID:
        *type = (tarn_type){.kind = TARN_TYPE_UUID};
        return is_fixed && element->type_length == UUID_BYTES;
    case TARN_LOGICAL_FLOAT16:
        *type = (tarn_type){.kind = TARN_TYPE_FLOAT16};
        return is_fixed && element->type_length == FLOAT16_BYTES;
    default:
        return false;
    }
}

static tarn_status build_leaf(builder *state, const tarn_parquet_element *element, place at)
{
    static const struct {
        tarn_type type;
        size_t width;
    } plain[] = {
        [TARN_PARQUET_BOOLEAN] = {{.kind = TARN_TYPE_BOOL}, 1},
        [TARN_PARQUET_INT32] = {{.kind = TARN_TYPE_INT32}, sizeof(int32_t)},
        [TARN_PARQUET_INT64] = {{.kind = TARN_TYPE_INT64}, sizeof(int64_t)},
        [TARN_PARQUET_INT96] = {{.kind = TARN_TYPE_TIMESTAMP, .unit = TARN_UNIT_NANO}, INT96_BYTES},
        [TARN_PARQUET_FLOAT] = {{.kind = TARN_TYPE_FLOAT32}, sizeof(float)},
        [TARN_PARQUET_DOUBLE] = {{.kind = TARN_TYPE_FLOAT64}, sizeof(double)},
        [TARN_PARQUET_BYTE_ARRAY] = {{.kind = TARN_TYPE_BINARY}, sizeof(tarn_view)},
        [TARN_PARQUET_FIXED_LEN_BYTE_ARRAY] = {{.kind = TARN_TYPE_FIXED_BINARY}, 0},
    };
    tarn_type *type = &at.field->type;
    bool is_fixed = element->physical == TARN_PARQUET_FIXED_LEN_BYTE_ARRAY;

    if ((size_t)element->physical >= TARN_COUNT(plain) || (is_fixed && element->type_length <= 0))
        return tarn_fail(state->err, TARN_CORRUPT, "column \"%s\" has no valid Parquet type",
                         at.field->name);
    at.node->physical = element->physical;
    at.node->physical_width =
        is_fixed ? (size_t)element->type_length : plain[element->physical].width;
    if (!annotated_type(element, type)) {
        *type = plain[element->physical].type;
        type->size = is_fixed ? at.node->physical_width : 0;
        at.node->is_unordered = element->physical == TARN_PARQUET_INT96 ||
                                element->converted != TARN_CONVERTED_NONE ||
                                element->logical.kind != TARN_LOGICAL_NONE;
    }
    if (type->kind == TARN_TYPE_DECIMAL &&
        (type->precision > TARN_DECIMAL_MAX_PRECISION ||
         at.node->physical_width > TARN_PARQUET_MAX_DECIMAL_BYTES))
        return tarn_fail(state->err, TARN_UNSUPPORTED,
                         "column \"%s\" holds decimals of %d digits in %zu bytes; the limit is %d "
                         "digits",
                         at.field->name, type->precision, at.node->physical_width,
                         TARN_DECIMAL_MAX_PRECISION);
    at.field->nullable |= type->kind == TARN_TYPE_NULL;
    state->tree->leaves[state->tree->leaf_count++] = at.node;
    return TARN_OK;
}

static bool is_group(const tarn_parquet_element *element)
{
    return element->child_count != 0 || element->physical == TARN_PARQUET_GROUP;
}

/* Checks that the elements that are left can be this one's children. */
static tarn_status take_element(builder *state, const tarn_parquet_element **out)
{
    const tarn_parquet_element *element = state->next;

    if (element == state->end || element->child_count < 0 ||
        element->child_count >= state->end - element ||
        (element->name.len > 0 && memchr(element->name.data, 0, element->name.len)))
        return tarn_fail(state->err, TARN_CORRUPT, "the Parquet schema is damaged");
    *out = state->next++;
    return TARN_OK;
}

static tarn_status add_children(builder *state, place at, tarn_kind kind, size_t count)
{
    tarn_type *type = &at.field->type;

    if (at.depth > TARN_TYPE_MAX_DEPTH)
        return tarn_fail(state->err, TARN_TOO_LARGE, "\"%s\" is nested more than %d levels deep",
                         at.field->name, TARN_TYPE_MAX_DEPTH);
    *type = (tarn_type){.kind = kind,
                        .child_count = count,
                        .children = TARN_ARENA_NEW(state->arena, tarn_field, count)};
    at.node->children = TARN_ARENA_NEW(state->arena, tarn_parquet_node, count);
    return type->children && at.node->children ? TARN_OK : tarn_fail_no_memory(state->err);
}

/* Starts a child as a required field with the element's name. */
static tarn_status start_child(builder *state, place parent, size_t index,
                               const tarn_parquet_element *element, place *out)
{
    place child = {&parent.field->type.children[index], &parent.node->children[index],
                   parent.depth + 1};
    bool is_item = tarn_type_is_list(&parent.field->type);
    uint8_t level = (uint8_t)(parent.node->valid_level + is_item);

    *child.field =
        (tarn_field){.name = tarn_arena_copy(state->arena, element->name.data, element->name.len),
                     .id = TARN_MAX(element->field_id, 0)};
    *child.node =
        (tarn_parquet_node){.field = child.field,
                            .parent = parent.depth > 0 ? parent.node : NULL,
                            .repeat_level = (uint8_t)(parent.node->repeat_level + is_item),
                            .row_level = is_item ? level : parent.node->row_level,
                            .valid_level = level,
                            .first_leaf = state->tree->leaf_count};
    *out = child;
    return child.field->name ? TARN_OK : tarn_fail_no_memory(state->err);
}

static tarn_status build_field(builder *state, place parent, size_t index);
static tarn_status build_type(builder *state, const tarn_parquet_element *element, place at);

static tarn_status build_struct(builder *state, const tarn_parquet_element *element, place at)
{
    TARN_TRY(add_children(state, at, TARN_TYPE_STRUCT, (size_t)element->child_count));
    for (size_t i = 0; i < at.field->type.child_count; i++)
        TARN_TRY(build_field(state, at, i));
    return TARN_OK;
}

/* A list whose items are the repeated element itself. */
static tarn_status build_bare_list(builder *state, const tarn_parquet_element *repeated, place at)
{
    place item;

    TARN_TRY(add_children(state, at, TARN_TYPE_LIST, 1));
    TARN_TRY(start_child(state, at, 0, repeated, &item));
    return build_type(state, repeated, item);
}

/* Whether a list's repeated group only wraps the item, by the format's rules for old files. */
static bool wraps_item(const tarn_parquet_element *list, const tarn_parquet_element *repeated)
{
    tarn_cursor name = tarn_cursor_over(repeated->name);
    bool is_tuple = tarn_bytes_equal(tarn_cursor_take(&name, list->name.len), list->name) &&
                    tarn_bytes_equal(tarn_cursor_take(&name, name.left), tarn_bytes_of("_tuple"));

    return repeated->child_count == 1 && repeated[1].repetition != TARN_PARQUET_REPEATED &&
           !is_tuple && !tarn_bytes_equal(repeated->name, tarn_bytes_of("array"));
}

static tarn_status build_map(builder *state, const tarn_parquet_element *repeated, place at)
{
    place entry;

    TARN_TRY(add_children(state, at, TARN_TYPE_MAP, 1));
    TARN_TRY(start_child(state, at, 0, repeated, &entry));
    TARN_TRY(build_struct(state, repeated, entry));
    entry.node->leaf_count = state->tree->leaf_count - entry.node->first_leaf;
    /* Some writers call keys optional. A null one is refused when it is read. */
    entry.field->type.children[0].nullable = false;
    return TARN_OK;
}

static tarn_status build_list_or_map(builder *state, const tarn_parquet_element *element, place at)
{
    const tarn_parquet_element *repeated = NULL;
    bool is_map = annotation(element).kind == TARN_LOGICAL_MAP;

    TARN_TRY(take_element(state, &repeated));
    if (element->child_count != 1 || repeated->repetition != TARN_PARQUET_REPEATED ||
        (is_map && repeated->child_count != 1 && repeated->child_count != 2))
        return tarn_fail(state->err, TARN_CORRUPT, "column \"%s\" is not laid out as a Parquet %s",
                         at.field->name, is_map ? "map" : "list");
    if (is_map && repeated->child_count == 2)
        return build_map(state, repeated, at);
    if (!is_map && !wraps_item(element, repeated))
        return build_bare_list(state, repeated, at);
    /* A map that has only keys is a list of them. */
    TARN_TRY(add_children(state, at, TARN_TYPE_LIST, 1));
    return build_field(state, at, 0);
}

/* The element's type, whatever its repetition. */
static tarn_status build_type(builder *state, const tarn_parquet_element *element, place at)
{
    bool is_pair = element->converted == TARN_CONVERTED_MAP_KEY_VALUE && element->child_count == 2;
    tarn_parquet_logical_kind kind = is_pair ? TARN_LOGICAL_NONE : annotation(element).kind;

    if (!is_group(element))
        TARN_TRY(build_leaf(state, element, at));
    else if (element->child_count == 0)
        return tarn_fail(state->err, TARN_UNSUPPORTED, "column \"%s\" is a struct with no fields",
                         at.field->name);
    else if (kind == TARN_LOGICAL_LIST || kind == TARN_LOGICAL_MAP)
        TARN_TRY(build_list_or_map(state, element, at));
    else
        TARN_TRY(build_struct(state, element, at));
    at.node->leaf_count = state->tree->leaf_count - at.node->first_leaf;
    return TARN_OK;
}

static tarn_status build_field(builder *state, place parent, size_t index)
{
    const tarn_parquet_element *element = NULL;
    place at;

    TARN_TRY(take_element(state, &element));
    TARN_TRY(start_child(state, parent, index, element, &at));
    switch (element->repetition) {
    case TARN_PARQUET_REQUIRED:
        return build_type(state, element, at);
    case TARN_PARQUET_OPTIONAL:
        at.field->nullable = true;
        at.node->valid_level++;
        return build_type(state, element, at);
    case TARN_PARQUET_REPEATED:
        TARN_TRY(build_bare_list(state, element, at));
        at.field->type.children[0].id = 0;
        at.node->leaf_count = at.node->children[0].leaf_count;
        return TARN_OK;
    default:
        return tarn_fail(state->err, TARN_CORRUPT, "column \"%s\" has no valid repetition",
                         at.field->name);
    }
}

tarn_status tarn_parquet_tree_build(tarn_arena *arena, const tarn_parquet_element *elements,
                                    size_t count, tarn_parquet_tree *out, tarn_error *err)
{
    /* A list takes three elements for its two fields. */
    if (count > 2 * TARN_SCHEMA_MAX_FIELDS)
        return tarn_fail(err, TARN_TOO_LARGE, "the schema has more than %d fields",
                         TARN_SCHEMA_MAX_FIELDS);

    tarn_parquet_tree tree = {.leaves = TARN_ARENA_NEW(arena, const tarn_parquet_node *, count)};
    builder state = {arena, elements, elements + count, &tree, err};
    const tarn_parquet_element *root = NULL;
    tarn_field field = {.name = ""};
    tarn_parquet_node node = {0};

    if (!tree.leaves)
        return tarn_fail_no_memory(err);
    TARN_TRY(take_element(&state, &root));
    TARN_TRY(build_struct(&state, root, (place){&field, &node, 0}));
    tree.schema = field.type;
    tree.columns = node.children;
    *out = tree;
    return TARN_OK;
}

static void append_path(const tarn_parquet_node *node, tarn_builder *path)
{
    if (node->parent) {
        append_path(node->parent, path);
        tarn_builder_byte(path, '.');
    }
    tarn_builder_text(path, node->field->name);
}

void tarn_parquet_blame(tarn_error *err, const char *file, const tarn_parquet_node *node)
{
    tarn_builder path = {0};

    append_path(node, &path);
    tarn_error_prefix(err, "%s, column \"%s\"", file, tarn_builder_string(&path));
    tarn_builder_free(&path);
}
