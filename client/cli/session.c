#include "client/cli/session.h"

#include "client/cli/arguments.h"
#include "client/cli/cells.h"
#include "client/cli/console.h"

bool cli_interrupted(void *unused)
{
    (void)unused;
    return cli_signal_caught() != 0;
}

tarn_status cli_connect(cli_call *call, tarn_error *err)
{
    return tarn_connect(&(tarn_client_options){.interrupted = cli_interrupted}, &call->client, err);
}

tarn_status cli_open_table(cli_call *call, tarn_error *err)
{
    TARN_TRY(cli_connect(call, err));
    return tarn_table_open(call->client, call->operands[0], &call->table, err);
}

tarn_status cli_report_rows(cli_call *call, struct ArrowArrayStream *rows, tarn_error *err)
{
    tarn_file_write_options options = {.format = cli_has(call, "json") ? TARN_FORMAT_JSON
                                                                       : TARN_FORMAT_TABLE};

    /* The rows go straight to the descriptor. main() reports a failure of what came before. */
    fflush(stdout);
    return tarn_file_write(call->client, rows, "-", &options, err);
}

tarn_status cli_report_object(cli_call *call, json_t *object, tarn_error *err)
{
    if (!object)
        return tarn_fail_no_memory(err);
    if (cli_has(call, "json")) {
        json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    json_decref(object);
    return TARN_OK;
}

static tarn_status report_any_rows(cli_call *call, const char *heading,
                                   struct ArrowArrayStream *rows, tarn_error *err)
{
    cli_batch batch;
    tarn_status status = cli_batch_take(rows, &batch, err);

    if (status == TARN_OK && batch.array.release) {
        cli_cells cells = {&batch.schema, &batch.array};
        struct ArrowArrayStream again = cli_cells_stream(&cells);
        cli_say("%s", heading);
        status = cli_report_rows(call, &again, err);
    }
    cli_batch_free(&batch);
    return status;
}

tarn_status cli_report_object_and_rows(cli_call *call, json_t *object, const char *key,
                                       const char *heading, struct ArrowArrayStream *rows,
                                       tarn_error *err)
{
    if (!object) {
        rows->release(rows);
        return tarn_fail_no_memory(err);
    }
    if (!cli_has(call, "json")) {
        json_decref(object);
        return report_any_rows(call, heading, rows, err);
    }
    putchar('{');
    json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
    json_decref(object);
    printf(",\"%s\":", key);
    TARN_TRY(cli_report_rows(call, rows, err));
    puts("}");
    return TARN_OK;
}

tarn_status cli_report_result(cli_call *call, const tarn_result *result, tarn_error *err)
{
    if (result->kept_commits > 0)
        cli_say("Kept %" PRIu64 " commit%s that landed meanwhile; --strict would have failed.",
                CLI_COUNTED(result->kept_commits));
    json_t *object = json_pack(
        "{ss sI sb sI sI sI sb sI sI sI sI}", "table", tarn_table_name(call->table), "version",
        (json_int_t)result->version, "changed", result->changed, "rows", (json_int_t)result->rows,
        "rows_updated", (json_int_t)result->rows_updated, "rows_deleted",
        (json_int_t)result->rows_deleted, "has_uncounted_deletes", result->has_uncounted_deletes,
        "rows_quarantined", (json_int_t)result->rows_quarantined, "files_added",
        (json_int_t)result->files_added, "files_removed", (json_int_t)result->files_removed,
        "kept_commits", (json_int_t)result->kept_commits);
    return cli_report_object(call, object, err);
}
