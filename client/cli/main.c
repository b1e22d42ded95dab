/* The `tarn` command. */
#include "client/cli/program.h"
#include "common/base/arithmetic.h"

static const cli_group groups[] = {
    {"Rows",
     {&cli_write, &cli_read, &cli_update, &cli_delete, &cli_commit, &cli_abort, &cli_ingest}},
    {"Tables",
     {&cli_create, &cli_adopt, &cli_alter, &cli_tables, &cli_describe, &cli_rename, &cli_drop,
      &cli_undrop, &cli_namespace}},
    {"History", {&cli_log, &cli_changes, &cli_consumer, &cli_tag, &cli_rollback, &cli_clone}},
    {"Upkeep",
     {&cli_files, &cli_usage, &cli_compact, &cli_vacuum, &cli_verify, &cli_jobs, &cli_worker}},
    {"Access",
     {&cli_user, &cli_token, &cli_grant, &cli_revoke, &cli_role, &cli_workspace, &cli_audit}},
    {"The catalog", {&cli_backup, &cli_restore, &cli_psql}},
};

static const cli_program tarn = {
    .prefix = "",
    .introduction = "Usage: tarn COMMAND [ARGUMENTS]\n\n"
                    "Reads and writes the tables of a Tarn lakehouse.\n",
    .groups = groups,
    .group_count = TARN_COUNT(groups),
    .conclusion =
        "\nEnvironment:\n"
        "  TARN_URL, TARN_TOKEN        the daemon; unset, the one that `tarnd` runs here\n"
        "  TARN_CA_FILE                the certificates to trust for https\n"
        "  TARN_THREADS, TARN_MEMORY   limits for each read, write or compaction\n"
        "\nExit status: 0 done, 1 failed, 2 wrong usage, 3 lost to another commit.\n"
        "Run `tarn COMMAND --help` for a command's options, `tarn --version` for the release.\n",
};

int main(int argc, char **argv)
{
    return cli_program_run(&tarn, argc, argv);
}
