#include "client/cli/arguments.h"
#include "client/cli/cells.h"
#include "client/cli/session.h"
#include "common/base/arithmetic.h"

#include <errno.h>

#define PULL_WAIT_MS 25000
#define FOLLOW_DEFAULT_COMMITS 10

/* One endless stream of commits, made of one pull after another. */
typedef struct {
    tarn_table *table;
    struct ArrowArrayStream pulled;
    struct ArrowSchema schema;
    int64_t last_version;
    tarn_error error;
} follower;

static tarn_status next_commits(follower *self, struct ArrowArray *out, tarn_error *err)
{
    for (;;) {
        struct ArrowArrayStream more;
        TARN_TRY(tarn_arrow_next(&self->pulled, out, err));
        if (out->release)
            break;
        TARN_TRY(tarn_table_pull(self->table, self->last_version, PULL_WAIT_MS, &more, err));
        self->pulled.release(&self->pulled);
        self->pulled = more;
    }
    cli_cells versions = cli_cells_field((cli_cells){&self->schema, out}, "version");
    self->last_version = cli_cells_integer(versions, out->length - 1);
    return TARN_OK;
}

static int follower_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    follower *self = stream->private_data;
    return self->pulled.get_schema(&self->pulled, out);
}

static int follower_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    follower *self = stream->private_data;
    return next_commits(self, out, &self->error) == TARN_OK ? 0 : EIO;
}

static const char *follower_error(struct ArrowArrayStream *stream)
{
    const follower *self = stream->private_data;
    return self->error.message;
}

static void follower_release(struct ArrowArrayStream *stream)
{
    follower *self = stream->private_data;

    if (self->schema.release)
        self->schema.release(&self->schema);
    self->pulled.release(&self->pulled);
    stream->release = NULL;
}

static tarn_status follow(cli_call *call, int64_t earlier_commits, tarn_error *err)
{
    follower self = {.table = call->table};
    struct ArrowArrayStream commits = {follower_schema, follower_next, follower_error,
                                       follower_release, &self};
    tarn_file_write_options options = {
        .format = cli_has(call, "json") ? TARN_FORMAT_JSONL : TARN_FORMAT_TABLE,
        .live = true,
    };
    int64_t latest;

    TARN_TRY(tarn_table_version(call->table, &latest, err));
    self.last_version = TARN_MAX(latest - earlier_commits, 0);
    TARN_TRY(tarn_table_pull(call->table, self.last_version, 0, &self.pulled, err));
    if (follower_schema(&commits, &self.schema) != 0) {
        follower_release(&commits);
        return tarn_fail_no_memory(err);
    }
    tarn_status status = tarn_file_write(call->client, &commits, "-", &options, err);
    /* Arrow's interface carries a failure's text, but not its status. */
    return self.error.status != TARN_OK ? tarn_error_copy(err, &self.error) : status;
}

static tarn_status run_log(cli_call *call, tarn_error *err)
{
    bool following = cli_has(call, "follow");
    int64_t limit = following ? FOLLOW_DEFAULT_COMMITS : 0;
    struct ArrowArrayStream rows;

    TARN_TRY(cli_number(call, "limit", INT64_MAX, &limit, err));
    if (limit == 0 && cli_has(call, "limit") && !following)
        return cli_misuse(call, err, "--limit must be at least 1");
    TARN_TRY(cli_open_table(call, err));
    if (following)
        return follow(call, limit, err);
    TARN_TRY(tarn_table_history(call->table, (size_t)limit, &rows, err));
    return cli_report_rows(call, &rows, err);
}

const cli_command cli_log = {
    .name = "log",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a table's commits, newest first",
    .details = "With --follow, it shows the last 10 oldest first, then each new one as it lands,\n"
               "and --json gives one object a line. Its counts are of stored rows: in a table\n"
               "with a key, a delete stores one too.\n",
    .flags =
        (const cli_flag[]){
            {.name = "limit", .letter = 'n', .value = "N", .help = "only the last N commits"},
            {.name = "follow", .letter = 'f', .help = "wait for new commits, until Ctrl-C"},
            CLI_JSON_FLAG,
            {0},
        },
    .examples = "  tarn log shop.orders -n 5\n",
    .run = run_log,
};
