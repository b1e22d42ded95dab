#include "client/cli/session.h"

#include "client/cli/arguments.h"
#include "client/cli/console.h"

static bool interrupted(void *unused)
{
    (void)unused;
    return cli_signal_caught() != 0;
}

tarn_status cli_connect(cli_call *call, tarn_error *err)
{
    return tarn_connect(&(tarn_client_options){.interrupted = interrupted}, &call->client, err);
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
