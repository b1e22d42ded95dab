#include "client/parquet/reader.h"

#include "client/parquet/read/assemble.h"
#include "client/parquet/read/leaf.h"

#include <assert.h>
#include <stdlib.h>

/* A place among the reader's rows. */
typedef struct {
    const tarn_row_range *range;
    uint64_t taken; /* of that range */
} position;

typedef struct {
    const tarn_parquet_node *node;
    tarn_leaf *leaves;
    position next;
    uint64_t rows_left;
} slot_state;

struct tarn_parquet_reader {
    tarn_arena arena;
    tarn_object *object;
    slot_state *slots;
    size_t leaf_count;
    tarn_leaf *leaves;
    tarn_prefetch *plans;
};

/* Leaves out empty ranges and joins those that touch. Returns how many are left. */
static size_t tidy_ranges(const tarn_parquet_read_options *options, tarn_row_range *out)
{
    size_t count = 0;

    for (size_t i = 0; i < options->range_count; i++) {
        tarn_row_range range = options->ranges[i];
        if (count > 0 && out[count - 1].end == range.start)
            out[count - 1].end = range.end;
        else if (range.start < range.end)
            out[count++] = range;
    }
    return count;
}

static tarn_status start(tarn_parquet_reader *reader, tarn_parquet_footer *footer,
                         tarn_parquet_read_options options, tarn_error *err)
{
    size_t leaf_count = 0;
    uint64_t rows = 0;

    for (size_t i = 0; i < options.column_count; i++)
        leaf_count += footer->tree.columns[options.columns[i]].leaf_count;
    tarn_row_range *ranges = TARN_ARENA_NEW(&reader->arena, tarn_row_range, options.range_count);
    reader->slots = TARN_ARENA_NEW(&reader->arena, slot_state, options.column_count);
    reader->leaves = TARN_ARENA_NEW(&reader->arena, tarn_leaf, leaf_count);
    reader->plans = TARN_ARENA_NEW(&reader->arena, tarn_prefetch, leaf_count);
    if (!ranges || !reader->slots || !reader->leaves || !reader->plans)
        return tarn_fail_no_memory(err);

    options.range_count = tidy_ranges(&options, ranges);
    options.ranges = ranges;
    for (size_t i = 0; i < options.range_count; i++) {
        if (ranges[i].end > tarn_parquet_footer_rows(footer))
            return tarn_fail(err, TARN_CORRUPT, "%s has fewer rows than expected",
                             tarn_object_name(reader->object));
        rows += ranges[i].end - ranges[i].start;
    }
    for (size_t i = 0; i < options.column_count; i++) {
        const tarn_parquet_node *node = &footer->tree.columns[options.columns[i]];
        reader->slots[i] =
            (slot_state){node, &reader->leaves[reader->leaf_count], {ranges, 0}, rows};
        for (size_t leaf = 0; leaf < node->leaf_count; leaf++) {
            tarn_prefetch *plan = &reader->plans[reader->leaf_count];
            plan->at = (tarn_chunk_address){reader->object, footer,
                                            footer->tree.leaves[node->first_leaf + leaf], 0};
            tarn_leaf_open(&reader->leaves[reader->leaf_count++], plan, options.check_text);
        }
    }
    return tarn_prefetch_start(reader->plans, leaf_count, &options, err);
}

tarn_status tarn_parquet_reader_open(tarn_object *object, tarn_parquet_footer *footer,
                                     const tarn_parquet_read_options *options,
                                     tarn_parquet_reader **out, tarn_error *err)
{
    tarn_parquet_reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return tarn_fail_no_memory(err);
    reader->object = object;
    tarn_status status = start(reader, footer, *options, err);
    if (status == TARN_OK)
        *out = reader;
    else
        tarn_parquet_reader_close(reader);
    return status;
}

void tarn_parquet_reader_close(tarn_parquet_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->leaf_count; i++) {
        tarn_leaf_close(&reader->leaves[i]);
        tarn_prefetch_stop(&reader->plans[i]);
    }
    tarn_arena_free(&reader->arena);
    free(reader);
}

/* Up to *rows adjacent rows of the file, which it takes off *rows. */
static tarn_row_range take_adjacent(position *at, uint64_t *rows)
{
    uint64_t start = at->range->start + at->taken;
    uint64_t count = TARN_MIN(*rows, at->range->end - start);

    *rows -= count;
    at->taken += count;
    if (start + count == at->range->end)
        *at = (position){at->range + 1, 0};
    return (tarn_row_range){start, start + count};
}

typedef struct {
    const char *file;
    const slot_state *slot;
    size_t rows;
} request;

static tarn_status read_leaf(const request *wanted, const tarn_parquet_node *node,
                             tarn_column **out, tarn_levels *levels, tarn_error *err)
{
    const slot_state *slot = wanted->slot;
    tarn_leaf *leaf = &slot->leaves[node->first_leaf - slot->node->first_leaf];
    tarn_leaf_output output = {.leaf = node};
    position at = slot->next;
    tarn_status status = TARN_OK;

    for (uint64_t left = wanted->rows; left > 0 && status == TARN_OK;)
        status = tarn_leaf_read(leaf, take_adjacent(&at, &left), wanted->rows, &output, err);
    if (status != TARN_OK) {
        tarn_leaf_output_release(&output);
        tarn_parquet_blame(err, wanted->file, node);
        return status;
    }
    *out = output.column;
    *levels = output.levels;
    return TARN_OK;
}

/* *levels are those of the node's first leaf. The caller releases them, even after a failure. */
static tarn_status read_node(const request *wanted, const tarn_parquet_node *node,
                             tarn_column **out, tarn_levels *levels, tarn_error *err)
{
    const tarn_type *type = &node->field->type;
    tarn_column *column = NULL;
    tarn_status status = TARN_OK;

    if (!tarn_type_is_nested(type))
        return read_leaf(wanted, node, out, levels, err);
    TARN_TRY(tarn_column_new_bare(type, 0, &column, err));
    for (size_t i = 0; i < type->child_count && status == TARN_OK; i++) {
        tarn_levels unused = {0};
        status = read_node(wanted, &node->children[i], &column->children[i],
                           i == 0 ? levels : &unused, err);
        tarn_levels_release(&unused);
    }
    if (status == TARN_OK) {
        status = tarn_assemble(node, levels, column, err);
        if (status != TARN_OK)
            tarn_parquet_blame(err, wanted->file, node);
    }
    return tarn_column_yield(column, status, out);
}

tarn_status tarn_parquet_reader_read(tarn_parquet_reader *reader, size_t slot, size_t rows,
                                     tarn_column **out, tarn_error *err)
{
    request wanted = {tarn_object_name(reader->object), &reader->slots[slot], rows};
    tarn_levels levels = {0};

    assert(rows <= wanted.slot->rows_left);
    if (rows == 0)
        return tarn_column_new_nulls(&wanted.slot->node->field->type, 0, out, err);
    tarn_status status = read_node(&wanted, wanted.slot->node, out, &levels, err);
    tarn_levels_release(&levels);
    tarn_parquet_reader_skip(reader, slot, rows);
    return status;
}

void tarn_parquet_reader_skip(tarn_parquet_reader *reader, size_t slot, uint64_t rows)
{
    slot_state *state = &reader->slots[slot];

    assert(rows <= state->rows_left);
    state->rows_left -= rows;
    while (rows > 0)
        take_adjacent(&state->next, &rows);
}
