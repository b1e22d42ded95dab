/* Steps that many commands share: connecting, opening their table, and reporting. */
#ifndef TARN_CLI_SESSION_H
#define TARN_CLI_SESSION_H

#include "client/cli/command.h"

#include <jansson.h>

/* Sets call->client. Commands check their flags first, so that misuse needs no daemon. */
TARN_CHECKED tarn_status cli_connect(cli_call *call, tarn_error *err);
/* Also sets call->table, from the first operand. */
TARN_CHECKED tarn_status cli_open_table(cli_call *call, tarn_error *err);

/* Takes the stream, and prints it as a table or, with --json, as an array of objects. */
TARN_CHECKED tarn_status cli_report_rows(cli_call *call, struct ArrowArrayStream *rows,
                                         tarn_error *err);
/* Takes the object, which is NULL if it could not be made, and prints it if --json was given. */
TARN_CHECKED tarn_status cli_report_object(cli_call *call, json_t *object, tarn_error *err);

static inline const char *cli_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
