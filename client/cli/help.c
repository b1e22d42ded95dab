#include "client/cli/help.h"

#define FLAG_COLUMNS 26

void cli_help_overview(FILE *to, const cli_program *program)
{
    fputs(program->introduction, to);
    for (size_t i = 0; i < program->group_count; i++) {
        const cli_group *group = &program->groups[i];
        fprintf(to, "\n%s:\n", group->title);
        for (const cli_command *const *command = group->commands; *command; command++)
            fprintf(to, "  %-11s %s\n", cli_program_word(program, *command), (*command)->summary);
    }
    fputs(program->conclusion, to);
}

static void print_flags(const char *title, const cli_flag *flags)
{
    if (!flags)
        return;
    printf("\n%s:\n", title);
    for (const cli_flag *flag = flags; flag->name; flag++) {
        int used = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
        used += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s %s\n", used < FLAG_COLUMNS ? FLAG_COLUMNS - used : 0, "", flag->help);
    }
}

void cli_help_command(const cli_command *command)
{
    printf("Usage: tarn %s%s%s%s\n\n%s.\n", command->name, *command->operands ? " " : "",
           command->operands, command->flags ? " [OPTIONS]" : "", command->summary);
    if (command->details)
        printf("\n%s", command->details);
    print_flags("Options", command->flags);
    print_flags("Options for every source", command->job_flags);
    print_flags("Options for choosing a version", command->version_flags);
    print_flags("Options for reading files", command->file_flags);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}
