/* A consumer may move any child out of its parent, so each node owns its own memory. */
#include "client/arrow/export.h"

#include "client/arrow/bitmap.h"
#include "client/arrow/format.h"
#include "client/arrow/select.h"
#include "client/arrow/views.h"

#include <stdlib.h>

#define FIXED_BUFFERS 3 /* the most that an array has, a view array's heaps aside */

typedef struct {
    tarn_builder strings;
    struct ArrowSchema children[]; /* and then a pointer to each */
} schema_memory;

static void release_schema(struct ArrowSchema *schema)
{
    schema_memory *memory = schema->private_data;

    for (int64_t i = 0; i < schema->n_children; i++) {
        if (memory->children[i].release)
            memory->children[i].release(&memory->children[i]);
    }
    tarn_builder_free(&memory->strings);
    free(memory);
    schema->release = NULL;
}

static tarn_status spell_field(const tarn_field *field, bool string_views, tarn_builder *strings,
                               struct ArrowSchema *schema, tarn_error *err)
{
    tarn_arrow_format_write_metadata(&field->type, strings);
    size_t format_at = strings->len;
    tarn_arrow_format_write(&field->type, string_views, strings);
    size_t name_at = strings->len;
    tarn_builder_append(strings, field->name, strlen(field->name) + 1);
    TARN_TRY(tarn_builder_check(strings, err));

    const char *text = (const char *)strings->data;
    schema->metadata = format_at > 0 ? text : NULL;
    schema->format = text + format_at;
    schema->name = text + name_at;
    return TARN_OK;
}

static tarn_status export_field(const tarn_field *field, bool string_views, struct ArrowSchema *out,
                                tarn_error *err)
{
    size_t count = field->type.child_count;
    schema_memory *memory = calloc(1, sizeof *memory + count * (sizeof *out + sizeof(void *)));
    if (!memory)
        return tarn_fail_no_memory(err);

    bool nullable = field->nullable || field->type.kind == TARN_TYPE_NULL;
    struct ArrowSchema schema = {.flags = nullable ? ARROW_FLAG_NULLABLE : 0,
                                 .n_children = (int64_t)count,
                                 .children = (struct ArrowSchema **)(memory->children + count),
                                 .release = release_schema,
                                 .private_data = memory};
    tarn_status status = spell_field(field, string_views, &memory->strings, &schema, err);
    for (size_t i = 0; i < count && status == TARN_OK; i++) {
        schema.children[i] = &memory->children[i];
        status = export_field(&field->type.children[i], string_views, schema.children[i], err);
    }
    if (status == TARN_OK)
        *out = schema;
    else
        release_schema(&schema);
    return status;
}

tarn_status tarn_export_schema(const tarn_schema *schema, bool string_views,
                               struct ArrowSchema *out, tarn_error *err)
{
    return export_field(&(tarn_field){.name = "", .type = *schema}, string_views, out, err);
}

typedef struct {
    tarn_column *shared; /* a flat column whose memory the array points into */
    tarn_buffer *made[FIXED_BUFFERS];
    size_t made_count;
    struct ArrowArray children[]; /* and then a pointer to each, and to each buffer */
} array_memory;

typedef struct {
    const tarn_column *column;
    const tarn_type *type;
    bool nullable;
    bool string_views;
    struct ArrowArray array;
    array_memory *memory;
    tarn_error *err;
} node;

static tarn_status export_node(node n, struct ArrowArray *out);

static void release_array(struct ArrowArray *array)
{
    array_memory *memory = array->private_data;

    for (int64_t i = 0; i < array->n_children; i++) {
        if (memory->children[i].release)
            memory->children[i].release(&memory->children[i]);
    }
    for (size_t i = 0; i < memory->made_count; i++)
        tarn_buffer_release(memory->made[i]);
    tarn_column_release(memory->shared);
    free(memory);
    array->release = NULL;
}

static void add_buffer(node *n, const void *data)
{
    n->array.buffers[n->array.n_buffers++] = data;
}

/* The array's next buffer, to be filled. NULL if memory runs out. */
static void *make_buffer(node *n, size_t size)
{
    tarn_buffer *buffer = tarn_buffer_new(size);
    if (!buffer)
        return NULL;
    n->memory->made[n->memory->made_count++] = buffer;
    add_buffer(n, buffer->data);
    return buffer->data;
}

static tarn_status make_bitmap(node *n, const uint8_t *bytes)
{
    uint8_t *bits = make_buffer(n, tarn_divide_up(n->column->length, 8));
    if (!bits)
        return tarn_fail_no_memory(n->err);
    tarn_bitmap_pack(bytes, n->column->length, bits);
    return TARN_OK;
}

static void share_values(node *n)
{
    n->memory->shared = tarn_column_retain(n->column);
    add_buffer(n, n->column->values);
}

/* A field that is not nullable shows no nulls under a null parent, as consumers refuse them. */
static tarn_status export_validity(node *n)
{
    n->array.null_count = n->nullable ? (int64_t)tarn_column_null_count(n->column) : 0;
    if (n->array.null_count > 0)
        return make_bitmap(n, n->column->valid);
    add_buffer(n, NULL);
    return TARN_OK;
}

static tarn_status export_fixed(node *n)
{
    const tarn_column *column = n->column;
    size_t width = tarn_type_width(n->type);

    if (n->nullable || tarn_column_null_count(column) == 0) {
        share_values(n);
        return TARN_OK;
    }
    /* Rows that now pass for valid must hold values of the type. */
    uint8_t *values = make_buffer(n, column->length * width);
    if (!values)
        return tarn_fail_no_memory(n->err);
    memcpy(values, column->values, column->length * width);
    for (size_t row = 0; row < column->length; row++) {
        if (!column->valid[row])
            memset(values + row * width, 0, width);
    }
    return TARN_OK;
}

static tarn_status export_date64(node *n)
{
    const int32_t *days = n->column->values;
    int64_t *ms = make_buffer(n, n->column->length * sizeof *ms);

    if (!ms)
        return tarn_fail_no_memory(n->err);
    for (size_t row = 0; row < n->column->length; row++)
        ms[row] =
            tarn_column_is_valid(n->column, row) ? days[row] * (int64_t)TARN_DATE64_PER_DAY : 0;
    return TARN_OK;
}

static tarn_status export_views(node *n)
{
    const tarn_column *column = n->column;

    share_values(n);
    for (size_t i = 0; i < column->heap_count; i++)
        add_buffer(n, column->heaps[i]->data);
    int64_t *sizes = make_buffer(n, column->heap_count * sizeof *sizes);
    if (!sizes)
        return tarn_fail_no_memory(n->err);
    for (size_t i = 0; i < column->heap_count; i++)
        sizes[i] = (int64_t)column->heaps[i]->size;
    return TARN_OK;
}

static tarn_status export_bytes(node *n)
{
    tarn_layout layout = tarn_arrow_layout(n->type, n->string_views);
    if (layout == TARN_LAYOUT_VIEW)
        return export_views(n);

    size_t length = n->column->length;
    size_t width = layout == TARN_LAYOUT_LARGE ? sizeof(int64_t) : sizeof(int32_t);
    tarn_views_size size = tarn_views_measure(n->column->views, length);
    if (layout != TARN_LAYOUT_LARGE && size.bytes > INT32_MAX)
        return tarn_fail(n->err, TARN_TOO_LARGE,
                         "%zu bytes do not fit one Arrow array of %s; read them as views",
                         size.bytes, tarn_type_name(n->type).text);
    void *offsets = make_buffer(n, (length + 1) * width);
    uint8_t *text = make_buffer(n, size.bytes);
    if (!offsets || !text)
        return tarn_fail_no_memory(n->err);
    tarn_views_flatten(n->column, 0, length, size.longest, text, offsets, width);
    return TARN_OK;
}

static tarn_status export_child(node *n, size_t index, const tarn_column *column)
{
    const tarn_field *field = &n->type->children[index];
    node child = {column, &field->type, field->nullable, n->string_views, .err = n->err};

    n->array.children[index] = &n->memory->children[index];
    return export_node(child, n->array.children[index]);
}

static tarn_status export_offsets(node *n)
{
    const uint32_t *offsets = n->column->offsets;
    size_t count = n->column->length + 1;
    bool large = n->type->kind == TARN_TYPE_LIST && n->type->layout == TARN_LAYOUT_LARGE;
    void *out = make_buffer(n, count * (large ? sizeof(uint64_t) : sizeof(uint32_t)));

    if (!out)
        return tarn_fail_no_memory(n->err);
    uint32_t base = offsets[0];
    for (size_t i = 0; large && i < count; i++)
        ((uint64_t *)out)[i] = offsets[i] - base;
    for (size_t i = 0; !large && i < count; i++)
        ((uint32_t *)out)[i] = offsets[i] - base;
    return TARN_OK;
}

/* In Arrow, a null row of a fixed list has its items too. */
static tarn_status pad_items(const node *n, tarn_column **out)
{
    const tarn_column *lists = n->column;
    size_t size = n->type->size;
    tarn_buffer *scratch = tarn_buffer_new(lists->length * size * sizeof(uint32_t));
    if (!scratch)
        return tarn_fail_no_memory(n->err);

    uint32_t *items = (uint32_t *)scratch->data;
    for (size_t row = 0; row < lists->length; row++) {
        for (uint32_t i = 0; i < size; i++)
            items[row * size + i] = lists->valid[row] ? lists->offsets[row] + i : TARN_NULL_ROW;
    }
    tarn_status status =
        tarn_column_take_or_null(lists->children[0], items, lists->length * size, out, n->err);
    tarn_buffer_release(scratch);
    return status;
}

static tarn_status export_lists(node *n)
{
    bool fixed = n->type->kind == TARN_TYPE_FIXED_LIST;
    tarn_column *items = NULL;

    if (!fixed)
        TARN_TRY(export_offsets(n));
    TARN_TRY(fixed && tarn_column_null_count(n->column) > 0
                 ? pad_items(n, &items)
                 : tarn_column_items(n->column, &items, n->err));
    tarn_status status = export_child(n, 0, items);
    tarn_column_release(items);
    return status;
}

static tarn_status export_contents(node *n)
{
    const tarn_type *type = n->type;

    if (type->kind == TARN_TYPE_NULL) {
        n->array.null_count = n->array.length;
        return TARN_OK;
    }
    TARN_TRY(export_validity(n));
    if (type->kind == TARN_TYPE_BOOL)
        return make_bitmap(n, n->column->values);
    if (type->kind == TARN_TYPE_DATE && type->layout == TARN_LAYOUT_LARGE)
        return export_date64(n);
    if (tarn_type_is_bytes(type))
        return export_bytes(n);
    if (tarn_type_is_list(type))
        return export_lists(n);
    if (type->kind != TARN_TYPE_STRUCT)
        return export_fixed(n);
    for (size_t i = 0; i < type->child_count; i++)
        TARN_TRY(export_child(n, i, n->column->children[i]));
    return TARN_OK;
}

static tarn_status export_node(node n, struct ArrowArray *out)
{
    size_t count = n.type->child_count;
    size_t pointers = count + FIXED_BUFFERS + n.column->heap_count;

    n.memory = calloc(1, sizeof *n.memory + count * sizeof *out + pointers * sizeof(void *));
    if (!n.memory)
        return tarn_fail_no_memory(n.err);
    struct ArrowArray **children = (struct ArrowArray **)(n.memory->children + count);
    n.array = (struct ArrowArray){.length = (int64_t)n.column->length,
                                  .n_children = (int64_t)count,
                                  .children = children,
                                  .buffers = (const void **)(children + count),
                                  .release = release_array,
                                  .private_data = n.memory};
    tarn_status status = export_contents(&n);
    if (status == TARN_OK)
        *out = n.array;
    else
        release_array(&n.array);
    return status;
}

tarn_status tarn_export_column(const tarn_column *column, const tarn_type *type, bool string_views,
                               struct ArrowArray *out, tarn_error *err)
{
    return export_node((node){column, type, true, string_views, .err = err}, out);
}
