#include "client/table/transaction/transaction.h"

#include "client/table/transaction/protocol.h"
#include "client/table/transaction/write.h"
#include "client/table/transaction/writer.h"
#include "common/wire/message.h"

#include <stdlib.h>
#include <unistd.h>

struct tarn_transaction {
    tarn_client *client;
    pid_t owner; /* a forked child that closes its copy must not abort it */
    tarn_arena arena;
    tarn_commit_state state;
    const char *message;
    tarn_writer *writer;
    Tarn__V1__Checkpoint *checkpoint;
    tarn_change *changes;
    size_t change_count;
    size_t change_capacity;
    Tarn__V1__Manifest *manifest; /* once there is one, nothing more can be added */
    bool is_prepared;
    bool was_tried;
};

static tarn_status apply_options(tarn_transaction *transaction,
                                 const tarn_transaction_options *options, tarn_error *err)
{
    if (options->message &&
        !(transaction->message = tarn_arena_string(&transaction->arena, options->message)))
        return tarn_fail_no_memory(err);
    if (!options->writer)
        return TARN_OK;
    transaction->writer = tarn_writer_retain(options->writer);
    return tarn_writer_propose(&transaction->arena, options, &transaction->checkpoint, err);
}

tarn_status tarn_transaction_begin(tarn_client *client, const tarn_transaction_options *options,
                                   tarn_transaction **out, tarn_error *err)
{
    tarn_transaction *transaction = calloc(1, sizeof *transaction);

    if (!transaction)
        return tarn_fail_no_memory(err);
    transaction->client = tarn_client_retain(client);
    transaction->owner = getpid();
    tarn_status status = tarn_request_id(transaction->state.id, err);
    if (status == TARN_OK && options)
        status = apply_options(transaction, options, err);
    if (status == TARN_OK)
        *out = transaction;
    else
        tarn_transaction_close(transaction);
    return status;
}

const char *tarn_transaction_id(const tarn_transaction *transaction)
{
    return transaction->state.id;
}

static tarn_status check_undecided(const tarn_transaction *transaction, tarn_error *err)
{
    if (!transaction->state.is_aborted && !transaction->state.committed)
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "transaction %s has been %s", transaction->state.id,
                     transaction->state.is_aborted ? "aborted" : "committed");
}

/* The change at the end of the list is not counted until something is added to it. */
static tarn_status find_change(tarn_transaction *transaction, int64_t table_id, tarn_change **out,
                               tarn_error *err)
{
    size_t index = 0;

    TARN_TRY(check_undecided(transaction, err));
    if (transaction->manifest)
        return tarn_fail(err, TARN_INVALID,
                         "transaction %s has been sent to the daemon, so nothing can be added",
                         transaction->state.id);
    TARN_TRY(tarn_array_reserve(&transaction->changes, transaction->change_count,
                                &transaction->change_capacity, sizeof(tarn_change), err));
    transaction->changes[transaction->change_count] = (tarn_change){.table_id = table_id};
    while (transaction->changes[index].table_id != table_id)
        index++;
    *out = &transaction->changes[index];
    if ((*out)->compaction_count > 0)
        return tarn_fail(err, TARN_INVALID,
                         "a transaction that compacts a table can do nothing else to it");
    return TARN_OK;
}

static bool is_new(const tarn_transaction *transaction, const tarn_change *change)
{
    return change == transaction->changes + transaction->change_count;
}

tarn_status tarn_transaction_perform(tarn_transaction *transaction, const tarn_table *table,
                                     tarn_operation_body body, void *context, tarn_error *err)
{
    tarn_change *change = NULL;

    TARN_TRY(find_change(transaction, table->id, &change, err));
    if (body == tarn_compact_perform && !is_new(transaction, change))
        return tarn_fail(err, TARN_INVALID, "a transaction that wrote to %s cannot compact it",
                         table->name);

    tarn_operation operation = {.handle = table,
                                .commit_id = transaction->state.id,
                                .kept = &transaction->arena,
                                .earlier = change};
    TARN_TRY(tarn_operation_run(&operation, body, context, err));
    tarn_change_apply(change, &operation.edit);
    transaction->change_count += is_new(transaction, change);
    return TARN_OK;
}

tarn_status tarn_transaction_write(tarn_transaction *transaction, tarn_table *table,
                                   struct ArrowArrayStream *rows, const tarn_write_options *options,
                                   tarn_error *err)
{
    tarn_write_request request = tarn_write_request_of(rows, options);
    tarn_status status =
        tarn_transaction_perform(transaction, table, tarn_write_perform, &request, err);

    tarn_write_request_release(&request);
    if (status == TARN_OK && request.options.message && !transaction->message)
        status = apply_options(
            transaction, &(tarn_transaction_options){.message = request.options.message}, err);
    return status;
}

tarn_status tarn_transaction_compact(tarn_transaction *transaction, tarn_table *table,
                                     tarn_error *err)
{
    return tarn_transaction_perform(transaction, table, tarn_compact_perform, NULL, err);
}

tarn_status tarn_transaction_add_part(tarn_transaction *transaction, const tarn_blob *receipt,
                                      tarn_error *err)
{
    Tarn__V1__Receipt *part = NULL;
    tarn_change *change = NULL;

    TARN_TRY(tarn_wire_unpack(&transaction->arena, &tarn__v1__receipt__descriptor,
                              (tarn_bytes){receipt->data, receipt->len}, &part, err));
    if (strcmp(part->commit_id, transaction->state.id) != 0)
        return tarn_fail(err, TARN_INVALID, "this is a part of transaction '%s', not of %s",
                         part->commit_id, transaction->state.id);
    TARN_TRY(find_change(transaction, part->table_id, &change, err));
    tarn_change_add_part(change, part);
    transaction->change_count += is_new(transaction, change);
    return TARN_OK;
}

static tarn_status encode_manifest(tarn_transaction *transaction, tarn_error *err)
{
    tarn_arena *arena = &transaction->arena;
    Tarn__V1__Manifest *manifest = tarn_wire_new(arena, &tarn__v1__manifest__descriptor);
    size_t count = transaction->change_count;

    if (!manifest ||
        !(manifest->changes = tarn_wire_new_list(arena, &tarn__v1__change__descriptor, count)))
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        TARN_TRY(tarn_change_encode(&transaction->changes[i], arena, count == 1,
                                    manifest->changes[i], err));
    manifest->n_changes = count;
    manifest->message = tarn_request_text(transaction->message);
    manifest->checkpoint = transaction->checkpoint;
    transaction->manifest = manifest;
    return TARN_OK;
}

static tarn_status seal(tarn_transaction *transaction, tarn_error *err)
{
    TARN_TRY(check_undecided(transaction, err));
    if (!transaction->manifest)
        TARN_TRY(encode_manifest(transaction, err));
    return tarn_protocol_slim(transaction->client, &transaction->arena, transaction->state.id,
                              transaction->manifest, err);
}

tarn_status tarn_transaction_prepare(tarn_transaction *transaction, tarn_error *err)
{
    Tarn__V1__PrepareRequest request = TARN__V1__PREPARE_REQUEST__INIT;
    Tarn__V1__PrepareResponse *response = NULL;

    TARN_TRY(seal(transaction, err));
    request.commit_id = transaction->state.id;
    request.manifest = transaction->manifest;
    TARN_TRY(
        tarn_client_call(transaction->client, &transaction->arena, &request.base, &response, err));
    transaction->is_prepared = true;
    return TARN_OK;
}

static void act_on_outcome(tarn_transaction *transaction)
{
    const Tarn__V1__CommitResponse *committed = transaction->state.committed;

    for (size_t i = 0; transaction->state.is_aborted && i < transaction->change_count; i++)
        tarn_change_delete_files(&transaction->changes[i]);
    if (committed && !committed->replayed && transaction->writer)
        tarn_writer_advance(transaction->writer, transaction->checkpoint);
}

tarn_status tarn_transaction_commit(tarn_transaction *transaction, tarn_error *err)
{
    if (transaction->state.committed)
        return TARN_OK;
    TARN_TRY(seal(transaction, err));
    transaction->was_tried = true;
    tarn_status status = tarn_protocol_commit(
        transaction->client, &transaction->arena,
        transaction->is_prepared ? NULL : transaction->manifest, &transaction->state, err);
    act_on_outcome(transaction);
    return status;
}

static tarn_status abort_transaction(tarn_transaction *transaction, bool brief, tarn_error *err)
{
    if (transaction->state.is_aborted)
        return TARN_OK;
    tarn_status status = tarn_protocol_abort(transaction->client, &transaction->arena, brief,
                                             &transaction->state, err);
    /* Nobody else can commit files that the daemon has never heard of. */
    if (!transaction->manifest && !transaction->state.committed) {
        transaction->state.is_aborted = true;
        status = TARN_OK;
    }
    act_on_outcome(transaction);
    return status;
}

tarn_status tarn_transaction_abort(tarn_transaction *transaction, tarn_error *err)
{
    return abort_transaction(transaction, !transaction->manifest, err);
}

tarn_status tarn_transaction_result(tarn_transaction *transaction, const tarn_table *table,
                                    tarn_result *out, tarn_error *err)
{
    const Tarn__V1__CommitResponse *committed = transaction->state.committed;

    if (!committed)
        return tarn_fail(err, TARN_INVALID, "transaction %s has not been committed",
                         transaction->state.id);
    for (size_t i = 0; i < TARN_MIN(committed->n_results, transaction->change_count); i++) {
        if (transaction->changes[i].table_id == table->id) {
            *out = tarn_protocol_result(committed->results[i]);
            out->rows = transaction->changes[i].rows;
            return TARN_OK;
        }
    }
    return tarn_fail(err, TARN_NOT_FOUND, "transaction %s did nothing to %s", transaction->state.id,
                     table->name);
}

void tarn_transaction_close(tarn_transaction *transaction)
{
    if (!transaction)
        return;
    if (transaction->change_count > 0 && !transaction->is_prepared && !transaction->was_tried &&
        transaction->owner == getpid())
        abort_transaction(transaction, true, NULL);
    for (size_t i = 0; i < transaction->change_count; i++)
        tarn_change_free(&transaction->changes[i]);
    free(transaction->changes);
    tarn_arena_free(&transaction->arena);
    tarn_writer_close(transaction->writer);
    tarn_client_close(transaction->client);
    free(transaction);
}

tarn_status tarn_table_perform(const tarn_table *table, const char *message,
                               tarn_operation_body body, void *context, tarn_result *result,
                               tarn_error *err)
{
    tarn_transaction *transaction = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_transaction_begin(table->client, &(tarn_transaction_options){.message = message},
                                    &transaction, err));
    TARN_TRY_DONE(tarn_transaction_perform(transaction, table, body, context, err));
    TARN_TRY_DONE(tarn_transaction_commit(transaction, err));
    if (result)
        status = tarn_transaction_result(transaction, table, result, err);
done:
    tarn_transaction_close(transaction);
    return status;
}

tarn_status tarn_table_write(tarn_table *table, struct ArrowArrayStream *rows,
                             const tarn_write_options *options, tarn_result *result,
                             tarn_error *err)
{
    tarn_write_request request = tarn_write_request_of(rows, options);
    tarn_status status = tarn_table_perform(table, request.options.message, tarn_write_perform,
                                            &request, result, err);

    tarn_write_request_release(&request);
    return status;
}

tarn_status tarn_table_compact(tarn_table *table, tarn_result *result, tarn_error *err)
{
    return tarn_table_perform(table, NULL, tarn_compact_perform, NULL, result, err);
}
