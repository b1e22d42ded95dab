/* Looks inside the Arrow batches that libtarn reports, whose types its header fixes. */
#ifndef TARN_CLI_CELLS_H
#define TARN_CLI_CELLS_H

#include "client/include/tarn.h"
#include "common/base/bytes.h"

/* A borrowed column. */
typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
} cli_cells;

/* A report that has at most one batch. `array` has no rows, and no release, if it had none. */
typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
} cli_batch;

/* Takes the stream. Free the batch even if this fails. */
TARN_CHECKED tarn_status cli_batch_take(struct ArrowArrayStream *rows, cli_batch *out,
                                        tarn_error *err);
void cli_batch_free(cli_batch *batch);

cli_cells cli_cells_child(cli_cells parent, int64_t index);
/* The field must exist. */
cli_cells cli_cells_field(cli_cells parent, const char *name);

int64_t cli_cells_integer(cli_cells cells, int64_t row);
/* Empty where the row is null. */
tarn_bytes cli_cells_text(cli_cells cells, int64_t row);
/* Where a row of a list or map starts among its child's rows, and the row before it ends. */
int64_t cli_cells_offset(cli_cells cells, int64_t row);

/* A stream whose one batch is a struct column. It uses up *cells, and owns nothing. */
struct ArrowArrayStream cli_cells_stream(cli_cells *cells);

#endif
