#include "client/parquet/write/shred.h"

#include "client/parquet/write/gather.h"

#include <assert.h>

#define PAGE_MAX_ROWS 32768
#define STRIDE_MAX_ROWS 2048
#define SHORT_LIST_ITEMS 16

/* Some rows of one column on the way to a leaf. */
typedef struct {
    const tarn_column *column;
    size_t start;
    size_t count;
} span;

/* Follows rows of a batch down to the leaf, and returns the most levels that they can have. */
static size_t descend(const tarn_plan_leaf *leaf, span rows, span *path)
{
    size_t most_levels = rows.count;

    assert(leaf->step_count > 0);
    for (size_t i = 0; i < leaf->step_count; i++) {
        if (tarn_type_is_list(rows.column->type)) {
            const uint32_t *offsets = rows.column->offsets + rows.start;
            rows.start = offsets[0];
            rows.count = offsets[rows.count] - offsets[0];
            most_levels += rows.count;
        }
        rows.column = rows.column->children[leaf->steps[i].child];
        path[i] = rows;
    }
    return most_levels;
}

static size_t levels_size(const tarn_plan_leaf *leaf, size_t count)
{
    return leaf->max_repetition ? count / 2 : 0;
}

/* The most that the rows add to a page. Once that passes `room`, it may stop counting. */
static size_t weigh(const tarn_plan_leaf *leaf, span items, size_t most_levels, size_t room)
{
    size_t bytes = levels_size(leaf, most_levels);

    if (leaf->width)
        return bytes + items.count * leaf->width;
    bytes += items.count * sizeof(uint32_t);
    if (bytes <= room) {
        for (size_t i = items.start; i < items.start + items.count; i++)
            bytes += items.column->views[i].len;
    }
    return bytes;
}

/* The first step after the nearest list above `last`, so that steps between have the same rows. */
static size_t run_start(const span *path, size_t last)
{
    while (last > 0 && !tarn_type_is_list(path[last - 1].column->type))
        last--;
    return last;
}

/*
 * Appends a definition level for each row of path[last], supposing that a list there is empty.
 * Where a struct is null so are its fields, so a level is a sum of validity bytes.
 */
TARN_VECTORIZED static void define_rows(const tarn_plan_leaf *leaf, const span *path, size_t last,
                                        tarn_builder *out)
{
    size_t count = path[last].count;
    size_t first = run_start(path, last);
    uint8_t *restrict levels = tarn_builder_reserve(out, count + TARN_VALUES_PADDING);
    int level = 0;

    if (!levels)
        return;
    for (size_t i = 0; i <= last; i++) {
        level += i < last && tarn_type_is_list(path[i].column->type);
        level += leaf->steps[i].is_optional && (i < first || !path[i].column->valid);
    }
    memset(levels, level, count);
    for (size_t i = first; i <= last; i++) {
        if (!leaf->steps[i].is_optional || !path[i].column->valid)
            continue;
        const uint8_t *restrict valid = path[i].column->valid + path[i].start;
        for (size_t row = 0; row < count; row++)
            levels[row] = (uint8_t)(levels[row] + valid[row]);
    }
    out->len += count;
}

static void levels_clear(tarn_page_levels *levels)
{
    levels->definitions.len = levels->repetitions.len = levels->starts.len = 0;
}

static bool levels_failed(const tarn_page_levels *levels)
{
    return levels->definitions.failed || levels->repetitions.failed || levels->starts.failed;
}

static inline void copy_levels(uint8_t *to, const uint8_t *from, size_t count)
{
    if (count > SHORT_LIST_ITEMS)
        memcpy(to, from, count);
    else
        memcpy(to, from, SHORT_LIST_ITEMS);
}

/*
 * From the levels of some lists' items to those of the lists: an empty one gains a level, and each
 * one's first level repeats at the depth outside it. Items with no `starts` have one level each.
 */
static void wrap_in_lists(span lists, const uint8_t *if_empty, uint8_t outer_depth,
                          const tarn_page_levels *items, tarn_page_levels *out)
{
    size_t room = items->definitions.len + lists.count + TARN_VALUES_PADDING;
    uint8_t *definitions = tarn_builder_reserve(&out->definitions, room);
    uint8_t *repetitions = tarn_builder_reserve(&out->repetitions, room);
    size_t starts_bytes = (lists.count + 1) * sizeof(uint32_t);

    out->starts.len = 0;
    uint32_t *starts = (uint32_t *)tarn_builder_reserve(&out->starts, starts_bytes);
    if (!definitions || !repetitions || !starts)
        return;

    const uint32_t *offsets = lists.column->offsets + lists.start;
    const uint32_t *item_starts = items->starts.len ? (const uint32_t *)items->starts.data : NULL;
    const uint8_t *item_definitions = items->definitions.data;
    const uint8_t *item_repetitions = items->repetitions.data;
    uint32_t first_item = offsets[0];
    uint32_t from = 0;
    uint32_t at = 0;
    for (size_t i = 0; i < lists.count; i++) {
        uint32_t item = offsets[i + 1] - first_item;
        uint32_t to = item_starts ? item_starts[item] : item;
        uint32_t is_empty = to == from;
        uint8_t first =
            (uint8_t)((if_empty[i] & (0 - is_empty)) | (item_definitions[from] & (is_empty - 1)));

        copy_levels(definitions + at, item_definitions + from, to - from);
        copy_levels(repetitions + at, item_repetitions + from, to - from);
        definitions[at] = first;
        repetitions[at] = outer_depth;
        starts[i] = at;
        at += to - from + is_empty;
        from = to;
    }
    starts[lists.count] = at;
    out->starts.len = starts_bytes;
    out->definitions.len += at;
    out->repetitions.len += at;
}

/* Works outwards from the leaf, a list at a time. False if memory runs out. */
static bool add_list_levels(tarn_shredded_page *page, const tarn_plan_leaf *leaf, const span *path)
{
    size_t step = leaf->step_count - 1;
    uint8_t depth = leaf->max_repetition;
    tarn_page_levels *items = &page->inner[depth % 2];

    levels_clear(items);
    define_rows(leaf, path, step, &items->definitions);
    if (!tarn_builder_reserve(&items->repetitions, path[step].count + TARN_VALUES_PADDING))
        return false;
    memset(items->repetitions.data, depth, path[step].count);

    while (depth-- > 0) {
        tarn_page_levels *lists = depth > 0 ? &page->inner[depth % 2] : &page->levels;
        if (depth > 0)
            levels_clear(lists);
        step = run_start(path, step) - 1;
        page->list_definitions.len = 0;
        define_rows(leaf, path, step, &page->list_definitions);
        if (levels_failed(items) || page->list_definitions.failed)
            return false;
        wrap_in_lists(path[step], page->list_definitions.data, depth, items, lists);
        items = lists;
    }
    return true;
}

static tarn_status add_rows(tarn_shredded_page *page, const tarn_plan_leaf *leaf, const span *path,
                            tarn_error *err)
{
    span items = path[leaf->step_count - 1];

    if (leaf->max_repetition == 0)
        define_rows(leaf, path, leaf->step_count - 1, &page->levels.definitions);
    else if (!add_list_levels(page, leaf, path))
        return tarn_fail_no_memory(err);
    if (levels_failed(&page->levels))
        return tarn_fail_no_memory(err);
    page->rows += path[0].count;
    return tarn_gather_values(&page->values, items.column, items.start, items.count, err);
}

TARN_VECTORIZED static size_t count_level(tarn_bytes levels, uint8_t level)
{
    uint32_t count = 0;

    for (size_t i = 0; i < levels.len; i++)
        count += levels.data[i] == level;
    return count;
}

tarn_status tarn_shred_page(tarn_shredded_page *page, const tarn_plan_leaf *leaf,
                            tarn_shred_source *source, size_t page_bytes, tarn_error *err)
{
    size_t stride = STRIDE_MAX_ROWS;
    size_t used = 0;

    page->rows = 0;
    levels_clear(&page->levels);
    tarn_page_values_reset(&page->values, leaf->width);
    while (source->next < source->end && page->rows < PAGE_MAX_ROWS &&
           used < page_bytes - page_bytes / 16) {
        const tarn_batch_rows *next = source->next;
        size_t count =
            TARN_MIN(stride, TARN_MIN(next->count - source->taken, PAGE_MAX_ROWS - page->rows));
        bool must_take = count == 1 && page->rows == 0;
        size_t room = must_take ? TARN_PAGE_MAX_BYTES : page_bytes - used;
        span path[TARN_PLAN_MAX_DEPTH];
        size_t most_levels =
            descend(leaf, (span){next->batch, next->start + source->taken, count}, path);

        if (weigh(leaf, path[leaf->step_count - 1], most_levels, room) > room) {
            if (must_take)
                return tarn_fail(err, TARN_TOO_LARGE, "one row holds more than %zu MiB",
                                 TARN_PAGE_MAX_BYTES / TARN_MIB);
            if (count == 1)
                break;
            stride = count / 2;
            continue;
        }
        TARN_TRY(add_rows(page, leaf, path, err));
        used =
            tarn_page_values_size(&page->values) + levels_size(leaf, page->levels.definitions.len);
        source->taken += count;
        if (source->taken == next->count)
            *source = (tarn_shred_source){next + 1, source->end, 0};
    }
    /* Such a page would not be readable. */
    tarn_bytes definitions = tarn_builder_bytes(&page->levels.definitions);
    if (count_level(definitions, leaf->max_definition) != page->values.count)
        return tarn_fail(err, TARN_INVALID, "a field that is not nullable holds a null");
    return TARN_OK;
}

static void levels_free(tarn_page_levels *levels)
{
    tarn_builder_free(&levels->definitions);
    tarn_builder_free(&levels->repetitions);
    tarn_builder_free(&levels->starts);
}

void tarn_shredded_page_free(tarn_shredded_page *page)
{
    levels_free(&page->levels);
    levels_free(&page->inner[0]);
    levels_free(&page->inner[1]);
    tarn_builder_free(&page->list_definitions);
    tarn_page_values_free(&page->values);
}
