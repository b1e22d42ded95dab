#include "client/cli/follow.h"

#include "client/cli/arguments.h"
#include "client/cli/cells.h"

#include <errno.h>

typedef struct {
    const cli_following *following;
    struct ArrowArrayStream pulled;
    struct ArrowSchema schema;
    int64_t last;
    tarn_error error;
} follower;

static tarn_status next_rows(follower *self, struct ArrowArray *out, tarn_error *err)
{
    for (;;) {
        struct ArrowArrayStream more;
        TARN_TRY(tarn_arrow_next(&self->pulled, out, err));
        if (out->release)
            break;
        TARN_TRY(self->following->pull(self->following, self->last, &more, err));
        self->pulled.release(&self->pulled);
        self->pulled = more;
    }
    cli_cells column = cli_cells_field((cli_cells){&self->schema, out}, self->following->column);
    self->last = cli_cells_integer(column, out->length - 1);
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
    return next_rows(self, out, &self->error) == TARN_OK ? 0 : EIO;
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

tarn_status cli_follow(const cli_following *following, int64_t after,
                       struct ArrowArrayStream *first, tarn_error *err)
{
    cli_call *call = following->call;
    follower self = {.following = following, .pulled = *first, .last = after};
    struct ArrowArrayStream rows = {follower_schema, follower_next, follower_error,
                                    follower_release, &self};
    tarn_file_write_options options = {
        .format = cli_has(call, "json") ? TARN_FORMAT_JSONL : TARN_FORMAT_TABLE,
        .live = true,
    };

    first->release = NULL;
    if (follower_schema(&rows, &self.schema) != 0) {
        follower_release(&rows);
        return tarn_fail_no_memory(err);
    }
    tarn_status status = tarn_file_write(call->client, &rows, "-", &options, err);
    /* Arrow's interface carries a failure's text, but not its status. */
    return self.error.status != TARN_OK ? tarn_error_copy(err, &self.error) : status;
}
