#ifndef TARN_CLI_HELP_H
#define TARN_CLI_HELP_H

#include "client/cli/command.h"

#include <stdio.h>

#define CLI_GROUP_MAX_COMMANDS 16

/* Commands that help lists together. */
typedef struct {
    const char *title;
    const cli_command *commands[CLI_GROUP_MAX_COMMANDS + 1];
} cli_group;

void cli_help_overview(FILE *to, const cli_group *groups, size_t count);
void cli_help_command(const cli_command *command);

#endif
