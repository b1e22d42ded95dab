/* Commands that make a new version of a table. */
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cli/file_flags.h"
#include "client/cli/session.h"

#include <inttypes.h>

static tarn_status report_result(cli_call *call, const tarn_result *result, tarn_error *err)
{
    if (result->kept_commits > 0)
        cli_say("Kept %" PRIu64 " commit%s that landed meanwhile; --strict would have failed.",
                result->kept_commits, cli_plural(result->kept_commits));
    json_t *object = json_pack(
        "{ss sI sb sI sI sI sI}", "table", tarn_table_name(call->table), "version",
        (json_int_t)result->version, "changed", result->changed, "rows", (json_int_t)result->rows,
        "files_added", (json_int_t)result->files_added, "files_removed",
        (json_int_t)result->files_removed, "kept_commits", (json_int_t)result->kept_commits);
    return cli_report_object(call, object, err);
}

static tarn_status read_write_options(cli_call *call, tarn_write_options *out, tarn_error *err)
{
    TARN_TRY(cli_excludes(call, "overwrite", "delete", err));
    TARN_TRY(cli_needs(call, "where", "overwrite", err));
    TARN_TRY(cli_needs(call, "strict", "overwrite", err));
    TARN_TRY(cli_needs(call, "writer", "checkpoint", err));
    TARN_TRY(cli_needs(call, "checkpoint", "writer", err));
    *out = (tarn_write_options){
        .mode = cli_has(call, "overwrite") ? TARN_WRITE_OVERWRITE
                : cli_has(call, "delete")  ? TARN_WRITE_DELETE_KEYS
                                           : TARN_WRITE_ROWS,
        .where = cli_value(call, "where"),
        .strict = cli_has(call, "strict"),
    };
    return TARN_OK;
}

static tarn_status prepare(cli_call *call, tarn_transaction *transaction, tarn_error *err)
{
    const char *id = tarn_transaction_id(transaction);

    TARN_TRY(tarn_transaction_prepare(transaction, err));
    cli_progress_stop();
    if (!cli_has(call, "json"))
        puts(id);
    return cli_report_object(call, json_pack("{ss}", "commit_id", id), err);
}

static tarn_status commit(cli_call *call, tarn_transaction *transaction, bool replayed,
                          tarn_error *err)
{
    const char *name = tarn_table_name(call->table);
    tarn_result result;

    TARN_TRY(tarn_transaction_commit(transaction, err));
    TARN_TRY(tarn_transaction_result(transaction, call->table, &result, err));
    cli_progress_stop();
    if (!result.changed)
        cli_say("%s: %s stays at version %" PRId64 ".",
                replayed ? "This checkpoint is already committed" : "No rows to write", name,
                result.version);
    else if (cli_has(call, "delete"))
        cli_say("Deleted %" PRIu64 " key%s from %s: version %" PRId64 ".", result.rows,
                cli_plural(result.rows), name, result.version);
    else
        cli_say("Wrote %" PRIu64 " row%s to %s: version %" PRId64 ".", result.rows,
                cli_plural(result.rows), name, result.version);
    return report_result(call, &result, err);
}

static tarn_status run_write(cli_call *call, tarn_error *err)
{
    tarn_strings paths = {call->operands + 1, call->operand_count - 1};
    tarn_transaction_options begin = {.message = cli_value(call, "message")};
    tarn_transaction *transaction = NULL;
    tarn_write_options options;
    tarn_file_read_options file_options;
    struct ArrowArrayStream rows;
    int64_t last_checkpoint = -1;
    tarn_status status;

    TARN_TRY(read_write_options(call, &options, err));
    TARN_TRY(cli_number(call, "checkpoint", INT64_MAX, &begin.checkpoint, err));
    TARN_TRY(cli_file_options(call, &file_options, err));
    TARN_TRY(cli_open_table(call, err));
    file_options.table = call->table;
    file_options.mode = options.mode;

    if (cli_has(call, "writer")) {
        TARN_TRY(tarn_writer_open(call->client, cli_value(call, "writer"), &begin.writer, err));
        TARN_TRY_DONE(tarn_writer_checkpoint(begin.writer, &last_checkpoint, NULL, err));
    }
    cli_progress_start("Writing");
    TARN_TRY_DONE(tarn_transaction_begin(call->client, &begin, &transaction, err));
    TARN_TRY_DONE(tarn_file_read(call->client, paths, &file_options, &rows, err));
    TARN_TRY_DONE(tarn_transaction_write(transaction, call->table, &rows, &options, err));
    status = cli_has(call, "prepare")
                 ? prepare(call, transaction, err)
                 : commit(call, transaction, begin.checkpoint <= last_checkpoint, err);
done:
    tarn_transaction_close(transaction);
    tarn_writer_close(begin.writer);
    return status;
}

const cli_command cli_write = {
    .name = "write",
    .operands = "TABLE FILE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Append or upsert the rows of files, in one commit",
    .details = "FILE is CSV, TSV, JSON Lines, a JSON array or Parquet: a path, a directory, an\n"
               "s3:// URL, or - for standard input. Columns match by name. In a table with a key,\n"
               "a column that the file lacks keeps its value, and a row whose _change column says\n"
               "'delete' deletes its key. If any row is refused, nothing is committed.\n",
    .flags =
        (const cli_flag[]){
            {.name = "overwrite", .help = "replace the table's rows"},
            {.name = "where", .value = "EXPR", .help = "replace only these, and refuse others"},
            {.name = "strict", .help = "fail if rows were written there meanwhile"},
            {.name = "delete", .help = "take the rows as keys to delete"},
            {.name = "prepare", .help = "stop after the first phase and print the commit id"},
            {.name = "writer", .value = "NAME", .help = "a named writer, for exactly-once loads"},
            {.name = "checkpoint", .value = "N", .help = "do nothing if that writer has reached N"},
            {.name = "message", .letter = 'm', .value = "TEXT", .help = "a note for the history"},
            CLI_JSON_FLAG,
            {0},
        },
    .file_flags = cli_file_flags,
    .examples = "  tarn write shop.orders orders.csv\n"
                "  tarn write sales march.parquet --overwrite --where \"month = '2024-03'\"\n"
                "  zcat events.jsonl.gz | tarn write events - --writer loader --checkpoint 17\n",
    .run = run_write,
};

static tarn_status run_commit(cli_call *call, tarn_error *err)
{
    struct ArrowArrayStream rows;

    TARN_TRY(cli_connect(call, err));
    TARN_TRY(tarn_commit(call->client, call->operands[0], &rows, err));
    return cli_report_rows(call, &rows, err);
}

const cli_command cli_commit = {
    .name = "commit",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Publish a prepared write",
    .details = "Prints the version that each table took. Repeating it gives the same answer.\n",
    .flags = (const cli_flag[]){CLI_JSON_FLAG, {0}},
    .examples = "  id=$(tarn write shop.orders orders.csv --prepare)\n"
                "  tarn commit \"$id\"\n",
    .run = run_commit,
};

static tarn_status run_abort(cli_call *call, tarn_error *err)
{
    TARN_TRY(cli_connect(call, err));
    TARN_TRY(tarn_abort(call->client, call->operands[0], err));
    cli_say("Aborted %s.", call->operands[0]);
    return TARN_OK;
}

const cli_command cli_abort = {
    .name = "abort",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Discard a prepared write",
    .details = "Deletes its files. If it was already committed, the exit status is 3.\n",
    .run = run_abort,
};

static tarn_status run_compact(cli_call *call, tarn_error *err)
{
    tarn_result result;

    TARN_TRY(cli_open_table(call, err));
    cli_progress_start("Compacting");
    TARN_TRY(tarn_table_compact(call->table, &result, err));
    cli_progress_stop();
    if (result.changed)
        cli_say("Compacted %" PRIu64 " file%s of %s into %" PRIu64 ": version %" PRId64 ".",
                result.files_removed, cli_plural(result.files_removed),
                tarn_table_name(call->table), result.files_added, result.version);
    else
        cli_say("Nothing to compact in %s.", tarn_table_name(call->table));
    return report_result(call, &result, err);
}

const cli_command cli_compact = {
    .name = "compact",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Merge a table's small files, so that reads are faster",
    .details = "The rows stay the same, and writers can carry on meanwhile.\n",
    .flags = (const cli_flag[]){CLI_JSON_FLAG, {0}},
    .run = run_compact,
};

static tarn_status run_rollback(cli_call *call, tarn_error *err)
{
    const char *flagged = cli_value(call, "version");
    int64_t version;
    tarn_result result;

    if ((call->operand_count == 2) == (flagged != NULL))
        return cli_misuse(call, err, "rollback needs one version to return to; see `tarn log`");
    TARN_TRY(cli_parse_number(call, "the version", flagged ? flagged : call->operands[1], INT64_MAX,
                              &version, err));
    TARN_TRY(cli_open_table(call, err));
    TARN_TRY(tarn_table_rollback(call->table, version, cli_has(call, "strict"), &result, err));
    cli_say("Restored the rows of version %" PRId64 " of %s: version %" PRId64 ".", version,
            tarn_table_name(call->table), result.version);
    return report_result(call, &result, err);
}

const cli_command cli_rollback = {
    .name = "rollback",
    .operands = "TABLE [VERSION]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Make a new version with the rows of an earlier one",
    .details = "No data is copied, and the versions in between stay in the history.\n",
    .flags =
        (const cli_flag[]){
            {.name = "version", .value = "N", .help = "another way to give VERSION"},
            {.name = "strict", .help = "fail if rows were written meanwhile"},
            CLI_JSON_FLAG,
            {0},
        },
    .examples = "  tarn rollback shop.orders 41\n",
    .run = run_rollback,
};
