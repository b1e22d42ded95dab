#include "client/table/transaction/recheck.h"

#include "client/table/scan/piece_reader.h"
#include "client/table/write/checks.h"

typedef struct {
    tarn_sink sink;
    tarn_referee referee;
    tarn_checks checks;
} checker;

static tarn_status fail_late(tarn_referee *referee, size_t row, const char *reason, tarn_error *err)
{
    (void)referee;
    (void)row;
    return tarn_fail(err, TARN_CONFLICT,
                     "a constraint was added while these rows were written, and %s; nothing was "
                     "changed",
                     reason);
}

static tarn_status check_rows(tarn_sink *sink, const tarn_batch *rows, tarn_error *err)
{
    checker *self = (checker *)sink;
    return tarn_checks_enforce(&self->checks, rows, true, &self->referee, err);
}

static tarn_status check_files(tarn_client *client, tarn_arena *arena, const tarn_change *change,
                               const tarn_table_state *table, tarn_error *err)
{
    const tarn_definition *definition = &table->definition;
    checker self = {.sink.write = check_rows, .referee.refuse = fail_late};
    tarn_plan plan = {.table = table};
    tarn_query query;
    tarn_reading reading = {.client = client,
                            .plan = &plan,
                            .query = &query,
                            .interrupt = &client->interrupt,
                            .lanes = 1,
                            .lane_bytes = client->memory_bytes,
                            .limit = UINT64_MAX,
                            .is_partial = tarn_table_is_keyed(table)};

    self.checks.items = TARN_ARENA_NEW(arena, tarn_check, definition->constraint_count);
    if (!self.checks.items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < definition->constraint_count; i++) {
        if (definition->constraints[i].added_version > change->checked_version)
            TARN_TRY(tarn_check_bind(arena, definition, &definition->constraints[i],
                                     &self.checks.items[self.checks.count++], err));
    }
    TARN_TRY(tarn_change_overlay(change, arena, &plan, err));
    TARN_TRY(tarn_query_bind(arena, table, &(tarn_scan_options){0}, &query, err));
    for (size_t i = 0; i < plan.file_count; i++) {
        tarn_piece piece = {.files = &plan.files[i],
                            .file_count = 1,
                            .count = 1,
                            .bytes = (uint64_t)plan.files[i]->size};
        TARN_TRY(tarn_piece_read(&reading, &piece, &self.sink, err));
    }
    return TARN_OK;
}

tarn_status tarn_recheck(tarn_client *client, tarn_change *change, tarn_error *err)
{
    tarn_table handle = {.client = client, .id = change->table_id};
    const tarn_table_state *table = NULL;
    tarn_arena arena = {0};
    tarn_status status = TARN_OK;

    if (!tarn_change_is_plain(change))
        return TARN_OK;
    if (tarn_change_table(change, &handle, &arena, &table, NULL) == TARN_OK &&
        tarn_definition_constraint_after(&table->definition, change->checked_version)) {
        status = check_files(client, &arena, change, table, err);
        if (status == TARN_OK)
            change->checked_version = table->message->version;
    }
    tarn_arena_free(&arena);
    return status;
}
