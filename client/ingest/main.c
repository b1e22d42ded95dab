/* The program that `tarn ingest` runs. */
#include "client/cli/program.h"
#include "client/ingest/job.h"
#include "common/base/arithmetic.h"

static const cli_group sources[] = {
    {"Sources", {&ingest_postgres, &ingest_debezium, &ingest_kafka}}};

static const cli_program ingest = {
    .prefix = "ingest ",
    .introduction =
        "Usage: tarn ingest SOURCE [ARGUMENTS]\n\n"
        "Keeps tables equal to a source. Each commit holds the source's position, so a\n"
        "job that is stopped or killed goes on where it was, and applies nothing twice.\n",
    .groups = sources,
    .group_count = TARN_COUNT(sources),
    .conclusion = "\nRun `tarn ingest SOURCE --help` for a source's options.\n",
};

int main(int argc, char **argv)
{
    return cli_program_run(&ingest, argc, argv);
}
