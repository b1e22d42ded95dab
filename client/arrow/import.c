#include "client/arrow/import.h"

#include "client/arrow/bitmap.h"
#include "client/arrow/import_flat.h"
#include "client/arrow/select.h"

#include <inttypes.h>

/* Items scattered over this many times their number are taken from the whole child, kept. */
#define SCATTERED 8

tarn_status tarn_import_schema(tarn_arena *arena, const struct ArrowSchema *arrow, tarn_schema *out,
                               tarn_error *err)
{
    tarn_source *source = NULL;

    TARN_TRY(tarn_source_new(arena, arrow, &source, err));
    *out = *source->type;
    return TARN_OK;
}

/* `outer` is NULL, or the validity of the struct that holds these rows. */
static tarn_status convert(tarn_import *import, tarn_import_rows rows, const uint8_t *outer,
                           tarn_column **out);

static tarn_import_rows child_rows(tarn_import_rows rows, size_t index, size_t start, size_t count)
{
    return (tarn_import_rows){&rows.source->children[index],
                              tarn_source_child(rows.source, rows.array, index), start, count};
}

static tarn_status read_validity(tarn_import *import, tarn_import_rows rows, const uint8_t *outer,
                                 tarn_column *column)
{
    bool has_bitmap = rows.source->encoding != TARN_ARROW_RUNS && rows.array->null_count != 0 &&
                      rows.array->buffers[0];
    if (!has_bitmap && !outer)
        return TARN_OK;

    TARN_TRY(tarn_column_add_validity(column, import->err));
    uint8_t *valid = column->valid;
    if (has_bitmap)
        tarn_bitmap_unpack(rows.array->buffers[0], tarn_import_first(rows), rows.count, valid);
    for (size_t row = 0; outer && row < rows.count; row++)
        valid[row] &= outer[row];
    if (!memchr(valid, 0, rows.count)) {
        tarn_buffer_release(column->valid_buffer);
        column->valid_buffer = NULL;
        column->valid = NULL;
    }
    return TARN_OK;
}

static tarn_status refuse_nulls(tarn_import *import, const tarn_column *column,
                                const uint8_t *outer)
{
    for (size_t row = 0; column->valid && row < column->length; row++) {
        if (!column->valid[row] && (!outer || outer[row]))
            return tarn_import_refuse(import, row, "a NULL where the input's schema allows none");
    }
    return TARN_OK;
}

static tarn_status fill_struct(tarn_import *import, tarn_import_rows rows, tarn_column *column)
{
    for (size_t i = 0; i < column->child_count; i++) {
        const tarn_field *field = &column->type->children[i];
        tarn_status status =
            convert(import, child_rows(rows, i, tarn_import_first(rows), rows.count), column->valid,
                    &column->children[i]);
        if (status == TARN_OK && !field->nullable)
            status = refuse_nulls(import, column->children[i], column->valid);
        if (status != TARN_OK) {
            tarn_error_prefix(import->err, "field \"%.100s\"", field->name);
            return status;
        }
    }
    return TARN_OK;
}

/* Memory that is still held cannot have been reused, so the same addresses mean the same rows. */
static bool is_same_array(const tarn_source *source, const struct ArrowArray *a,
                          const struct ArrowArray *b)
{
    bool same = a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers &&
                source->encoding != TARN_ARROW_RUNS;

    /* A view array's last buffer is a list of sizes, made afresh for each export. */
    for (int64_t i = 0; same && i < a->n_buffers - (source->encoding == TARN_ARROW_VIEWS); i++)
        same = a->buffers && b->buffers && a->buffers[i] == b->buffers[i];
    for (size_t i = 0; same && i < source->child_count; i++)
        same = is_same_array(&source->children[i], tarn_source_child(source, a, i),
                             tarn_source_child(source, b, i));
    return same;
}

/* Every row of the one child. The source keeps the column. */
static tarn_status convert_whole_child(tarn_import *import, tarn_import_rows rows,
                                       const tarn_column **out)
{
    tarn_import_rows all = child_rows(rows, 0, 0, 0);
    tarn_source *source = all.source;

    if (!source->kept.column || (source->kept.array != all.array &&
                                 !is_same_array(source, source->kept.array, all.array))) {
        tarn_source_forget(source);
        all.count = (size_t)all.array->length;
        tarn_status status = convert(import, all, NULL, &source->kept.column);
        import->bad_row = TARN_IMPORT_NO_ROW;
        TARN_TRY(status);
        source->kept.owner = tarn_buffer_retain(import->owner);
        source->kept.array = all.array;
    }
    *out = source->kept.column;
    return TARN_OK;
}

/* Unsigned, so that a negative offset or size is merely too large. */
typedef struct {
    size_t start;
    size_t count;
} range;

static inline range items_of(tarn_import_rows rows, size_t row)
{
    const tarn_source *source = rows.source;
    size_t at = tarn_import_first(rows) + row;

    if (source->encoding == TARN_ARROW_FIXED_LIST)
        return (range){at * source->type->size, source->type->size};
    size_t start = (size_t)tarn_source_integer(rows.array->buffers[1], source->width, at);
    if (source->encoding == TARN_ARROW_LIST_VIEW)
        return (range){start,
                       (size_t)tarn_source_integer(rows.array->buffers[2], source->width, at)};
    return (range){
        start, (size_t)tarn_source_integer(rows.array->buffers[1], source->width, at + 1) - start};
}

/* Writes the offsets, and finds the span of the items and whether they fill it in order. */
static tarn_status measure_lists(tarn_import *import, tarn_import_rows rows, tarn_column *column,
                                 range *span, bool *in_order)
{
    size_t available = (size_t)rows.array->children[0]->length;
    size_t low = SIZE_MAX;
    size_t high = 0;
    size_t total = 0;

    *in_order = true;
    column->offsets[0] = 0;
    for (size_t row = 0; row < rows.count; row++) {
        range items = items_of(rows, row);
        if (items.count > 0 && tarn_column_is_valid(column, row)) {
            if (items.start > available || items.count > available - items.start)
                return tarn_import_refuse(import, row, "an Arrow list lies outside its items");
            *in_order &= total == 0 || items.start == high;
            low = TARN_MIN(low, items.start);
            high = TARN_MAX(high, items.start + items.count);
            total += items.count;
            if (total > TARN_COLUMN_MAX_ROWS)
                return tarn_fail(import->err, TARN_TOO_LARGE,
                                 "a batch holds at most %zu list items", TARN_COLUMN_MAX_ROWS);
        }
        column->offsets[row + 1] = (uint32_t)total;
    }
    *span = total > 0 ? (range){low, high - low} : (range){0, 0};
    return TARN_OK;
}

/* `items` begins at row `base` of the Arrow child. */
static tarn_status take_items(tarn_import *import, tarn_import_rows rows, const tarn_column *items,
                              size_t base, tarn_column *column)
{
    const uint32_t *offsets = column->offsets;
    tarn_buffer *scratch = tarn_buffer_new(offsets[rows.count] * sizeof(uint32_t));
    if (!scratch)
        return tarn_fail_no_memory(import->err);

    uint32_t *wanted = (uint32_t *)scratch->data;
    for (size_t row = 0; row < rows.count; row++) {
        size_t item = items_of(rows, row).start - base;
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++)
            wanted[i] = (uint32_t)item++;
    }
    tarn_status status =
        tarn_column_take(items, wanted, offsets[rows.count], &column->children[0], import->err);
    tarn_buffer_release(scratch);
    return status;
}

static tarn_status gather_items(tarn_import *import, tarn_import_rows rows, range span,
                                tarn_column *column)
{
    if (rows.source->encoding == TARN_ARROW_LIST_VIEW &&
        span.count / SCATTERED > column->offsets[rows.count]) {
        const tarn_column *all = NULL;
        TARN_TRY(convert_whole_child(import, rows, &all));
        return take_items(import, rows, all, 0, column);
    }
    tarn_column *items = NULL;
    tarn_status status = convert(import, child_rows(rows, 0, span.start, span.count), NULL, &items);
    import->bad_row = TARN_IMPORT_NO_ROW;
    if (status == TARN_OK)
        status = take_items(import, rows, items, span.start, column);
    tarn_column_release(items);
    return status;
}

static tarn_status fill_lists(tarn_import *import, tarn_import_rows rows, tarn_column *column)
{
    range span;
    bool in_order;

    TARN_TRY(tarn_column_add_values(column, import->err));
    TARN_TRY(measure_lists(import, rows, column, &span, &in_order));
    tarn_status status = in_order ? convert(import, child_rows(rows, 0, span.start, span.count),
                                            NULL, &column->children[0])
                                  : gather_items(import, rows, span, column);
    if (status == TARN_OK && !column->type->children[0].nullable)
        status = refuse_nulls(import, column->children[0], NULL);
    if (status != TARN_OK && import->bad_row != TARN_IMPORT_NO_ROW) {
        size_t row = 0;
        while (column->offsets[row + 1] <= import->bad_row)
            row++;
        import->bad_row = row;
    }
    return status;
}

static tarn_status take_from_dictionary(tarn_import *import, tarn_import_rows rows,
                                        const uint8_t *valid, uint32_t *wanted, tarn_column **out)
{
    size_t width = rows.source->width;
    uint64_t mask = rows.source->is_unsigned ? UINT64_MAX >> (64 - 8 * width) : UINT64_MAX;
    const uint8_t *indexes =
        (const uint8_t *)rows.array->buffers[1] + tarn_import_first(rows) * width;
    const tarn_column *values = NULL;

    TARN_TRY(convert_whole_child(import, rows, &values));
    for (size_t row = 0; row < rows.count; row++) {
        uint64_t index = (uint64_t)tarn_source_integer(indexes, width, row) & mask;
        bool present = !valid || valid[row];
        if (index >= values->length && present)
            return tarn_import_refuse(import, row,
                                      "index %" PRId64 " is outside a dictionary of %zu values",
                                      (int64_t)index, values->length);
        wanted[row] = present ? (uint32_t)index : TARN_NULL_ROW;
    }
    return tarn_column_take_or_null(values, wanted, rows.count, out, import->err);
}

static int64_t run_end(tarn_import_rows rows, size_t run)
{
    const struct ArrowArray *ends = rows.array->children[0];
    return tarn_source_integer(ends->buffers[1], rows.source->width, (size_t)ends->offset + run);
}

static tarn_status take_from_runs(tarn_import *import, tarn_import_rows rows, const uint8_t *valid,
                                  uint32_t *wanted, tarn_column **out)
{
    size_t runs = (size_t)rows.array->children[0]->length;
    int64_t first = (int64_t)tarn_import_first(rows);
    size_t low = 0;

    for (size_t high = runs; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run_end(rows, middle) <= first)
            low = middle + 1;
        else
            high = middle;
    }
    size_t run = low;
    for (size_t row = 0; row < rows.count; run++) {
        if (run == runs || run_end(rows, run) <= first + (int64_t)row)
            return tarn_import_refuse(import, row, "Arrow run ends are out of order or too few");
        for (size_t end = TARN_MIN((size_t)(run_end(rows, run) - first), rows.count); row < end;
             row++)
            wanted[row] = !valid || valid[row] ? (uint32_t)(run - low) : TARN_NULL_ROW;
    }
    tarn_column *values = NULL;
    tarn_status status = convert(import, child_rows(rows, 0, low, run - low), NULL, &values);
    import->bad_row = TARN_IMPORT_NO_ROW;
    if (status == TARN_OK)
        status = tarn_column_take_or_null(values, wanted, rows.count, out, import->err);
    tarn_column_release(values);
    return status;
}

/* Replaces a column that has only its validity. */
static tarn_status decode(tarn_import *import, tarn_import_rows rows, tarn_column **column)
{
    tarn_column *bare = *column;
    tarn_buffer *scratch = tarn_buffer_new(rows.count * sizeof(uint32_t));
    if (!scratch)
        return tarn_fail_no_memory(import->err);

    uint32_t *wanted = (uint32_t *)scratch->data;
    tarn_status status = rows.source->encoding == TARN_ARROW_RUNS
                             ? take_from_runs(import, rows, bare->valid, wanted, column)
                             : take_from_dictionary(import, rows, bare->valid, wanted, column);
    tarn_buffer_release(scratch);
    if (status == TARN_OK)
        tarn_column_release(bare);
    return status;
}

static tarn_status fill(tarn_import *import, tarn_import_rows rows, tarn_column **column)
{
    switch (rows.source->encoding) {
    case TARN_ARROW_BITS:
        return tarn_import_bits(import, rows, *column);
    case TARN_ARROW_FIXED:
        return tarn_import_fixed(import, rows, *column);
    case TARN_ARROW_BYTES:
        return tarn_import_bytes(import, rows, *column);
    case TARN_ARROW_VIEWS:
        return tarn_import_views(import, rows, *column);
    case TARN_ARROW_STRUCT:
        return fill_struct(import, rows, *column);
    case TARN_ARROW_RUNS:
    case TARN_ARROW_DICTIONARY:
        return decode(import, rows, column);
    default:
        return fill_lists(import, rows, *column);
    }
}

static tarn_status convert(tarn_import *import, tarn_import_rows rows, const uint8_t *outer,
                           tarn_column **out)
{
    const tarn_type *type = rows.source->type;
    tarn_column *column = NULL;

    /* An empty array may have no buffers at all. */
    if (rows.count == 0 || rows.source->encoding == TARN_ARROW_NULL)
        return tarn_column_new_nulls(type, rows.count, out, import->err);
    TARN_TRY(tarn_column_new_bare(type, rows.count, &column, import->err));
    tarn_status status = read_validity(import, rows, outer, column);
    if (status == TARN_OK)
        status = fill(import, rows, &column);
    return tarn_column_yield(column, status, out);
}

tarn_status tarn_import_column(tarn_import *import, tarn_import_rows rows, bool nullable,
                               tarn_column **out)
{
    tarn_column *column = NULL;

    import->bad_row = TARN_IMPORT_NO_ROW;
    TARN_TRY(convert(import, rows, NULL, &column));
    return tarn_column_yield(column, nullable ? TARN_OK : refuse_nulls(import, column, NULL), out);
}
