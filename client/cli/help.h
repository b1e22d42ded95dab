#ifndef TARN_CLI_HELP_H
#define TARN_CLI_HELP_H

#include "client/cli/program.h"

#include <stdio.h>

void cli_help_overview(FILE *to, const cli_program *program);
void cli_help_command(const cli_command *command);

#endif
