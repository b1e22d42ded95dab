/* A program made of commands: `tarn` itself, or one that it runs for a part of its command line. */
#ifndef TARN_CLI_PROGRAM_H
#define TARN_CLI_PROGRAM_H

#include "client/cli/command.h"

#define CLI_GROUP_MAX_COMMANDS 16

/* Commands that help lists together. */
typedef struct {
    const char *title;
    const cli_command *commands[CLI_GROUP_MAX_COMMANDS + 1];
} cli_group;

typedef struct {
    const char *prefix; /* of each command's name, such as "ingest "; it is not in the arguments */
    const char *introduction;
    const cli_group *groups;
    size_t group_count;
    const char *conclusion;
} cli_program;

/* The argument that chooses a command. */
static inline const char *cli_program_word(const cli_program *program, const cli_command *command)
{
    return command->name + strlen(program->prefix);
}

/* The whole of main(). */
int cli_program_run(const cli_program *program, int argc, char **argv);

#endif
