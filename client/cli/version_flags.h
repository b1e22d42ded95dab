/* The flags of every command that can take an earlier version. */
#ifndef TARN_CLI_VERSION_FLAGS_H
#define TARN_CLI_VERSION_FLAGS_H

#include "client/cli/command.h"

extern const cli_flag cli_version_flags[];

/* `number`, which may be NULL, is an operand that stands for --version. */
TARN_CHECKED tarn_status cli_at(cli_call *call, const char *number, tarn_at *out, tarn_error *err);

#endif
