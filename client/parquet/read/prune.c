/* Each row group is tried against its statistics, then its bloom filters, then page by page. */
#include "client/parquet/prune.h"

#include "client/parquet/read/page_index.h"
#include "client/parquet/read/prefetch.h"
#include "client/parquet/read/probe.h"
#include "client/parquet/read/statistics.h"

/* On a remote store, the indexes and filters of this many row groups are fetched at once. */
#define GROUPS_AT_ONCE 16

/* A flat column of the file that the filter reads. */
typedef struct {
    size_t column; /* of the filter's schema */
    const tarn_parquet_node *leaf;
    const tarn_points *points; /* NULL unless it is held to a list */
    /* In the current row group. */
    tarn_bytes *candidates; /* the points that it may hold */
    size_t candidate_count;
    const tarn_page_index *index;
    size_t page;
} tested_column;

typedef struct {
    tarn_arena scratch;
    tarn_object *object;
    tarn_parquet_footer *footer;
    const tarn_parquet_filter *filter;
    tested_column *tested;
    size_t tested_count;
    tarn_bounds *bounds; /* for each column of the filter's schema */
    tarn_builder ranges;
} pruner;

tarn_status tarn_parquet_group_bounds(tarn_arena *arena, const tarn_parquet_footer *footer,
                                      size_t group, size_t column, tarn_bounds *out,
                                      tarn_error *err)
{
    const tarn_parquet_node *node = &footer->tree.columns[column];
    const tarn_parquet_group *metadata = &footer->file.groups[group];

    if (tarn_type_is_nested(&node->field->type)) {
        *out = (tarn_bounds){0};
        return TARN_OK;
    }
    return tarn_statistics_bounds(arena, footer, node,
                                  &metadata->chunks[node->first_leaf].statistics,
                                  (uint64_t)metadata->rows, out, err);
}

static tarn_chunk_address address(const pruner *state, const tested_column *tested, size_t group)
{
    return (tarn_chunk_address){state->object, state->footer, tested->leaf, group};
}

static tarn_status add_tested(pruner *state, size_t column, tarn_error *err)
{
    const tarn_parquet_filter *filter = state->filter;
    const tarn_parquet_node *node = &state->footer->tree.columns[filter->file_columns[column]];
    tested_column tested = {.column = column, .leaf = node};

    if (tarn_type_is_nested(&node->field->type))
        return TARN_OK;
    if (filter->points && filter->points[column].is_finite &&
        !tarn_type_is_float(&node->field->type)) {
        tested.points = &filter->points[column];
        tested.candidates = TARN_ARENA_NEW(&state->scratch, tarn_bytes, tested.points->count);
        if (!tested.candidates)
            return tarn_fail_no_memory(err);
    }
    state->tested[state->tested_count++] = tested;
    return TARN_OK;
}

static tarn_status find_tested(pruner *state, tarn_error *err)
{
    const tarn_parquet_filter *filter = state->filter;
    bool *used = TARN_ARENA_NEW(&state->scratch, bool, filter->column_count);

    state->tested = TARN_ARENA_NEW(&state->scratch, tested_column, filter->column_count);
    state->bounds = TARN_ARENA_NEW(&state->scratch, tarn_bounds, filter->column_count);
    if (!used || !state->tested || !state->bounds)
        return tarn_fail_no_memory(err);
    tarn_expr_mark_columns(filter->filter, used);
    for (size_t i = 0; i < filter->column_count; i++) {
        if (filter->file_columns[i] == TARN_PARQUET_NO_COLUMN)
            state->bounds[i].only_nulls = true;
        else if (used[i] && filter->file_columns[i] != TARN_PARQUET_OPAQUE_COLUMN)
            TARN_TRY(add_tested(state, i, err));
    }
    return TARN_OK;
}

static void look_up_bounds(void *bounds, size_t column, tarn_bounds *out)
{
    *out = ((const tarn_bounds *)bounds)[column];
}

/* How many of the sorted values compare with the bound at less than `order`. */
static size_t count_before(const tarn_bytes *values, size_t count, tarn_bytes bound, int order)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (tarn_bytes_compare(values[middle], bound) < order)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many of the sorted values lie within the bounds, and from which one on. */
static size_t values_within(const tarn_bytes *values, size_t count, const tarn_bounds *bounds,
                            size_t *first)
{
    size_t end = bounds->has_upper ? count_before(values, count, bounds->upper, 1) : count;

    *first = bounds->has_lower ? count_before(values, end, bounds->lower, 0) : 0;
    return bounds->only_nulls ? 0 : end - *first;
}

/* Leaves the row group's bounds in the state. */
static tarn_status test_statistics(pruner *state, size_t group, bool *passes, tarn_error *err)
{
    for (size_t i = 0; i < state->tested_count; i++) {
        size_t column = state->tested[i].column;
        TARN_TRY(tarn_parquet_group_bounds(&state->scratch, state->footer, group,
                                           state->filter->file_columns[column],
                                           &state->bounds[column], err));
    }
    *passes = state->footer->file.groups[group].rows > 0 &&
              tarn_prune_may_match(state->filter->filter, look_up_bounds, state->bounds);
    return TARN_OK;
}

static tarn_status test_blooms(pruner *state, size_t group, bool *passes, tarn_error *err)
{
    for (size_t i = 0; i < state->tested_count && *passes; i++) {
        tested_column *tested = &state->tested[i];
        const tarn_points *points = tested->points;
        size_t first = 0;
        if (!points)
            continue;
        tested->candidate_count =
            values_within(points->values, points->count, &state->bounds[tested->column], &first);
        for (size_t k = 0; k < tested->candidate_count; k++)
            tested->candidates[k] = points->values[first + k];
        TARN_TRY(tarn_probe_values(address(state, tested, group), tested->candidates,
                                   &tested->candidate_count, err));
        *passes = tested->candidate_count > 0;
    }
    return TARN_OK;
}

static void add_range(pruner *state, uint64_t start, uint64_t end)
{
    tarn_builder *ranges = &state->ranges;
    tarn_row_range *last = ranges->len ? (tarn_row_range *)(ranges->data + ranges->len) - 1 : NULL;

    if (last && last->end == start)
        last->end = end;
    else
        tarn_builder_append(ranges, &(tarn_row_range){start, end}, sizeof *last);
}

/* Tries the rows of a group from `row` to the first page boundary of any column, or to *end. */
static bool test_stretch(pruner *state, uint64_t row, uint64_t *end)
{
    bool passes = true;

    for (tested_column *tested = state->tested; tested < state->tested + state->tested_count;
         tested++) {
        const tarn_page_index *index = tested->index;
        size_t first = 0;
        if (index->count == 0)
            continue;
        while (tarn_page_index_start(index, tested->page + 1) <= row)
            tested->page++;
        *end = TARN_MIN(*end, tarn_page_index_start(index, tested->page + 1));
        const tarn_bounds *bounds = &index->bounds[tested->page];
        state->bounds[tested->column] = *bounds;
        passes &= !tested->points ||
                  values_within(tested->candidates, tested->candidate_count, bounds, &first) > 0;
    }
    return passes && tarn_prune_may_match(state->filter->filter, look_up_bounds, state->bounds);
}

static tarn_status prune_group(pruner *state, size_t group, tarn_error *err)
{
    tarn_row_range within = state->filter->within;
    uint64_t top = state->footer->group_starts[group];
    uint64_t stop = TARN_MIN(within.end, state->footer->group_starts[group + 1]) - top;
    bool passes = false;

    TARN_TRY(test_statistics(state, group, &passes, err));
    TARN_TRY(test_blooms(state, group, &passes, err));
    if (!passes)
        return TARN_OK;
    for (size_t i = 0; i < state->tested_count; i++) {
        tested_column *tested = &state->tested[i];
        TARN_TRY(tarn_page_index_bounds(address(state, tested, group), &tested->index, err));
        tested->page = 0;
    }
    for (uint64_t row = TARN_MAX(within.start, top) - top, end; row < stop; row = end) {
        end = stop;
        if (test_stretch(state, row, &end))
            add_range(state, top + row, top + end);
    }
    return tarn_builder_check(&state->ranges, err);
}

static tarn_status list_extents(pruner *state, size_t group, tarn_builder *extents, tarn_error *err)
{
    bool passes = false;

    TARN_TRY(test_statistics(state, group, &passes, err));
    for (size_t i = 0; i < state->tested_count && passes; i++) {
        tarn_chunk_address at = address(state, &state->tested[i], group);
        tarn_page_index_list_extents(at, true, extents);
        if (state->tested[i].points)
            tarn_probe_list_extent(at, extents);
    }
    return TARN_OK;
}

static tarn_status prune_groups(pruner *state, size_t first, size_t end, tarn_error *err)
{
    bool is_remote = tarn_object_is_remote(state->object);
    tarn_builder extents = {0};
    tarn_status status = TARN_OK;

    for (size_t group = first; group < end && is_remote && status == TARN_OK; group++)
        status = list_extents(state, group, &extents, err);
    tarn_prefetch_extents(state->object, &extents);
    for (size_t group = first; group < end && status == TARN_OK; group++)
        status = prune_group(state, group, err);
    tarn_prefetch_forget_extents(state->object, &extents);
    return status;
}

static tarn_status prune_file(pruner *state, tarn_error *err)
{
    tarn_row_range within = state->filter->within;

    within.end = TARN_MIN(within.end, tarn_parquet_footer_rows(state->footer));
    if (within.start >= within.end)
        return TARN_OK;
    if (!state->filter->filter) {
        add_range(state, within.start, within.end);
        return tarn_builder_check(&state->ranges, err);
    }
    TARN_TRY(find_tested(state, err));
    size_t end = tarn_parquet_footer_find_group(state->footer, within.end - 1) + 1;
    for (size_t first = tarn_parquet_footer_find_group(state->footer, within.start); first < end;
         first += GROUPS_AT_ONCE)
        TARN_TRY(prune_groups(state, first, TARN_MIN(first + GROUPS_AT_ONCE, end), err));
    return TARN_OK;
}

tarn_status tarn_parquet_prune(tarn_arena *arena, tarn_object *object, tarn_parquet_footer *footer,
                               const tarn_parquet_filter *filter, tarn_row_range **ranges,
                               size_t *range_count, tarn_error *err)
{
    pruner state = {.object = object, .footer = footer, .filter = filter};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(prune_file(&state, err));
    tarn_row_range *kept = tarn_arena_copy(arena, state.ranges.data, state.ranges.len);
    if (kept) {
        *ranges = kept;
        *range_count = state.ranges.len / sizeof *kept;
    } else {
        status = tarn_fail_no_memory(err);
    }
done:
    tarn_builder_free(&state.ranges);
    tarn_arena_free(&state.scratch);
    return status;
}

/* The values wanted of an ascending column, and the rows that may still hold them. */
typedef struct {
    const tarn_bytes *lower;
    const tarn_bytes *upper;
    tarn_row_range rows;
} search;

static void narrow(search *state, const tarn_bounds *bounds, uint64_t start, uint64_t end)
{
    if (state->lower && bounds->has_upper && !bounds->may_hide_nan &&
        tarn_bytes_compare(bounds->upper, *state->lower) < 0)
        state->rows.start = TARN_MAX(state->rows.start, end);
    if (state->upper && bounds->has_lower && tarn_bytes_compare(bounds->lower, *state->upper) > 0)
        state->rows.end = TARN_MIN(state->rows.end, start);
}

/* By the pages of the row group that holds `row`. */
static tarn_status narrow_by_pages(search *state, tarn_chunk_address at, uint64_t row,
                                   tarn_error *err)
{
    const tarn_page_index *index = NULL;

    at.group = tarn_parquet_footer_find_group(at.footer, row);
    TARN_TRY(tarn_page_index_bounds(at, &index, err));
    uint64_t top = at.footer->group_starts[at.group];
    for (size_t page = 0; page < index->count; page++)
        narrow(state, &index->bounds[page], top + tarn_page_index_start(index, page),
               top + tarn_page_index_start(index, page + 1));
    return TARN_OK;
}

tarn_status tarn_parquet_locate(tarn_object *object, tarn_parquet_footer *footer, size_t column,
                                const tarn_bytes *lower, const tarn_bytes *upper,
                                tarn_row_range *out, tarn_error *err)
{
    tarn_chunk_address at = {object, footer, &footer->tree.columns[column], 0};
    search state = {lower, upper, {0, tarn_parquet_footer_rows(footer)}};
    tarn_arena scratch = {0};
    tarn_status status = TARN_OK;

    for (size_t group = 0; group < footer->file.group_count; group++) {
        tarn_bounds bounds;
        TARN_TRY_DONE(tarn_parquet_group_bounds(&scratch, footer, group, column, &bounds, err));
        narrow(&state, &bounds, footer->group_starts[group], footer->group_starts[group + 1]);
    }
    if (lower && state.rows.start < state.rows.end)
        TARN_TRY_DONE(narrow_by_pages(&state, at, state.rows.start, err));
    if (upper && state.rows.start < state.rows.end)
        TARN_TRY_DONE(narrow_by_pages(&state, at, state.rows.end - 1, err));
    *out = (tarn_row_range){TARN_MIN(state.rows.start, state.rows.end), state.rows.end};
done:
    tarn_arena_free(&scratch);
    return status;
}
