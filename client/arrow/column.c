#include "client/arrow/column.h"

#include "client/arrow/views.h"

#include <assert.h>
#include <stdlib.h>

#define FIRST_HEAP_CAPACITY 4

/* Shared by the columns that are sliced or taken from one another, and copied to be changed. */
typedef struct tarn_heap_list {
    atomic_size_t references;
    size_t count;
    size_t capacity;
    tarn_buffer *items[];
} heap_list;

static void heap_list_release(heap_list *list)
{
    if (!list || atomic_fetch_sub_explicit(&list->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; i < list->count; i++)
        tarn_buffer_release(list->items[i]);
    free(list);
}

static tarn_status reserve_heap(tarn_column *column, tarn_error *err)
{
    heap_list *old = column->heap_list;
    bool shared = old && atomic_load_explicit(&old->references, memory_order_acquire) > 1;
    if (old && !shared && old->count < old->capacity)
        return TARN_OK;

    size_t capacity = TARN_MAX(column->heap_count * 2, FIRST_HEAP_CAPACITY);
    heap_list *list = realloc(shared ? NULL : old, sizeof *list + capacity * sizeof(tarn_buffer *));
    if (!list)
        return tarn_fail_no_memory(err);
    atomic_init(&list->references, 1);
    list->count = column->heap_count;
    list->capacity = capacity;
    if (shared) {
        for (size_t i = 0; i < list->count; i++)
            list->items[i] = tarn_buffer_retain(old->items[i]);
        heap_list_release(old);
    }
    column->heap_list = list;
    column->heaps = list->items;
    return TARN_OK;
}

tarn_status tarn_column_add_heaps(tarn_column *column, tarn_buffer *const *heaps, size_t count,
                                  uint32_t *first, tarn_error *err)
{
    size_t held =
        count > 0 && column->heap_count > 0 && column->heaps[column->heap_count - 1] == heaps[0];
    uint32_t index = (uint32_t)(column->heap_count - held);

    for (size_t i = held; i < count; i++) {
        TARN_TRY(reserve_heap(column, err));
        column->heaps[column->heap_count++] = tarn_buffer_retain(heaps[i]);
        column->heap_list->count = column->heap_count;
    }
    *first = index;
    return TARN_OK;
}

tarn_status tarn_column_add_heap(tarn_column *column, tarn_buffer *heap, uint32_t *index,
                                 tarn_error *err)
{
    return tarn_column_add_heaps(column, &heap, 1, index, err);
}

void tarn_column_share_heaps(tarn_column *column, const tarn_column *from)
{
    assert(!column->heap_list);
    if (from->heap_list)
        atomic_fetch_add_explicit(&from->heap_list->references, 1, memory_order_relaxed);
    column->heap_list = from->heap_list;
    column->heaps = from->heaps;
    column->heap_count = from->heap_count;
}

tarn_status tarn_column_new_bare(const tarn_type *type, size_t length, tarn_column **out,
                                 tarn_error *err)
{
    if (length > TARN_COLUMN_MAX_ROWS)
        return tarn_fail(err, TARN_TOO_LARGE,
                         "a batch holds %zu values of one column; the limit is %zu", length,
                         TARN_COLUMN_MAX_ROWS);
    tarn_column *column = malloc(sizeof *column + type->child_count * sizeof(tarn_column *));
    if (!column)
        return tarn_fail_no_memory(err);
    *column = (tarn_column){.type = type,
                            .length = length,
                            .child_count = type->child_count,
                            .children = (tarn_column **)(column + 1)};
    atomic_init(&column->references, 1);
    for (size_t i = 0; i < type->child_count; i++)
        column->children[i] = NULL;
    *out = column;
    return TARN_OK;
}

static size_t values_size(const tarn_type *type, size_t length)
{
    return (length + tarn_type_is_list(type)) * tarn_type_width(type);
}

static tarn_status fill_validity(tarn_column *column, bool valid, tarn_error *err)
{
    if (!column->valid) {
        column->valid_buffer = tarn_buffer_new(column->length);
        if (!column->valid_buffer)
            return tarn_fail_no_memory(err);
        column->valid = column->valid_buffer->data;
    }
    memset(column->valid, valid, column->length);
    return TARN_OK;
}

tarn_status tarn_column_add_values(tarn_column *column, tarn_error *err)
{
    if (column->type->kind == TARN_TYPE_NULL || column->type->kind == TARN_TYPE_STRUCT)
        return TARN_OK;
    column->values_buffer = tarn_buffer_new(values_size(column->type, column->length));
    if (!column->values_buffer)
        return tarn_fail_no_memory(err);
    column->values = column->values_buffer->data;
    return TARN_OK;
}

tarn_status tarn_column_new(const tarn_type *type, size_t length, tarn_column **out,
                            tarn_error *err)
{
    tarn_column *column = NULL;

    TARN_TRY(tarn_column_new_bare(type, length, &column, err));
    return tarn_column_yield(column, tarn_column_add_values(column, err), out);
}

tarn_status tarn_column_new_nulls(const tarn_type *type, size_t length, tarn_column **out,
                                  tarn_error *err)
{
    tarn_column *column = NULL;

    TARN_TRY(tarn_column_new(type, length, &column, err));
    if (column->values)
        memset(column->values, 0, column->values_buffer->size);
    tarn_status status = fill_validity(column, false, err);
    size_t child_length = tarn_type_is_list(type) ? 0 : length;
    for (size_t i = 0; i < type->child_count && status == TARN_OK; i++)
        status =
            tarn_column_new_nulls(&type->children[i].type, child_length, &column->children[i], err);
    return tarn_column_yield(column, status, out);
}

tarn_status tarn_column_share(const tarn_column *from, const tarn_type *type, size_t start,
                              size_t length, tarn_column **out, tarn_error *err)
{
    tarn_column *column = NULL;

    assert(start + length <= from->length);
    TARN_TRY(tarn_column_new_bare(type, length, &column, err));
    if (from->valid) {
        column->valid = from->valid + start;
        column->valid_buffer = tarn_buffer_retain(from->valid_buffer);
    }
    if (from->values) {
        column->values = (uint8_t *)from->values + start * tarn_type_width(type);
        column->values_buffer = tarn_buffer_retain(from->values_buffer);
    }
    tarn_column_share_heaps(column, from);
    *out = column;
    return TARN_OK;
}

tarn_status tarn_column_add_validity(tarn_column *column, tarn_error *err)
{
    return column->valid ? TARN_OK : fill_validity(column, true, err);
}

tarn_column *tarn_column_retain(const tarn_column *column)
{
    tarn_column *shared = (tarn_column *)column;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void tarn_column_release(tarn_column *column)
{
    if (!column || atomic_fetch_sub_explicit(&column->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; i < column->child_count; i++)
        tarn_column_release(column->children[i]);
    heap_list_release(column->heap_list);
    tarn_buffer_release(column->valid_buffer);
    tarn_buffer_release(column->values_buffer);
    free(column);
}

tarn_value tarn_column_value(const tarn_column *column, size_t row)
{
    const tarn_type *type = column->type;
    if (!tarn_column_is_valid(column, row) || type->kind == TARN_TYPE_NULL)
        return (tarn_value){.is_null = true};
    if (tarn_type_is_bytes(type))
        return (tarn_value){.bytes = tarn_column_bytes(column, row)};
    return tarn_value_load(type, (const uint8_t *)column->values + row * tarn_type_width(type));
}

TARN_VECTORIZED static size_t count_valid(const uint8_t *valid, size_t length)
{
    uint32_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += valid[i];
    return count;
}

size_t tarn_column_null_count(const tarn_column *column)
{
    return column->valid ? column->length - count_valid(column->valid, column->length) : 0;
}

static size_t range_size(const tarn_column *column, size_t start, size_t length)
{
    if (!column)
        return 0;
    size_t size = values_size(column->type, length) + (column->valid ? length : 0);
    if (column->heap_count > 0)
        size += tarn_views_measure(column->views + start, length).heap_bytes;
    if (tarn_type_is_list(column->type)) {
        length = column->offsets[start + length] - column->offsets[start];
        start = column->offsets[start];
    }
    for (size_t i = 0; i < column->child_count; i++)
        size += range_size(column->children[i], start, length);
    return size;
}

size_t tarn_column_size(const tarn_column *column)
{
    return range_size(column, 0, column->length);
}
