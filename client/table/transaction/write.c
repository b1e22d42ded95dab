#include "client/table/transaction/write.h"

#include "client/table/transaction/update.h"

tarn_write_request tarn_write_request_of(struct ArrowArrayStream *rows,
                                         const tarn_write_options *options)
{
    tarn_write_request request = {*rows, options ? *options : (tarn_write_options){0}};

    rows->release = NULL;
    return request;
}

void tarn_write_request_release(tarn_write_request *request)
{
    if (request->rows.release)
        request->rows.release(&request->rows);
}

static tarn_status write_blind(tarn_operation *operation, tarn_write_mode mode, tarn_stream *rows,
                               tarn_error *err)
{
    tarn_input_options options = {.mode = mode, .pool = operation->output.pool};
    tarn_input *input = NULL;

    TARN_TRY(tarn_table_load(operation->handle, &operation->scratch, &options.table, err));
    TARN_TRY(tarn_operation_target(operation, options.table, err));
    TARN_TRY(tarn_input_open(&options, rows, &input, err));
    tarn_status status =
        tarn_operation_store(operation, input, false, operation->client->memory_bytes, err);
    operation->edit.rows = input->rows;
    if (tarn_table_is_keyed(options.table))
        operation->edit.operation = mode == TARN_WRITE_DELETE_KEYS ? "delete" : "upsert";
    tarn_input_close(input);
    return status;
}

/* Any other filter would leave old rows to compete with the new ones by their sequence. */
static tarn_status check_whole_partitions(const tarn_update *update, tarn_error *err)
{
    const tarn_definition *definition = &update->plan.table->definition;
    tarn_arena *scratch = &update->operation->scratch;
    bool *partitions_by = TARN_ARENA_NEW(scratch, bool, definition->schema.child_count);
    const tarn_expr *restricted = NULL;

    if (!partitions_by)
        return tarn_fail_no_memory(err);
    for (size_t part = 0; part < definition->part_count; part++)
        partitions_by[definition->parts[part].column] = true;
    TARN_TRY(tarn_expr_restrict(scratch, update->filter, partitions_by, &restricted, err));
    if (restricted == update->filter && update->plan.file_count == 0)
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID,
                     "%s has a sequence column, so an overwrite must take whole partitions",
                     update->plan.table->message->name);
}

static tarn_status overwrite(tarn_operation *operation, const tarn_write_options *options,
                             tarn_stream *rows, tarn_error *err)
{
    tarn_update update;
    tarn_input *input = NULL;

    TARN_TRY(tarn_update_begin(operation, options->where, options->strict, &update, err));

    const tarn_table_state *table = update.plan.table;
    bool has_sequence = table->definition.sequence != TARN_NO_COLUMN;
    /* A new row may have the key of an old one that the filter does not pass. */
    bool replaces = update.filter && tarn_table_is_keyed(table) && !has_sequence;
    if (update.filter && has_sequence)
        TARN_TRY(check_whole_partitions(&update, err));
    TARN_TRY(tarn_input_open(
        &(tarn_input_options){table, TARN_WRITE_OVERWRITE, update.filter, operation->output.pool},
        rows, &input, err));
    tarn_status status = tarn_update_delete(&update, err);
    if (status == TARN_OK)
        status =
            tarn_operation_store(operation, input, replaces, operation->client->memory_bytes, err);
    operation->edit.rows = input->rows;
    operation->edit.operation = "overwrite";
    tarn_input_close(input);
    return status;
}

tarn_status tarn_write_perform(tarn_operation *operation, void *request, tarn_error *err)
{
    tarn_write_request *write = request;
    const tarn_write_options *options = &write->options;
    tarn_stream *rows = NULL;

    if (options->mode > TARN_WRITE_OVERWRITE)
        return tarn_fail(err, TARN_INVALID, "there is no write mode %d", (int)options->mode);
    if (options->mode != TARN_WRITE_OVERWRITE && (options->where || options->strict))
        return tarn_fail(err, TARN_INVALID, "only an overwrite takes a filter or can be strict");
    TARN_TRY(tarn_stream_import(&write->rows, operation->output.pool, &rows, err));
    tarn_status status = options->mode == TARN_WRITE_OVERWRITE
                             ? overwrite(operation, options, rows, err)
                             : write_blind(operation, options->mode, rows, err);
    tarn_stream_close(rows);
    return status;
}
