#include "client/table/scan/file_run.h"

#include "client/arrow/select.h"
#include "client/compute/evaluate.h"

#include <stdlib.h>

/* Few of the rows may pass a filter, so it is not worth applying to fewer. */
#define MIN_FILTERED_ROWS 1024
/* A wider gap between the rows that passed is skipped, not decoded. */
#define MAX_GAP_ROWS 256
/* Rows that pass fewer than one in this many get text of their own, to free the pages. */
#define SPARSE_RATIO 3

typedef struct {
    size_t slot;
    uint64_t position; /* among the rows that the reader sees */
    bool is_early;     /* it is in each chunk */
    bool is_kept;      /* and not only for the filter */
} column_state;

typedef struct {
    tarn_run run;
    const tarn_reading *reading;
    const tarn_stored *stored;
    tarn_file_run_options options;
    tarn_data_file file;
    tarn_arena arena;
    tarn_parquet_reader *reader;
    column_state *columns; /* for each stored column */
    uint64_t next_row;
    uint64_t row_count;
} file_run;

static tarn_status read_rows(file_run *self, size_t column, uint64_t first, size_t count,
                             tarn_column **out, tarn_error *err)
{
    const tarn_field *field = &self->stored->schema.children[column];
    column_state *state = &self->columns[column];

    if (self->file.columns[column] == TARN_PARQUET_NO_COLUMN)
        return tarn_data_file_fill(&self->file, column, count, field, out, err);
    tarn_parquet_reader_skip(self->reader, state->slot, first - state->position);
    state->position = first + count;
    return tarn_data_file_read(&self->file, self->reader, state->slot, count, field, out, err);
}

/* Takes `all`. */
static tarn_status pick_rows(tarn_column *all, const uint32_t *rows, size_t count, bool is_sparse,
                             tarn_column **out, tarn_error *err)
{
    tarn_column *picked = NULL;
    tarn_status status = tarn_column_take(all, rows, count, is_sparse ? &picked : out, err);

    if (picked)
        status = tarn_column_compact(picked, out, err);
    tarn_column_release(picked);
    tarn_column_release(all);
    return status;
}

/* Reads from the first of some close rows to the last, and keeps those. */
static tarn_status read_cluster(file_run *self, size_t column, uint64_t first_row,
                                const uint32_t *rows, size_t count, uint32_t *room,
                                tarn_column **out, tarn_error *err)
{
    size_t span = rows[count - 1] - rows[0] + 1;
    bool is_sparse = count * SPARSE_RATIO < TARN_MAX(span, MAX_GAP_ROWS);
    tarn_column *all = NULL;

    if (span == count && !is_sparse)
        return read_rows(self, column, first_row + rows[0], span, out, err);
    TARN_TRY(read_rows(self, column, first_row + rows[0], span, &all, err));
    for (size_t i = 0; i < count; i++)
        room[i] = rows[i] - rows[0];
    return pick_rows(all, room, count, is_sparse, out, err);
}

static tarn_status read_late(tarn_run *run, const tarn_chunk *chunk, size_t column, size_t start,
                             size_t count, tarn_column **out, tarn_error *err)
{
    file_run *self = (file_run *)run;

    if (!chunk->selection || tarn_data_file_implies(&self->file, column))
        return read_rows(self, column, chunk->first_row + start, count, out, err);

    const uint32_t *rows = (const uint32_t *)chunk->selection->data + start;
    size_t most_parts = (rows[count - 1] - rows[0]) / MAX_GAP_ROWS + 1;
    tarn_column **parts = calloc(1, most_parts * sizeof(tarn_column *) + count * sizeof *rows);
    size_t part_count = 0;
    tarn_status status = TARN_OK;

    if (!parts)
        return tarn_fail_no_memory(err);
    for (size_t first = 0, end = 1; first < count; first = end++, part_count++) {
        while (end < count && rows[end] - rows[end - 1] <= MAX_GAP_ROWS)
            end++;
        TARN_TRY_DONE(read_cluster(self, column, chunk->first_row, rows + first, end - first,
                                   (uint32_t *)(parts + most_parts), &parts[part_count], err));
    }
    status = tarn_column_concat(parts, part_count, out, err);
done:
    while (part_count > 0)
        tarn_column_release(parts[--part_count]);
    free(parts);
    return status;
}

static tarn_status read_early(file_run *self, tarn_chunk *chunk, size_t count, tarn_error *err)
{
    const tarn_schema *schema = &self->stored->schema;

    chunk->first_row = self->next_row;
    self->next_row += count;
    TARN_TRY(tarn_column_new(schema, count, &chunk->batch, err));
    for (size_t column = 0; column < schema->child_count; column++) {
        tarn_column **out = &chunk->batch->children[column];
        if (self->columns[column].is_early)
            TARN_TRY(read_rows(self, column, chunk->first_row, count, out, err));
    }
    return TARN_OK;
}

static tarn_status trim_to_keys(file_run *self, tarn_chunk *chunk, tarn_error *err)
{
    tarn_batch *whole = chunk->batch;
    tarn_row_range rows =
        tarn_key_range_rows(self->options.keys, whole->children[self->options.keys->column]);

    if (rows.end < whole->length)
        self->next_row = self->row_count;
    TARN_TRY(tarn_column_slice(whole, rows.start, rows.end - rows.start, &chunk->batch, err));
    tarn_column_release(whole);
    chunk->first_row += rows.start;
    return TARN_OK;
}

static tarn_status apply_filter(const file_run *self, tarn_chunk *chunk, tarn_error *err)
{
    tarn_batch *batch = chunk->batch;
    size_t length = batch->length;

    chunk->selection = tarn_buffer_new(length * sizeof(uint32_t));
    if (!chunk->selection)
        return tarn_fail_no_memory(err);
    uint32_t *rows = (uint32_t *)chunk->selection->data;
    TARN_TRY(tarn_evaluate_filter(self->options.pushdown->filter, batch->children, length, rows,
                                  &batch->length, err));
    for (size_t column = 0; column < batch->child_count; column++) {
        tarn_column *all = batch->children[column];
        if (!all || (self->columns[column].is_kept && batch->length == length))
            continue;
        batch->children[column] = NULL;
        if (self->columns[column].is_kept && batch->length > 0)
            TARN_TRY(pick_rows(all, rows, batch->length, batch->length * SPARSE_RATIO < length,
                               &batch->children[column], err));
        else
            tarn_column_release(all);
    }
    if (batch->length == length) {
        tarn_buffer_release(chunk->selection);
        chunk->selection = NULL;
    }
    return TARN_OK;
}

static tarn_status read_chunk(file_run *self, size_t rows, tarn_chunk *chunk, tarn_error *err)
{
    const tarn_key_range *keys = self->options.keys;

    TARN_TRY(tarn_interrupt_check(self->reading->interrupt, err));
    TARN_TRY(
        read_early(self, chunk, (size_t)TARN_MIN(rows, self->row_count - self->next_row), err));
    if (keys->lower.is_set || keys->upper.is_set)
        TARN_TRY(trim_to_keys(self, chunk, err));
    if (self->options.pushdown->filter && chunk->batch->length > 0)
        TARN_TRY(apply_filter(self, chunk, err));
    return TARN_OK;
}

static tarn_status next_chunk(tarn_run *run, size_t rows, tarn_chunk *out, tarn_error *err)
{
    file_run *self = (file_run *)run;
    tarn_status status = TARN_OK;

    *out = (tarn_chunk){0};
    while (status == TARN_OK && !out->batch && self->next_row < self->row_count) {
        status = read_chunk(self, rows, out, err);
        if (status != TARN_OK || out->batch->length == 0)
            tarn_chunk_release(out);
        rows = TARN_MAX(rows, TARN_MIN(2 * rows, MIN_FILTERED_ROWS));
    }
    return status;
}

static void close_run(tarn_run *run)
{
    file_run *self = (file_run *)run;

    tarn_parquet_reader_close(self->reader);
    tarn_data_file_close(&self->file);
    tarn_arena_free(&self->arena);
    free(self);
}

/* A key can be the largest column by far, so a file that is read alone may do without it. */
static bool reads_first(const file_run *self, size_t column)
{
    const tarn_stored *stored = self->stored;

    return tarn_stored_leads(stored, column) &&
           (self->options.is_merged || column >= stored->op ||
            column == stored->definition->sequence || tarn_fold_gives(self->options.goal, column));
}

static tarn_status choose_columns(file_run *self, tarn_parquet_read_options *read, tarn_error *err)
{
    const tarn_stored *stored = self->stored;
    const tarn_pushdown *pushdown = self->options.pushdown;
    size_t *file_columns = TARN_ARENA_NEW(&self->arena, size_t, stored->schema.child_count);
    bool *has = TARN_ARENA_NEW(&self->arena, bool, stored->schema.child_count);

    self->columns = TARN_ARENA_NEW(&self->arena, column_state, stored->schema.child_count);
    if (!file_columns || !has || !self->columns)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < stored->schema.child_count; column++) {
        bool leads = reads_first(self, column);
        bool filters = column < stored->op && pushdown->filter && pushdown->reads[column];
        column_state *state = &self->columns[column];
        bool is_in_file = self->file.columns[column] != TARN_PARQUET_NO_COLUMN;
        has[column] = is_in_file || tarn_data_file_implies(&self->file, column);
        state->is_kept = has[column] && (leads || self->options.goal->wanted[column]);
        state->is_early = filters || (leads && has[column]);
        if (is_in_file && (state->is_kept || filters)) {
            state->slot = read->column_count;
            file_columns[read->column_count++] = self->file.columns[column];
        }
    }
    self->run.has = has;
    read->columns = file_columns;
    return TARN_OK;
}

static tarn_status choose_rows(file_run *self, tarn_parquet_read_options *read, tarn_error *err)
{
    const tarn_pushdown *pushdown = self->options.pushdown;
    const tarn_key_range *keys = self->options.keys;
    tarn_data_file *file = &self->file;
    tarn_row_range *ranges = &self->options.rows;

    if (keys->lower.is_set || keys->upper.is_set)
        TARN_TRY(tarn_parquet_locate(file->object, file->footer, file->columns[keys->column],
                                     keys->lower.is_set ? &keys->lower.order : NULL,
                                     keys->upper.is_set ? &keys->upper.order : NULL, ranges, err));
    read->range_count = ranges->start < ranges->end;
    if (self->options.picked) {
        ranges = (tarn_row_range *)self->options.picked->data;
        read->range_count = self->options.picked->len / sizeof *ranges;
    } else if (pushdown->points && read->range_count > 0) {
        tarn_parquet_filter filter = {pushdown->filter, self->stored->op, file->prunable_columns,
                                      pushdown->points, *ranges};
        TARN_TRY(tarn_parquet_prune(&self->arena, file->object, file->footer, &filter, &ranges,
                                    &read->range_count, err));
    }
    for (size_t i = 0; i < read->range_count; i++)
        self->row_count += ranges[i].end - ranges[i].start;
    read->ranges = ranges;
    return TARN_OK;
}

tarn_status tarn_file_run_open(const tarn_reading *reading, tarn_data_file *file,
                               const tarn_file_run_options *options, tarn_run **out,
                               tarn_error *err)
{
    tarn_parquet_read_options read = {.prefetch_bytes = options->prefetch_bytes,
                                      .check_text = tarn_data_file_is_adopted(file)};
    file_run *self = malloc(sizeof *self);

    if (!self) {
        tarn_data_file_close(file);
        return tarn_fail_no_memory(err);
    }
    *self = (file_run){.run = {.next = next_chunk, .read = read_late, .close = close_run},
                       .reading = reading,
                       .stored = &reading->query->table->stored,
                       .options = *options,
                       .file = *file};
    *file = (tarn_data_file){0};

    tarn_status status = choose_columns(self, &read, err);
    if (status == TARN_OK)
        status = choose_rows(self, &read, err);
    if (status == TARN_OK && self->row_count > 0 && read.column_count > 0)
        status = tarn_parquet_reader_open(self->file.object, self->file.footer, &read,
                                          &self->reader, err);
    if (status == TARN_OK)
        *out = &self->run;
    else
        close_run(&self->run);
    return status;
}
