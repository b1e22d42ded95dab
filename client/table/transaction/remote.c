/* Acting on a transaction that another process began, by its id. */
#include "client/table/report.h"
#include "client/table/transaction/protocol.h"
#include "client/table/transaction/write.h"
#include "common/wire/message.h"

static tarn_status prepare_rows(const tarn_operation *operation, const tarn_edit *edit,
                                Tarn__V1__PreparedRows **out, tarn_error *err)
{
    tarn_file_list files = edit->added;
    Tarn__V1__PreparedRows *rows =
        tarn_wire_new(operation->kept, &tarn__v1__prepared_rows__descriptor);

    if (!rows ||
        !(rows->partitions = TARN_ARENA_NEW(operation->kept, ProtobufCBinaryData, files.count)))
        return tarn_fail_no_memory(err);
    rows->table_id = edit->table_id;
    rows->rows = edit->counts.written;
    rows->checked_version = edit->checked_version;
    rows->overwrites = edit->overwritten != NULL;
    rows->where = tarn_request_text(edit->overwritten);
    rows->draft = tarn_wire_binary(edit->draft);
    for (size_t i = 0; i < files.count; i++) {
        if (i == 0 || !tarn_bytes_equal(tarn_wire_bytes(files.items[i]->partition),
                                        tarn_wire_bytes(files.items[i - 1]->partition)))
            rows->partitions[rows->n_partitions++] = files.items[i]->partition;
    }
    *out = rows;
    return tarn_protocol_prepare_files(operation->client, operation->kept, operation->commit_id,
                                       rows->table_id, files, &rows->part_ids, &rows->n_part_ids,
                                       err);
}

static tarn_status prepare_part(const tarn_operation *operation, tarn_blob *out, tarn_error *err)
{
    Tarn__V1__Receipt receipt = TARN__V1__RECEIPT__INIT;

    receipt.commit_id = tarn_request_text(operation->commit_id);
    TARN_TRY(prepare_rows(operation, &operation->edit, &receipt.stored, err));
    if (operation->aside.table_id != 0)
        TARN_TRY(prepare_rows(operation, &operation->aside, &receipt.quarantined, err));
    return tarn_blob_pack(&receipt.base, out, err);
}

tarn_status tarn_part_write(tarn_table *table, const char *transaction_id,
                            struct ArrowArrayStream *rows, const tarn_write_options *options,
                            tarn_blob *receipt, tarn_error *err)
{
    tarn_write_request request = tarn_write_request_of(rows, options);
    char id[TARN_ID_BYTES];
    tarn_arena arena = {0};
    tarn_operation operation = {.handle = table, .commit_id = id, .kept = &arena};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(tarn_protocol_parse_id(transaction_id, id, err));
    TARN_TRY_DONE(tarn_operation_run(&operation, tarn_write_perform, &request, err));
    status = prepare_part(&operation, receipt, err);
    /* With no receipt, no manifest can name the part. */
    if (status != TARN_OK) {
        tarn_file_list_delete(operation.edit.added, operation.edit.store);
        tarn_file_list_delete(operation.aside.added, operation.aside.store);
    }
done:
    tarn_write_request_release(&request);
    tarn_arena_free(&arena);
    return status;
}

typedef struct {
    tarn_client *client;
    tarn_commit_state state;
} second_phase;

static tarn_status fill_versions(void *context, tarn_arena *scratch, tarn_appender *rows,
                                 tarn_error *err)
{
    second_phase *phase = context;

    TARN_TRY(tarn_protocol_commit_prepared(phase->client, scratch, &phase->state, err));
    for (size_t i = 0; i < phase->state.committed->n_results; i++) {
        tarn_report_row row = {.rows = rows};
        tarn_report_text(&row, phase->state.committed->results[i]->table_name);
        tarn_report_integer(&row, phase->state.committed->results[i]->version);
        tarn_report_end(&row);
    }
    return TARN_OK;
}

tarn_status tarn_commit(tarn_client *client, const char *id, struct ArrowArrayStream *out,
                        tarn_error *err)
{
    second_phase phase = {.client = client};

    TARN_TRY(tarn_protocol_parse_id(id, phase.state.id, err));
    return tarn_report("table string, version int64", fill_versions, &phase, out, err);
}

tarn_status tarn_abort(tarn_client *client, const char *id, tarn_error *err)
{
    tarn_commit_state state = {0};
    tarn_arena arena = {0};

    TARN_TRY(tarn_protocol_parse_id(id, state.id, err));
    tarn_status status = tarn_protocol_abort(client, &arena, false, &state, err);
    tarn_arena_free(&arena);
    return status;
}
