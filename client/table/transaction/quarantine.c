#include "client/table/transaction/quarantine.h"

#include "client/table/write/mapping.h"

static tarn_status open_or_create(tarn_client *client, const char *name, tarn_table **out,
                                  tarn_error *err)
{
    struct ArrowSchema schema;
    tarn_status status = tarn_table_open(client, name, out, err);

    if (status != TARN_NOT_FOUND)
        return status;
    TARN_TRY(tarn_arrow_schema_parse(TARN_QUARANTINE_SCHEMA, &schema, err));
    status = tarn_table_create(client, name, &schema, NULL, out, err);
    schema.release(&schema);
    return status == TARN_EXISTS ? tarn_table_open(client, name, out, err) : status;
}

static tarn_status check_suits(const tarn_table_state *table, tarn_arena *arena, tarn_error *err)
{
    tarn_schema schema;
    tarn_mapping mapping;

    TARN_TRY(tarn_schema_parse(arena, TARN_QUARANTINE_SCHEMA, &schema, err));
    /* With a key, one bad row could take the place of another. */
    tarn_status status =
        tarn_table_is_keyed(table)
            ? TARN_INVALID
            : tarn_mapping_make(arena, table, TARN_WRITE_ROWS, &schema, &mapping, err);
    if (status != TARN_INVALID)
        return status;
    return tarn_fail(err, TARN_INVALID,
                     "%s cannot be a quarantine table, which has no key and the columns %s; name "
                     "one that does not exist yet",
                     table->message->name, TARN_QUARANTINE_SCHEMA);
}

tarn_status tarn_quarantine_open(tarn_client *client, const char *name, tarn_table **out,
                                 tarn_error *err)
{
    tarn_table *table = NULL;
    tarn_arena arena = {0};

    TARN_TRY(open_or_create(client, name, &table, err));
    tarn_table_memo *memo = tarn_table_recall(table);
    tarn_status status = check_suits(memo->state, &arena, err);
    tarn_table_memo_release(memo);
    tarn_arena_free(&arena);
    if (status == TARN_OK)
        *out = table;
    else
        tarn_table_close(table);
    return status;
}

tarn_status tarn_quarantine_begin(const tarn_operation *operation, const char *name,
                                  tarn_quarantine *out, tarn_error *err)
{
    TARN_TRY(tarn_quarantine_open(operation->client, name, &out->table, err));
    if (out->table->id == operation->handle->id)
        return tarn_fail(err, TARN_INVALID, "%s cannot be its own quarantine table",
                         out->table->name);
    return tarn_rejects_new(operation->output.table->message->name, operation->commit_id,
                            &out->rejects, err);
}

static tarn_status write_rejects(tarn_operation *operation, void *rejects, tarn_error *err)
{
    tarn_input_options options = {.interrupt = &operation->client->interrupt};
    tarn_input *input = NULL;

    TARN_TRY(tarn_table_load(operation->handle, &operation->scratch, &options.table, err));
    TARN_TRY(tarn_operation_target(operation, options.table, err));
    TARN_TRY(tarn_input_open(&options, tarn_rejects_stream(rejects), &input, err));
    tarn_status status = tarn_operation_store(operation, input, false, err);
    tarn_input_close(input);
    return status;
}

tarn_status tarn_quarantine_finish(tarn_quarantine *quarantine, tarn_operation *operation,
                                   tarn_error *err)
{
    tarn_operation writing = {
        .handle = quarantine->table, .commit_id = operation->commit_id, .kept = operation->kept};

    if (!tarn_rejects_first_reason(quarantine->rejects))
        return TARN_OK;
    tarn_status status = tarn_operation_run(&writing, write_rejects, quarantine->rejects, err);
    if (status != TARN_OK) {
        tarn_error_prefix(err, "writing the bad rows to %s", quarantine->table->name);
        return status;
    }
    operation->aside = writing.edit;
    operation->aside.operation = "quarantine";
    operation->edit.counts.quarantined = writing.edit.counts.written;
    return TARN_OK;
}

void tarn_quarantine_close(tarn_quarantine *quarantine)
{
    tarn_rejects_free(quarantine->rejects);
    tarn_table_close(quarantine->table);
}
