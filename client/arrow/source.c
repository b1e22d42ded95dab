#include "client/arrow/source.h"

#define MAX_LENGTH ((int64_t)1 << 48) /* far from overflow when multiplied by a width */
#define SAMPLED_ROWS 64

typedef struct {
    tarn_arena *arena;
    size_t nodes;
    tarn_error *err;
} reader;

static tarn_status read_node(reader *r, const struct ArrowSchema *arrow, size_t depth,
                             tarn_type *type, tarn_source *source);

static tarn_status read_fields(reader *r, const struct ArrowSchema *arrow, size_t depth,
                               tarn_type *type, tarn_source *source)
{
    source->child_count = type->child_count = (size_t)arrow->n_children;
    type->children = TARN_ARENA_NEW(r->arena, tarn_field, type->child_count);
    source->children = TARN_ARENA_NEW(r->arena, tarn_source, type->child_count);
    if (!type->children || !source->children)
        return tarn_fail_no_memory(r->err);

    for (size_t i = 0; i < type->child_count; i++) {
        const struct ArrowSchema *child = arrow->children[i];
        tarn_field *field = &type->children[i];
        field->name = tarn_arena_string(r->arena, child->name ? child->name : "");
        if (!field->name)
            return tarn_fail_no_memory(r->err);
        tarn_status status = read_node(r, child, depth + 1, &field->type, &source->children[i]);
        if (status != TARN_OK && depth == 0)
            tarn_error_prefix(r->err, "column \"%.200s\"", field->name);
        TARN_TRY(status);
        field->nullable =
            (child->flags & ARROW_FLAG_NULLABLE) || field->type.kind == TARN_TYPE_NULL;
    }
    /* Some producers flag every field as nullable. A null key is refused when it is met. */
    if (type->kind == TARN_TYPE_MAP && type->child_count == 1 &&
        type->children[0].type.child_count == 2)
        type->children[0].nullable = type->children[0].type.children[0].nullable = false;
    return TARN_OK;
}

/* A dictionary or runs: integers that lead to values. */
static tarn_status read_indirect(reader *r, const struct ArrowSchema *integers,
                                 const struct ArrowSchema *values, size_t depth, tarn_type *type,
                                 tarn_source *source)
{
    tarn_arrow_format format;

    TARN_TRY(tarn_arrow_format_read(integers, &format, r->err));
    if (!tarn_type_is_integer(&format.type))
        return tarn_fail(r->err, TARN_INVALID, "dictionary indexes and run ends must be integers");
    source->width = format.width;
    source->is_unsigned = tarn_type_is_unsigned(&format.type);
    source->child_count = 1;
    source->children = TARN_ARENA_NEW(r->arena, tarn_source, 1);
    if (!source->children)
        return tarn_fail_no_memory(r->err);
    return read_node(r, values, depth + 1, type, source->children);
}

static tarn_status check_node(reader *r, const struct ArrowSchema *arrow, size_t depth)
{
    /* Encodings add nodes, so these bounds are loose. tarn_schema_check() is exact. */
    if (depth > 2 * TARN_TYPE_MAX_DEPTH)
        return tarn_fail(r->err, TARN_TOO_LARGE, "types nest at most %d deep", TARN_TYPE_MAX_DEPTH);
    if (arrow->n_children < 0 || (arrow->n_children > 0 && !arrow->children))
        return tarn_fail(r->err, TARN_INVALID, "the Arrow schema lacks its children");
    r->nodes += (size_t)arrow->n_children;
    if (r->nodes > (size_t)3 * TARN_SCHEMA_MAX_FIELDS)
        return tarn_fail(r->err, TARN_TOO_LARGE,
                         "a schema has at most %d fields, nested ones included",
                         TARN_SCHEMA_MAX_FIELDS);
    for (int64_t i = 0; i < arrow->n_children; i++) {
        if (!arrow->children[i])
            return tarn_fail(r->err, TARN_INVALID, "the Arrow schema lacks its children");
    }
    return TARN_OK;
}

static tarn_status read_node(reader *r, const struct ArrowSchema *arrow, size_t depth,
                             tarn_type *type, tarn_source *source)
{
    tarn_arrow_format format;

    TARN_TRY(check_node(r, arrow, depth));
    TARN_TRY(tarn_arrow_format_read(arrow, &format, r->err));
    *source = (tarn_source){.type = type, .encoding = format.encoding, .width = format.width};
    if (arrow->dictionary) {
        source->encoding = TARN_ARROW_DICTIONARY;
        return read_indirect(r, arrow, arrow->dictionary, depth, type, source);
    }
    if (format.encoding == TARN_ARROW_RUNS) {
        if (arrow->n_children != 2)
            return tarn_fail(r->err, TARN_INVALID, "a run-end encoded type needs two children");
        return read_indirect(r, arrow->children[0], arrow->children[1], depth, type, source);
    }
    *type = format.type;
    if (type->zone && !(type->zone = tarn_arena_string(r->arena, type->zone)))
        return tarn_fail_no_memory(r->err);
    return arrow->n_children > 0 ? read_fields(r, arrow, depth, type, source) : TARN_OK;
}

tarn_status tarn_source_new(tarn_arena *arena, const struct ArrowSchema *arrow, tarn_source **out,
                            tarn_error *err)
{
    tarn_source *source = TARN_ARENA_NEW(arena, tarn_source, 1);
    tarn_schema *schema = TARN_ARENA_NEW(arena, tarn_schema, 1);

    if (!source || !schema)
        return tarn_fail_no_memory(err);
    if (!arrow || !arrow->release)
        return tarn_fail(err, TARN_INVALID, "the Arrow schema has been released");
    TARN_TRY(read_node(&(reader){.arena = arena, .err = err}, arrow, 0, schema, source));
    if (source->encoding != TARN_ARROW_STRUCT)
        return tarn_fail(err, TARN_INVALID,
                         "expected a table or a record batch, but got one column with no name");
    TARN_TRY(tarn_schema_check(schema, err));
    *out = source;
    return TARN_OK;
}

void tarn_source_forget(tarn_source *source)
{
    tarn_column_release(source->kept.column);
    tarn_buffer_release(source->kept.owner);
    memset(&source->kept, 0, sizeof source->kept);
    for (size_t i = 0; i < source->child_count; i++)
        tarn_source_forget(&source->children[i]);
}

const struct ArrowArray *tarn_source_child(const tarn_source *source,
                                           const struct ArrowArray *array, size_t index)
{
    if (source->encoding == TARN_ARROW_DICTIONARY)
        return array->dictionary;
    return array->children[source->encoding == TARN_ARROW_RUNS ? 1 : index];
}

static bool has_buffers(tarn_arrow_encoding encoding, const struct ArrowArray *array)
{
    static const int64_t counts[] = {
        [TARN_ARROW_BITS] = 2,       [TARN_ARROW_FIXED] = 2,  [TARN_ARROW_BYTES] = 3,
        [TARN_ARROW_VIEWS] = 3,      [TARN_ARROW_LIST] = 2,   [TARN_ARROW_LIST_VIEW] = 3,
        [TARN_ARROW_FIXED_LIST] = 1, [TARN_ARROW_STRUCT] = 1, [TARN_ARROW_DICTIONARY] = 2,
    };
    int64_t count = counts[encoding];

    if (count == 0 || array->length == 0)
        return true;
    if (array->n_buffers < count || !array->buffers ||
        (array->null_count > 0 && !array->buffers[0]))
        return false;
    if (encoding == TARN_ARROW_VIEWS && array->n_buffers > count)
        return array->buffers[1] && array->buffers[array->n_buffers - 1];
    return array->n_buffers == count && (count < 2 || array->buffers[1]) &&
           (encoding != TARN_ARROW_LIST_VIEW || array->buffers[2]);
}

static bool has_children(const tarn_source *source, const struct ArrowArray *array)
{
    int64_t count = source->encoding == TARN_ARROW_RUNS         ? 2
                    : source->encoding == TARN_ARROW_DICTIONARY ? 0
                                                                : (int64_t)source->child_count;
    return array->n_children == count && (count == 0 || array->children);
}

static bool is_long_enough(const tarn_source *source, const struct ArrowArray *array,
                           const struct ArrowArray *child)
{
    int64_t end = array->length > 0 ? array->offset + array->length : 0;

    if (source->encoding == TARN_ARROW_FIXED_LIST)
        return end <= child->length / (int64_t)source->type->size;
    if (source->encoding == TARN_ARROW_RUNS)
        return array->children[0]->length <= child->length;
    return source->encoding != TARN_ARROW_STRUCT || end <= child->length;
}

tarn_status tarn_source_check(const tarn_source *source, const struct ArrowArray *array,
                              tarn_error *err)
{
    if (!array || !has_children(source, array) || !has_buffers(source->encoding, array))
        return tarn_fail(err, TARN_INVALID,
                         "an Arrow array lacks the buffers or children of its schema's type");
    if (array->length < 0 || array->length > MAX_LENGTH || array->offset < 0 ||
        array->offset > MAX_LENGTH)
        return tarn_fail(err, TARN_INVALID, "an Arrow array has an impossible length or offset");
    if (source->encoding == TARN_ARROW_RUNS)
        TARN_TRY(tarn_source_check(&(tarn_source){.encoding = TARN_ARROW_FIXED}, array->children[0],
                                   err));
    for (size_t i = 0; i < source->child_count; i++) {
        const struct ArrowArray *child = tarn_source_child(source, array, i);
        TARN_TRY(tarn_source_check(&source->children[i], child, err));
        if (!is_long_enough(source, array, child))
            return tarn_fail(err, TARN_INVALID, "an Arrow array is longer than its child");
    }
    return TARN_OK;
}

/* The sum of the lengths that lie `stride` integers apart, judged from a few of them. */
static double sample_lengths(const void *buffer, size_t width, size_t stride, size_t first,
                             size_t count)
{
    size_t samples = TARN_MIN(count, SAMPLED_ROWS);
    double sum = 0;

    for (size_t i = 0; i < samples; i++)
        sum += (double)tarn_source_integer(buffer, width, (first + i * count / samples) * stride);
    return TARN_MAX(sum, 0) * (double)count / (double)samples;
}

/* The size of `items` rows of the one child, taken to be of its average. */
static double estimate_average(const tarn_source *source, const struct ArrowArray *array,
                               double items)
{
    const struct ArrowArray *child = tarn_source_child(source, array, 0);
    double whole = tarn_source_estimate(source->children, child, 0, (size_t)child->length);
    return whole * items / (double)TARN_MAX(child->length, 1);
}

/* Offsets are not checked yet, so a range that makes no sense counts for nothing. */
static double estimate_span(const tarn_source *source, const struct ArrowArray *array, size_t first,
                            size_t count)
{
    int64_t from = tarn_source_integer(array->buffers[1], source->width, first);
    int64_t to = tarn_source_integer(array->buffers[1], source->width, first + count);

    if (from < 0 || to < from)
        return 0;
    if (source->encoding == TARN_ARROW_BYTES)
        return (double)(to - from);
    if (to > array->children[0]->length)
        return 0;
    return tarn_source_estimate(source->children, array->children[0], (size_t)from,
                                (size_t)(to - from));
}

double tarn_source_estimate(const tarn_source *source, const struct ArrowArray *array, size_t start,
                            size_t count)
{
    size_t first = (size_t)array->offset + start;
    double size = (double)count * (double)TARN_MAX(tarn_type_width(source->type), 1);

    if (count == 0)
        return 0;
    switch (source->encoding) {
    case TARN_ARROW_BYTES:
    case TARN_ARROW_LIST:
        return size + estimate_span(source, array, first, count);
    case TARN_ARROW_VIEWS:
        return size + sample_lengths(array->buffers[1], sizeof(int32_t),
                                     sizeof(tarn_view) / sizeof(int32_t), first, count);
    case TARN_ARROW_LIST_VIEW:
        return size +
               estimate_average(source, array,
                                sample_lengths(array->buffers[2], source->width, 1, first, count));
    case TARN_ARROW_FIXED_LIST:
        return size + tarn_source_estimate(source->children, array->children[0],
                                           first * source->type->size, count * source->type->size);
    case TARN_ARROW_RUNS:
    case TARN_ARROW_DICTIONARY:
        return estimate_average(source, array, (double)count);
    default:
        for (size_t i = 0; i < source->child_count; i++)
            size += tarn_source_estimate(&source->children[i], array->children[i], first, count);
        return size;
    }
}
