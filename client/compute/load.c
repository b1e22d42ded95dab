#include "client/compute/load.h"

#include "client/arrow/select.h"

#include <inttypes.h>
#include <stdlib.h>

#define PARALLEL_ROWS 8192
#define COLUMN_OVERHEAD_BYTES 256
/* A row's group, its place in the order, and its share of the sorts that run at once. */
#define ROW_OVERHEAD_BYTES 24

typedef struct tarn_load_part {
    tarn_batch *batch;
    tarn_column *keys;
    size_t first_row;
} part;

static const tarn_definition *definition_of(const tarn_load *load)
{
    return load->goal->stored->definition;
}

tarn_status tarn_load_add(tarn_load *load, const tarn_batch *batch, tarn_error *err)
{
    const tarn_definition *definition = definition_of(load);
    tarn_batch *own = NULL; /* joining takes its columns away */

    TARN_TRY(tarn_array_reserve(&load->parts, load->part_count, &load->part_capacity, sizeof(part),
                                err));
    TARN_TRY(tarn_column_new(batch->type, batch->length, &own, err));
    for (size_t column = 0; column < batch->child_count; column++)
        own->children[column] = tarn_column_retain(batch->children[column]);
    load->parts[load->part_count++] = (part){.batch = own, .first_row = load->rows};
    load->rows += batch->length;
    load->bytes += tarn_column_size(batch) + batch->child_count * COLUMN_OVERHEAD_BYTES +
                   batch->length * ROW_OVERHEAD_BYTES;
    for (size_t k = 0; k < definition->key_count; k++) {
        const tarn_column *key = batch->children[definition->key[k]];
        if (definition->key_count > 1 || !tarn_type_is_bytes(key->type))
            load->bytes += tarn_column_size(key) + batch->length * sizeof(uint64_t);
    }
    return TARN_OK;
}

typedef struct {
    tarn_load *load;
    tarn_groups *groups;
    uint32_t *ids;
} grouping;

static tarn_status group_part(void *context, size_t index, tarn_error *err)
{
    const grouping *job = context;
    const tarn_definition *definition = definition_of(job->load);
    part *rows = &job->load->parts[index];
    uint32_t *ids = job->ids + rows->first_row;
    size_t bad_row = rows->batch->length;
    tarn_status status = TARN_OK;

    if (definition->key_count > 0) {
        TARN_TRY(tarn_keys_encode(definition, rows->batch->children, &rows->keys, err));
        bad_row = tarn_keys_buckets(rows->keys, definition->bucket_count, ids);
    } else {
        memset(ids, 0, rows->batch->length * sizeof *ids);
    }
    if (bad_row < rows->batch->length)
        status = tarn_fail(err, TARN_TOO_LARGE, "its key takes more than the limit of %zu bytes",
                           TARN_KEY_MAX_BYTES);
    else
        status = tarn_groups_assign(job->groups, rows->batch, ids, &bad_row, err);
    if (status != TARN_OK && bad_row < rows->batch->length)
        tarn_error_prefix(err, "row %" PRIu64,
                          job->load->rows_before + rows->first_row + bad_row + 1);
    return status;
}

/* A counting sort, which keeps each group's rows in the order that they came. */
static tarn_status order_by_group(tarn_load *load, const uint32_t *ids, size_t group_count,
                                  tarn_error *err)
{
    load->order = tarn_buffer_new(load->rows * (sizeof(uint32_t) + 1));
    load->group_ends = calloc(group_count + 1, sizeof(size_t));
    if (!load->order || !load->group_ends)
        return tarn_fail_no_memory(err);

    uint32_t *order = (uint32_t *)load->order->data;
    size_t *next = load->group_ends;
    for (size_t row = 0; row < load->rows; row++)
        next[ids[row] + 1]++;
    for (size_t group = 1; group < group_count; group++)
        next[group] += next[group - 1];
    for (size_t row = 0; row < load->rows; row++)
        order[next[ids[row]]++] = (uint32_t)row;
    return TARN_OK;
}

/* The keys count as one more column after the stored ones. */
static tarn_column **slot_of(part *rows, size_t column)
{
    return column < rows->batch->child_count ? &rows->batch->children[column] : &rows->keys;
}

/* Each part lets go of its piece, so that only the columns being joined are held twice. */
static tarn_status join_pieces(const tarn_load *load, size_t column, tarn_column **out,
                               tarn_error *err)
{
    const tarn_schema *schema = &load->goal->stored->schema;
    tarn_column **pieces = calloc(load->part_count, sizeof(tarn_column *));
    bool is_present = false;
    tarn_status status = TARN_OK;

    if (!pieces)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < load->part_count; i++) {
        tarn_column **slot = slot_of(&load->parts[i], column);
        is_present |= *slot != NULL;
        pieces[i] = *slot;
        *slot = NULL;
    }
    for (size_t i = 0; is_present && i < load->part_count; i++) {
        if (!pieces[i])
            TARN_TRY_DONE(tarn_stored_blank(&schema->children[column].type,
                                            load->parts[i].batch->length, &pieces[i], err));
    }
    if (is_present)
        status = tarn_column_concat(pieces, load->part_count, out, err);
done:
    for (size_t i = 0; i < load->part_count; i++)
        tarn_column_release(pieces[i]);
    free(pieces);
    return status;
}

static tarn_status join_column(void *context, size_t column, tarn_error *err)
{
    const tarn_load *load = context;
    return join_pieces(load, column, &load->joined->children[column], err);
}

static size_t group_start(const tarn_load *load, size_t group)
{
    return group ? load->group_ends[group - 1] : 0;
}

size_t tarn_load_group_rows(const tarn_load *load, size_t group)
{
    return load->group_ends[group] - group_start(load, group);
}

static tarn_ordering ordering_of(const tarn_load *load, size_t start, size_t count)
{
    uint8_t *order = load->order->data;
    return (tarn_ordering){(uint32_t *)order + start, order + load->rows * sizeof(uint32_t) + start,
                           count};
}

static tarn_status sort_group(void *context, size_t group, tarn_error *err)
{
    const tarn_load *load = context;
    tarn_ordering rows =
        ordering_of(load, group_start(load, group), tarn_load_group_rows(load, group));

    return tarn_sort(load->keys, (tarn_sorted_span){0}, load->pool, &rows, err);
}

/* Leaves the keys only if they are a lone text column, which is then joined already. */
static tarn_status sort_groups(tarn_load *load, size_t group_count, tarn_pool *pool,
                               tarn_error *err)
{
    const part *first = &load->parts[0];
    size_t key_column = definition_of(load)->key[0];
    bool column_is_keys = first->keys == first->batch->children[key_column];

    TARN_TRY(join_pieces(load, first->batch->child_count, &load->keys, err));
    for (size_t i = 0; column_is_keys && i < load->part_count; i++) {
        tarn_column_release(load->parts[i].batch->children[key_column]);
        load->parts[i].batch->children[key_column] = NULL;
    }
    TARN_TRY(tarn_pool_run(pool, sort_group, load, group_count, err));
    if (!column_is_keys) {
        tarn_column_release(load->keys);
        load->keys = NULL;
    }
    return TARN_OK;
}

static tarn_status fetch_column(void *context, size_t column, tarn_column **out, tarn_error *err)
{
    tarn_load *load = context;

    if (column != definition_of(load)->key[0] || !load->keys)
        return join_pieces(load, column, out, err);
    *out = load->keys;
    load->keys = NULL;
    return TARN_OK;
}

/* A partial fold leaves one row of each key. */
static void count_keys(tarn_load *load, size_t group_count, const uint8_t *repeats)
{
    for (size_t group = 0, row = 0, keys = 0; group < group_count; group++) {
        for (; row < load->group_ends[group]; row++)
            keys += !repeats[row];
        load->group_ends[group] = keys;
    }
}

/* All groups at once, so that each column is gathered from just after it is joined, in the cache.
 */
static tarn_status fold_groups(tarn_load *load, size_t group_count, tarn_pool *pool,
                               tarn_error *err)
{
    const tarn_stored *stored = load->goal->stored;
    tarn_ordering ordering = ordering_of(load, 0, load->rows);
    tarn_segment all = {load->rows, load->goal->wanted};
    tarn_column *ops = NULL;
    tarn_column *absent = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(sort_groups(load, group_count, pool, err));
    TARN_TRY_DONE(join_pieces(load, stored->op, &ops, err));
    TARN_TRY_DONE(join_pieces(load, stored->absent, &absent, err));
    count_keys(load, group_count, ordering.repeats);
    status =
        tarn_fold(load->goal, &(tarn_window){&all, 1, ordering, ops, absent, fetch_column, load},
                  pool, &load->joined, err);
done:
    tarn_column_release(absent);
    tarn_column_release(ops);
    tarn_buffer_release(load->order);
    load->order = NULL;
    return status;
}

tarn_status tarn_load_divide(tarn_load *load, tarn_groups *groups, tarn_error *err)
{
    const tarn_schema *schema = &load->goal->stored->schema;
    tarn_pool *pool = load->rows >= PARALLEL_ROWS ? load->pool : NULL;
    tarn_buffer *ids = tarn_buffer_new(load->rows * sizeof(uint32_t));

    if (!ids)
        return tarn_fail_no_memory(err);
    grouping job = {load, groups, (uint32_t *)ids->data};
    tarn_status status = tarn_pool_run(pool, group_part, &job, load->part_count, err);
    if (status == TARN_OK)
        status = order_by_group(load, job.ids, tarn_groups_count(groups), err);
    tarn_buffer_release(ids);
    if (status != TARN_OK || load->rows == 0)
        return status;
    if (definition_of(load)->key_count > 0)
        return fold_groups(load, tarn_groups_count(groups), pool, err);
    TARN_TRY(tarn_column_new(schema, load->rows, &load->joined, err));
    return tarn_pool_run(pool, join_column, load, schema->child_count, err);
}

static tarn_status gather(const tarn_load *load, size_t start, size_t count, tarn_batch **out,
                          tarn_error *err)
{
    if (!load->order)
        return tarn_column_slice(load->joined, start, count, out, err);

    const uint32_t *rows = ordering_of(load, start, count).rows;
    if (rows[count - 1] - rows[0] == count - 1)
        return tarn_column_slice(load->joined, rows[0], count, out, err);
    return tarn_column_take(load->joined, rows, count, out, err);
}

tarn_status tarn_load_write(const tarn_load *load, size_t group, size_t batch_rows, tarn_sink *sink,
                            tarn_error *err)
{
    size_t end = load->group_ends[group];

    for (size_t start = group_start(load, group); start < end; start += batch_rows) {
        tarn_batch *batch = NULL;
        TARN_TRY(gather(load, start, TARN_MIN(batch_rows, end - start), &batch, err));
        tarn_status status = sink->write(sink, batch, err);
        tarn_column_release(batch);
        TARN_TRY(status);
    }
    return TARN_OK;
}

typedef struct {
    tarn_run run;
    const tarn_load *load;
    size_t next;
    size_t end;
} group_run;

static tarn_status next_chunk(tarn_run *run, size_t rows, tarn_chunk *out, tarn_error *err)
{
    group_run *self = (group_run *)run;
    size_t count = TARN_MIN(rows, self->end - self->next);

    *out = (tarn_chunk){0};
    self->next += count;
    return count ? gather(self->load, self->next - count, count, &out->batch, err) : TARN_OK;
}

static void close_run(tarn_run *run)
{
    free(run);
}

tarn_status tarn_load_open_run(const tarn_load *load, size_t group, tarn_run **out, tarn_error *err)
{
    group_run *self = malloc(sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    *self = (group_run){{.has = load->goal->wanted, .next = next_chunk, .close = close_run},
                        load,
                        group_start(load, group),
                        load->group_ends[group]};
    *out = &self->run;
    return TARN_OK;
}

void tarn_load_clear(tarn_load *load)
{
    for (size_t i = 0; i < load->part_count; i++) {
        tarn_column_release(load->parts[i].batch);
        tarn_column_release(load->parts[i].keys);
    }
    free(load->parts);
    tarn_column_release(load->joined);
    tarn_column_release(load->keys);
    tarn_buffer_release(load->order);
    free(load->group_ends);
    *load = (tarn_load){
        .goal = load->goal, .pool = load->pool, .rows_before = load->rows_before + load->rows};
}
