#include "client/cli/help.h"

#define FLAG_COLUMNS 26

void cli_help_overview(FILE *to, const cli_group *groups, size_t count)
{
    fputs("Usage: tarn COMMAND [ARGUMENTS]\n\n"
          "Reads and writes the tables of a Tarn lakehouse.\n",
          to);
    for (size_t i = 0; i < count; i++) {
        fprintf(to, "\n%s:\n", groups[i].title);
        for (const cli_command *const *command = groups[i].commands; *command; command++)
            fprintf(to, "  %-11s %s\n", (*command)->name, (*command)->summary);
    }
    fputs("\nEnvironment:\n"
          "  TARN_URL, TARN_TOKEN        the daemon; unset, the one that `tarnd` runs here\n"
          "  TARN_THREADS, TARN_MEMORY   limits for each read, write or compaction\n"
          "\nExit status: 0 done, 1 failed, 2 wrong usage, 3 lost to another commit.\n"
          "Run `tarn COMMAND --help` for a command's options, `tarn --version` for the release.\n",
          to);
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
    print_flags("Options for choosing a version", command->version_flags);
    print_flags("Options for reading files", command->file_flags);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}
