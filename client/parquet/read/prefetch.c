#include "client/parquet/read/prefetch.h"

#include "client/parquet/read/page_index.h"

#include <stdlib.h>

#define DEFAULT_WINDOW_BYTES (32 * TARN_MIB)
#define LEAST_PIECE_BYTES (64 * TARN_KIB)
#define MOST_PIECE_BYTES (4 * TARN_MIB)
#define PIECES_PER_WINDOW 4

typedef tarn_status (*chunk_visitor)(tarn_prefetch *plan, const tarn_row_range *ranges,
                                     size_t range_count, void *context, tarn_error *err);

static tarn_extent *extents_of(const tarn_builder *array)
{
    return (tarn_extent *)array->data;
}

static size_t count_of(const tarn_builder *array)
{
    return array->len / sizeof(tarn_extent);
}

static int compare_offsets(const void *a, const void *b)
{
    uint64_t left = ((const tarn_extent *)a)->offset;
    uint64_t right = ((const tarn_extent *)b)->offset;
    return (left > right) - (left < right);
}

void tarn_prefetch_extents(tarn_object *object, tarn_builder *extents)
{
    if (extents->len == 0)
        return;
    qsort(extents->data, count_of(extents), sizeof(tarn_extent), compare_offsets);
    tarn_object_prefetch(object, extents_of(extents), count_of(extents));
}

void tarn_prefetch_forget_extents(tarn_object *object, tarn_builder *extents)
{
    for (size_t i = 0; i < count_of(extents); i++)
        tarn_object_forget(object, extents_of(extents)[i]);
    tarn_builder_free(extents);
}

/* Calls `visit` with plan->at on each chunk that the ranges touch, and the ranges that do. */
static tarn_status visit_chunks(tarn_prefetch *plan, const tarn_parquet_read_options *options,
                                chunk_visitor visit, void *context, tarn_error *err)
{
    const uint64_t *starts = plan->at.footer->group_starts;
    const tarn_row_range *range = options->ranges;
    const tarn_row_range *end = range + options->range_count;

    for (uint64_t row = 0; range < end;) {
        plan->at.group =
            tarn_parquet_footer_find_group(plan->at.footer, TARN_MAX(row, range->start));
        row = starts[plan->at.group + 1];
        const tarn_row_range *last = range;
        while (last + 1 < end && last[1].start < row)
            last++;
        TARN_TRY(visit(plan, range, (size_t)(last - range) + 1, context, err));
        range = last->end > row ? last : last + 1;
    }
    return TARN_OK;
}

static bool covers_chunk(const tarn_prefetch *plan, const tarn_row_range *range)
{
    const uint64_t *start = &plan->at.footer->group_starts[plan->at.group];
    return range->start <= start[0] && range->end >= start[1];
}

static tarn_extent chunk_extent(const tarn_prefetch *plan)
{
    return tarn_parquet_footer_chunk_extent(plan->at.footer, tarn_chunk_metadata(plan->at));
}

/* Adds up the leaf's bytes in window_bytes, and lists the indexes that planning will read. */
static tarn_status survey_chunk(tarn_prefetch *plan, const tarn_row_range *ranges,
                                size_t range_count, void *indexes, tarn_error *err)
{
    (void)range_count;
    plan->window_bytes += chunk_extent(plan).len;
    if (!covers_chunk(plan, ranges))
        tarn_page_index_list_extents(plan->at, false, indexes);
    return tarn_builder_check(indexes, err);
}

static void add_pieces(tarn_prefetch *plan, uint64_t start, uint64_t end)
{
    uint64_t share = plan->window_bytes / PIECES_PER_WINDOW;
    uint64_t most = TARN_MAX(TARN_MIN(share, MOST_PIECE_BYTES), LEAST_PIECE_BYTES);

    for (; start < end; start += most) {
        tarn_extent piece = {start, TARN_MIN(end - start, most)};
        tarn_builder_append(&plan->extents, &piece, sizeof piece);
        tarn_builder_append(&plan->groups, &plan->at.group, sizeof plan->at.group);
    }
}

/* The dictionary, and each run of pages that the ranges touch. */
static void add_pages(tarn_prefetch *plan, const tarn_page_index *index,
                      const tarn_row_range *ranges, size_t range_count)
{
    uint64_t top = plan->at.footer->group_starts[plan->at.group];
    uint64_t start = chunk_extent(plan).offset;
    uint64_t end = (uint64_t)index->pages[0].offset;

    for (const tarn_row_range *range = ranges; range < ranges + range_count; range++) {
        const tarn_parquet_page_location *first =
            &index->pages[tarn_page_index_find(index, TARN_MAX(range->start, top) - top)];
        const tarn_parquet_page_location *last =
            &index->pages[tarn_page_index_find(index, range->end - 1 - top)];
        if ((uint64_t)first->offset > end) {
            add_pieces(plan, start, end);
            start = (uint64_t)first->offset;
        }
        end = (uint64_t)last->offset + (uint64_t)last->bytes;
    }
    add_pieces(plan, start, end);
}

static tarn_status plan_chunk(tarn_prefetch *plan, const tarn_row_range *ranges, size_t range_count,
                              void *context, tarn_error *err)
{
    const tarn_page_index *index = NULL;
    tarn_extent whole = chunk_extent(plan);

    (void)context;
    if (!covers_chunk(plan, ranges))
        TARN_TRY(tarn_page_index_locations(plan->at, &index, err));
    if (index && index->count > 0)
        add_pages(plan, index, ranges, range_count);
    else
        add_pieces(plan, whole.offset, whole.offset + whole.len);
    TARN_TRY(tarn_builder_check(&plan->extents, err));
    return tarn_builder_check(&plan->groups, err);
}

/* Adds the pieces that now fit in the window to `requests`. */
static void fill_window(tarn_prefetch *plan, tarn_builder *requests)
{
    while (plan->requested < count_of(&plan->extents) && plan->held_bytes < plan->window_bytes) {
        tarn_extent piece = extents_of(&plan->extents)[plan->requested++];
        plan->held_bytes += piece.len;
        tarn_builder_append(requests, &piece, sizeof piece);
    }
}

tarn_status tarn_prefetch_start(tarn_prefetch *plans, size_t count,
                                const tarn_parquet_read_options *options, tarn_error *err)
{
    if (count == 0 || !tarn_object_is_remote(plans->at.object))
        return TARN_OK;

    double budget =
        (double)(options->prefetch_bytes ? options->prefetch_bytes : DEFAULT_WINDOW_BYTES);
    double total_bytes = 1;
    tarn_builder indexes = {0};
    tarn_builder requests = {0};
    tarn_status status = TARN_OK;

    for (size_t i = 0; i < count && status == TARN_OK; i++) {
        status = visit_chunks(&plans[i], options, survey_chunk, &indexes, err);
        total_bytes += (double)plans[i].window_bytes;
    }
    tarn_prefetch_extents(plans->at.object, &indexes);
    /* Each leaf gets a share by its size, so that all are fetched equally many rows ahead. */
    for (size_t i = 0; i < count && status == TARN_OK; i++) {
        plans[i].window_bytes =
            (uint64_t)(budget * (double)plans[i].window_bytes / total_bytes) + 1;
        status = visit_chunks(&plans[i], options, plan_chunk, NULL, err);
        if (status == TARN_OK)
            fill_window(&plans[i], &requests);
    }
    tarn_prefetch_forget_extents(plans->at.object, &indexes);
    tarn_prefetch_extents(plans->at.object, &requests);
    tarn_builder_free(&requests);
    return status;
}

static void forget_next(tarn_prefetch *plan)
{
    tarn_extent piece = extents_of(&plan->extents)[plan->forgotten++];

    if (plan->forgotten > plan->requested) {
        plan->requested = plan->forgotten;
        return;
    }
    plan->held_bytes -= piece.len;
    tarn_object_forget(plan->at.object, piece);
}

void tarn_prefetch_advance(tarn_prefetch *plan, size_t group, uint64_t offset)
{
    tarn_builder requests = {0};

    while (plan->forgotten < count_of(&plan->extents)) {
        tarn_extent piece = extents_of(&plan->extents)[plan->forgotten];
        size_t piece_group = ((const size_t *)plan->groups.data)[plan->forgotten];
        if (piece_group > group || (piece_group == group && piece.offset + piece.len > offset))
            break;
        forget_next(plan);
    }
    fill_window(plan, &requests);
    tarn_prefetch_extents(plan->at.object, &requests);
    tarn_builder_free(&requests);
}

void tarn_prefetch_stop(tarn_prefetch *plan)
{
    while (plan->forgotten < plan->requested)
        forget_next(plan);
    tarn_builder_free(&plan->extents);
    tarn_builder_free(&plan->groups);
}
