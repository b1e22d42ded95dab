/*
 * Batches gather into a row group, which becomes a job with one task for each leaf. Whichever task
 * completes the chunk that is next in the file passes it, and any that wait behind it, to the sink.
 * The caller blocks only to keep within the memory budget, and helps while it does.
 */
#include "client/parquet/writer.h"

#include "client/parquet/write/copy.h"
#include "client/parquet/write/file.h"

#include <pthread.h>
#include <stdlib.h>

/* As many as suit a bloom filter, whose size is a power of two. */
#define DEFAULT_GROUP_ROWS (3 * 65536)
#define DEFAULT_PAGE_BYTES (128 * TARN_KIB)
#define DEFAULT_MEMORY_BYTES (192 * TARN_MIB)
#define MAX_PAGE_BYTES (256 * TARN_MIB)
/* One fills while another is encoded, and the third share is for the encoded bytes. */
#define GROUPS_PER_BUDGET 3
/* What holding a column costs, however few its rows. */
#define COLUMN_OVERHEAD_BYTES 256
/* Less than this is encoded sooner than a thread wakes. */
#define THREADED_MIN_BYTES (128 * TARN_KIB)

typedef struct {
    tarn_encoded_chunk chunk;
    bool is_ready;
} chunk_slot;

typedef struct row_group {
    tarn_parquet_writer *writer;
    struct row_group *next;
    tarn_batch_rows *parts;
    size_t part_count;
    size_t part_capacity;
    size_t rows;
    size_t bytes;
    tarn_pool *pool;
    tarn_job job;
    size_t placed; /* chunks that have gone to the sink */
    chunk_slot slots[];
} row_group;

struct tarn_parquet_writer {
    tarn_arena arena;
    tarn_file_plan plan;
    tarn_parquet_write_options options;
    tarn_chunk_options chunk_options;
    tarn_pool *pool;
    tarn_error failure; /* the first, which every later call repeats */

    row_group *filling;
    row_group *oldest; /* the groups that were started and are not yet retired */
    row_group *newest;
    size_t started_count;
    size_t started_bytes;

    pthread_mutex_t lock; /* guards these two, and each group's `next`, `placed` and `is_ready` */
    row_group *placing;   /* the first group with chunks still to place */
    bool sink_is_taken;   /* its taker alone uses `file`, and keeps it if the sink fails */
    tarn_file_layout file;
};

static void group_free(row_group *group)
{
    if (!group)
        return;
    for (size_t i = 0; i < group->part_count; i++)
        tarn_column_release(group->parts[i].batch);
    for (size_t i = 0; i < group->writer->plan.leaf_count; i++)
        tarn_encoded_chunk_free(&group->slots[i].chunk);
    free(group->parts);
    free(group);
}

/* Called and returns with the lock held. */
static tarn_status place_ready_chunks(tarn_parquet_writer *writer, tarn_error *err)
{
    if (writer->sink_is_taken)
        return TARN_OK;
    writer->sink_is_taken = true;
    while (writer->placing && writer->placing->slots[writer->placing->placed].is_ready) {
        row_group *group = writer->placing;
        tarn_encoded_chunk *chunk = &group->slots[group->placed].chunk;

        pthread_mutex_unlock(&writer->lock);
        tarn_status status = tarn_file_layout_add(&writer->file, chunk, group->rows, err);
        tarn_encoded_chunk_free(chunk);
        pthread_mutex_lock(&writer->lock);
        if (status != TARN_OK)
            return status;
        if (++group->placed == writer->plan.leaf_count)
            writer->placing = group->next;
    }
    writer->sink_is_taken = false;
    return TARN_OK;
}

static tarn_status encode_leaf(void *context, size_t leaf, tarn_error *err)
{
    row_group *group = context;
    tarn_parquet_writer *writer = group->writer;
    tarn_shred_source source = {.next = group->parts, .end = group->parts + group->part_count};

    TARN_TRY(tarn_chunk_encode(&writer->plan.leaves[leaf], &writer->chunk_options, source,
                               group->rows, &group->slots[leaf].chunk, err));
    pthread_mutex_lock(&writer->lock);
    group->slots[leaf].is_ready = true;
    tarn_status status = place_ready_chunks(writer, err);
    pthread_mutex_unlock(&writer->lock);
    return status;
}

/*
 * Groups retire in order. A task keeps the sink only while the next chunk is ready, so every chunk
 * of this group has been placed by one of its own tasks or of an earlier group's.
 */
static tarn_status retire_oldest(tarn_parquet_writer *writer, tarn_error *err)
{
    row_group *group = writer->oldest;

    TARN_TRY(tarn_pool_finish(group->pool, &group->job, err));
    writer->oldest = group->next;
    if (!writer->oldest)
        writer->newest = NULL;
    writer->started_count--;
    writer->started_bytes -= group->bytes;
    group_free(group);
    return TARN_OK;
}

static size_t group_max_bytes(const tarn_parquet_writer *writer)
{
    return writer->options.memory_bytes / GROUPS_PER_BUDGET;
}

/* Whether the caller should wait for a group before it fills another. */
static bool is_backed_up(const tarn_parquet_writer *writer)
{
    size_t busy_groups = tarn_divide_up(tarn_pool_threads(writer->pool), writer->plan.leaf_count);

    return !writer->newest->pool || writer->started_count > busy_groups ||
           (writer->started_count > 1 && writer->started_bytes > group_max_bytes(writer));
}

static tarn_status start_group(tarn_parquet_writer *writer, tarn_error *err)
{
    row_group *group = writer->filling;

    writer->filling = NULL;
    pthread_mutex_lock(&writer->lock);
    if (writer->newest)
        writer->newest->next = group;
    if (!writer->placing)
        writer->placing = group;
    pthread_mutex_unlock(&writer->lock);
    writer->newest = group;
    if (!writer->oldest)
        writer->oldest = group;
    writer->started_count++;
    writer->started_bytes += group->bytes;

    if (group->bytes >= THREADED_MIN_BYTES && tarn_pool_threads(writer->pool) > 1)
        group->pool = writer->pool;
    tarn_pool_start(group->pool, &group->job, encode_leaf, group, writer->plan.leaf_count);
    while (writer->oldest && is_backed_up(writer))
        TARN_TRY(retire_oldest(writer, err));
    return TARN_OK;
}

static tarn_status add_part(tarn_parquet_writer *writer, tarn_batch_rows part, size_t bytes,
                            tarn_error *err)
{
    if (!writer->filling) {
        writer->filling =
            calloc(1, sizeof(row_group) + writer->plan.leaf_count * sizeof(chunk_slot));
        if (!writer->filling)
            return tarn_fail_no_memory(err);
        writer->filling->writer = writer;
    }
    row_group *group = writer->filling;
    TARN_TRY(tarn_array_reserve(&group->parts, group->part_count, &group->part_capacity,
                                sizeof *group->parts, err));
    tarn_column_retain(part.batch);
    group->parts[group->part_count++] = part;
    group->rows += part.count;
    group->bytes += bytes + writer->plan.leaf_count * COLUMN_OVERHEAD_BYTES;
    return TARN_OK;
}

static bool holds_null_fixed_list(const tarn_column *column)
{
    for (size_t i = 0; i < column->child_count; i++)
        if (holds_null_fixed_list(column->children[i]))
            return true;
    return column->type->kind == TARN_TYPE_FIXED_LIST && tarn_column_null_count(column) > 0;
}

static tarn_status add_batch(tarn_parquet_writer *writer, const tarn_batch *batch, tarn_error *err)
{
    size_t max_rows = writer->options.row_group_rows;
    size_t max_bytes = group_max_bytes(writer);
    size_t row_bytes = tarn_column_size(batch) / batch->length + 1;

    for (size_t i = 0; i < batch->child_count; i++)
        writer->file.has_null_fixed_list[i] |= holds_null_fixed_list(batch->children[i]);
    for (size_t start = 0; start < batch->length;) {
        const row_group *group = writer->filling;
        size_t rows_left = max_rows - (group ? group->rows : 0);
        size_t rows_that_fit = (max_bytes - (group ? group->bytes : 0)) / row_bytes + 1;
        size_t count = TARN_MIN(batch->length - start, TARN_MIN(rows_left, rows_that_fit));

        TARN_TRY(add_part(writer, (tarn_batch_rows){(tarn_batch *)batch, start, count},
                          count * row_bytes, err));
        start += count;
        if (writer->filling->rows == max_rows || writer->filling->bytes >= max_bytes)
            TARN_TRY(start_group(writer, err));
    }
    return TARN_OK;
}

static tarn_status flush(tarn_parquet_writer *writer, tarn_error *err)
{
    if (writer->filling)
        TARN_TRY(start_group(writer, err));
    while (writer->oldest)
        TARN_TRY(retire_oldest(writer, err));
    return TARN_OK;
}

static tarn_status copy_group(tarn_parquet_writer *writer, tarn_object *object,
                              tarn_parquet_footer *footer, size_t group, tarn_error *err)
{
    uint64_t rows = tarn_parquet_footer_group_start(footer, group + 1) -
                    tarn_parquet_footer_group_start(footer, group);
    tarn_extent extent = tarn_chunks_extent(footer, group);

    tarn_object_prefetch(object, &extent, 1);
    tarn_status status = flush(writer, err);
    for (size_t leaf = 0; status == TARN_OK && leaf < writer->plan.leaf_count; leaf++) {
        tarn_encoded_chunk chunk = {0};
        status = tarn_chunk_copy(object, footer, group, leaf, &chunk, err);
        if (status == TARN_OK)
            status = tarn_file_layout_add(&writer->file, &chunk, rows, err);
        tarn_encoded_chunk_free(&chunk);
    }
    tarn_object_forget(object, extent);
    return status;
}

static tarn_status finish(tarn_parquet_writer *writer, tarn_parquet_summary *out, tarn_error *err)
{
    TARN_TRY(flush(writer, err));
    return tarn_file_layout_finish(&writer->file, &writer->arena, &writer->options, out, err);
}

static tarn_status configure(tarn_parquet_writer *writer, const tarn_schema *schema,
                             tarn_error *err)
{
    tarn_parquet_write_options *options = &writer->options;
    size_t page_bytes = options->page_bytes ? options->page_bytes : DEFAULT_PAGE_BYTES;

    if (options->row_group_rows == 0)
        options->row_group_rows = DEFAULT_GROUP_ROWS;
    if (options->memory_bytes == 0)
        options->memory_bytes = DEFAULT_MEMORY_BYTES;
    writer->chunk_options.page_bytes = TARN_MIN(page_bytes, MAX_PAGE_BYTES);
    TARN_TRY(tarn_compression_parse(options->compression, options->compression_level,
                                    &writer->chunk_options.compression, err));
    TARN_TRY(tarn_file_plan_make(&writer->arena, schema, &writer->plan, err));
    writer->file.has_null_fixed_list = TARN_ARENA_NEW(&writer->arena, bool, schema->child_count);
    if (!writer->file.has_null_fixed_list)
        return tarn_fail_no_memory(err);

    for (size_t i = 0; i < writer->plan.leaf_count; i++)
        writer->plan.leaves[i].avoids_deltas = options->plain_pages;
    for (size_t i = 0; i < options->sorted_by_count; i++) {
        const tarn_field *field = &schema->children[options->sorted_by[i]];
        if (tarn_type_is_nested(&field->type))
            return tarn_fail(err, TARN_INVALID, "column \"%s\" is nested, so it has no order",
                             field->name);
        /* The format has no hash for a bool. */
        writer->plan.leaves[writer->plan.first_leaves[options->sorted_by[i]]].has_bloom =
            field->type.kind != TARN_TYPE_BOOL;
    }
    return TARN_OK;
}

tarn_status tarn_parquet_writer_open(const tarn_schema *schema,
                                     const tarn_parquet_write_options *options,
                                     tarn_parquet_sink sink, tarn_pool *pool,
                                     tarn_parquet_writer **out, tarn_error *err)
{
    tarn_parquet_writer *writer = calloc(1, sizeof *writer);

    if (!writer)
        return tarn_fail_no_memory(err);
    pthread_mutex_init(&writer->lock, NULL);
    if (options)
        writer->options = *options;
    writer->pool = pool;
    writer->file.plan = &writer->plan;
    writer->file.sink = sink;

    tarn_status status = configure(writer, schema, err);
    if (status == TARN_OK)
        *out = writer;
    else
        tarn_parquet_writer_close(writer);
    return status;
}

tarn_status tarn_parquet_writer_write(tarn_parquet_writer *writer, const tarn_batch *batch,
                                      tarn_error *err)
{
    if (writer->failure.status == TARN_OK && batch->length > 0)
        writer->failure.status = add_batch(writer, batch, &writer->failure);
    return writer->failure.status == TARN_OK ? TARN_OK : tarn_error_copy(err, &writer->failure);
}

tarn_status tarn_parquet_writer_copy(tarn_parquet_writer *writer, tarn_object *object,
                                     tarn_parquet_footer *footer, size_t group, bool *copied,
                                     tarn_error *err)
{
    *copied =
        writer->options.sorted_by_count == 0 && tarn_chunks_can_copy(&writer->plan, footer, group);
    if (writer->failure.status == TARN_OK && *copied)
        writer->failure.status = copy_group(writer, object, footer, group, &writer->failure);
    return writer->failure.status == TARN_OK ? TARN_OK : tarn_error_copy(err, &writer->failure);
}

uint64_t tarn_parquet_writer_size(const tarn_parquet_writer *writer)
{
    return writer->file.size;
}

tarn_status tarn_parquet_writer_finish(tarn_parquet_writer *writer, tarn_parquet_summary *out,
                                       tarn_error *err)
{
    if (writer->failure.status == TARN_OK)
        writer->failure.status = finish(writer, out, &writer->failure);
    return writer->failure.status == TARN_OK ? TARN_OK : tarn_error_copy(err, &writer->failure);
}

void tarn_parquet_writer_close(tarn_parquet_writer *writer)
{
    if (!writer)
        return;
    /* A task can place the chunks of a later group, so all stop before any is freed. */
    for (row_group *group = writer->oldest; group; group = group->next)
        tarn_pool_abandon(group->pool, &group->job);
    for (row_group *group = writer->oldest, *next; group; group = next) {
        next = group->next;
        group_free(group);
    }
    group_free(writer->filling);
    tarn_file_layout_free(&writer->file);
    tarn_arena_free(&writer->arena);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
