/* Commands for compaction, and for the jobs and workers that do upkeep unasked. */
#include "client/cli/arguments.h"
#include "client/cli/console.h"
#include "client/cli/session.h"
#include "common/base/units.h"

static tarn_status run_compact(cli_call *call, tarn_error *err)
{
    tarn_result result;

    TARN_TRY(cli_open_table(call, err));
    cli_progress_start("Compacting", "rows");
    TARN_TRY(tarn_table_compact(call->table, &result, err));
    cli_progress_stop();
    if (result.changed)
        cli_say("Compacted %" PRIu64 " file%s of %s into %" PRIu64 ": version %" PRId64 ".",
                CLI_COUNTED(result.files_removed), tarn_table_name(call->table), result.files_added,
                result.version);
    else
        cli_say("Nothing to compact in %s.", tarn_table_name(call->table));
    return cli_report_result(call, &result, err);
}

const cli_command cli_compact = {
    .name = "compact",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Merge a table's small files now, so that reads are faster",
    .flags = (const cli_flag[]){CLI_JSON_FLAG, {0}},
    .run = run_compact,
};
