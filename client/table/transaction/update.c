#include "client/table/transaction/update.h"

#include "client/arrow/select.h"
#include "client/compute/evaluate.h"
#include "client/table/scan/piece_reader.h"
#include "client/table/scan/scan.h"
#include "common/wire/message.h"

#include <stdlib.h>

static tarn_status remove_whole_partitions(tarn_update *update, tarn_error *err)
{
    tarn_edit *edit = &update->operation->edit;
    tarn_plan *plan = &update->plan;
    tarn_match match = TARN_MATCH_ALL;
    tarn_bytes judged = {0};
    size_t kept = 0;

    edit->removed = TARN_ARENA_NEW(update->operation->kept, int64_t, plan->file_count);
    if (!edit->removed)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < plan->file_count; i++) {
        tarn_planned_file *file = plan->files[i];
        tarn_bytes partition = tarn_wire_bytes(file->partition);
        if (update->filter && (i == 0 || !tarn_bytes_equal(partition, judged)))
            TARN_TRY(tarn_prune_partition(update->filter, &plan->table->definition, partition,
                                          &match, err));
        judged = partition;
        if (match == TARN_MATCH_ALL)
            edit->removed[edit->removed_count++] = file->membership_id;
        else if (match == TARN_MATCH_SOME)
            plan->files[kept++] = file;
    }
    plan->file_count = kept;
    return TARN_OK;
}

tarn_status tarn_update_begin(tarn_operation *operation, const char *where, bool is_strict,
                              tarn_update *out, tarn_error *err)
{
    tarn_edit *edit = &operation->edit;

    *out = (tarn_update){.operation = operation, .where = where};
    TARN_TRY(tarn_change_view(operation->earlier, operation->client, &operation->scratch, where,
                              &out->plan, err));

    const tarn_table_state *table = out->plan.table;
    edit->is_update = true;
    edit->is_strict = is_strict;
    edit->read_version = table->message->version;
    /* The scope may borrow from the filter. */
    if (where)
        TARN_TRY(tarn_expr_compile_filter(operation->kept, &table->definition.schema, where,
                                          &out->filter, err));
    TARN_TRY(tarn_prune_scope(operation->kept, out->filter, &table->definition, &edit->scope, err));
    TARN_TRY(remove_whole_partitions(out, err));
    return tarn_operation_target(operation, table, err);
}

/* A delete carries its row's own sequence. */
static tarn_status delete_keys(const tarn_update *update, tarn_error *err)
{
    const tarn_operation *operation = update->operation;
    const tarn_table_state *table = update->plan.table;
    const char *names[TARN_KEY_MAX_COLUMNS + 1];
    tarn_strings columns = {names, 0};
    size_t half = operation->client->memory_bytes / 2;
    tarn_scan *scan = NULL;
    tarn_stream *keys = NULL;
    tarn_input *input = NULL;
    tarn_status status = TARN_OK;

    for (size_t column = 0; column < table->stored.op; column++) {
        if (tarn_stored_leads(&table->stored, column))
            names[columns.count++] = table->definition.schema.children[column].name;
    }
    TARN_TRY(tarn_scan_new(operation->client, &scan, err));
    scan->plan = update->plan;
    TARN_TRY_DONE(tarn_scan_bind(
        scan, &(tarn_scan_options){.columns = &columns, .where = update->where}, err));
    TARN_TRY_DONE(tarn_scan_stream(scan, half, &keys, err));
    TARN_TRY_DONE(tarn_input_open(
        &(tarn_input_options){.table = table, .mode = TARN_WRITE_DELETE_KEYS}, keys, &input, err));
    status = tarn_operation_store(operation, input, false, half, err);
done:
    tarn_input_close(input);
    tarn_stream_close(keys);
    tarn_scan_close(scan);
    return status;
}

typedef struct {
    const tarn_update *update;
    tarn_reading matches; /* of no columns, and only the rows that pass */
    tarn_reading everything;
    bool *is_touched; /* for each file */
} rewriting;

typedef struct {
    tarn_sink sink;
    const tarn_expr *filter;
    tarn_sink *next;
    uint64_t rows;
} row_sink;

static tarn_status count_rows(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    (void)err;
    ((row_sink *)sink)->rows += batch->length;
    return TARN_OK;
}

/* Rows for which the filter is NULL stay too, so it cannot just be negated. */
static tarn_status keep_other_rows(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    const row_sink *self = (row_sink *)sink;
    uint32_t *passing = malloc(2 * batch->length * sizeof *passing);
    size_t passing_count = 0;
    size_t count = 0;
    tarn_batch *kept = NULL;
    tarn_status status = TARN_OK;

    if (!passing)
        return tarn_fail_no_memory(err);
    uint32_t *others = passing + batch->length;
    TARN_TRY_DONE(tarn_evaluate_filter(self->filter, batch->children, batch->length, passing,
                                       &passing_count, err));
    for (uint32_t row = 0; row < batch->length; row++) {
        if (row - count >= passing_count || passing[row - count] != row)
            others[count++] = row;
    }
    if (count > 0) {
        TARN_TRY_DONE(tarn_column_take(batch, others, count, &kept, err));
        status = self->next->write(self->next, kept, err);
    }
done:
    tarn_column_release(kept);
    free(passing);
    return status;
}

static tarn_status rewrite_file(void *context, size_t index, tarn_error *err)
{
    const rewriting *job = context;
    tarn_planned_file **file = &job->update->plan.files[index];
    tarn_piece piece = {file, 1, false, 0, 1, (uint64_t)(*file)->size};
    row_sink matches = {.sink.write = count_rows};
    row_sink others = {.sink.write = keep_other_rows, .filter = job->update->filter};

    TARN_TRY(tarn_piece_read(&job->matches, &piece, &matches.sink, err));
    job->is_touched[index] = matches.rows > 0;
    if (matches.rows == 0 || matches.rows == (uint64_t)(*file)->rows)
        return TARN_OK;
    TARN_TRY(tarn_output_open(&job->update->operation->output,
                              (tarn_group){tarn_wire_bytes((*file)->partition), (*file)->bucket},
                              job->everything.lane_bytes, &others.next, err));
    return tarn_sink_end(others.next, tarn_piece_read(&job->everything, &piece, &others.sink, err),
                         err);
}

static tarn_status rewrite_files(const tarn_update *update, tarn_error *err)
{
    tarn_operation *operation = update->operation;
    const tarn_plan *plan = &update->plan;
    tarn_scan_options only_matches = {.columns = &(tarn_strings){0}, .where = update->where};
    rewriting job = {.update = update,
                     .is_touched = TARN_ARENA_NEW(&operation->scratch, bool, plan->file_count)};

    if (!job.is_touched)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_operation_reading(operation, plan, &only_matches, plan->file_count, &job.matches,
                                    err));
    TARN_TRY(tarn_operation_reading(operation, plan, &(tarn_scan_options){0}, plan->file_count,
                                    &job.everything, err));
    TARN_TRY(tarn_pool_run_lanes(operation->output.pool, job.everything.lanes, rewrite_file, &job,
                                 plan->file_count, err));
    for (size_t i = 0; i < plan->file_count; i++) {
        if (job.is_touched[i])
            operation->edit.removed[operation->edit.removed_count++] =
                plan->files[i]->membership_id;
    }
    return TARN_OK;
}

tarn_status tarn_update_delete(const tarn_update *update, tarn_error *err)
{
    if (update->plan.file_count == 0)
        return TARN_OK;
    return tarn_table_is_keyed(update->plan.table) ? delete_keys(update, err)
                                                   : rewrite_files(update, err);
}
