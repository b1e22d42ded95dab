#include "client/cli/cells.h"

#include <assert.h>

tarn_status cli_batch_take(struct ArrowArrayStream *rows, cli_batch *out, tarn_error *err)
{
    *out = (cli_batch){0};
    tarn_status status = rows->get_schema(rows, &out->schema) == 0
                             ? tarn_arrow_next(rows, &out->array, err)
                             : tarn_fail_no_memory(err);
    rows->release(rows);
    return status;
}

void cli_batch_free(cli_batch *batch)
{
    if (batch->array.release)
        batch->array.release(&batch->array);
    if (batch->schema.release)
        batch->schema.release(&batch->schema);
}

cli_cells cli_cells_child(cli_cells parent, int64_t index)
{
    assert(index < parent.schema->n_children);
    return (cli_cells){parent.schema->children[index], parent.array->children[index]};
}

cli_cells cli_cells_field(cli_cells parent, const char *name)
{
    int64_t index = 0;

    while (index < parent.schema->n_children &&
           strcmp(parent.schema->children[index]->name, name) != 0)
        index++;
    return cli_cells_child(parent, index);
}

int64_t cli_cells_integer(cli_cells cells, int64_t row)
{
    assert(strcmp(cells.schema->format, "l") == 0);
    return ((const int64_t *)cells.array->buffers[1])[cells.array->offset + row];
}

int64_t cli_cells_offset(cli_cells cells, int64_t row)
{
    return ((const int32_t *)cells.array->buffers[1])[cells.array->offset + row];
}

tarn_bytes cli_cells_text(cli_cells cells, int64_t row)
{
    assert(strcmp(cells.schema->format, "u") == 0);
    int64_t start = cli_cells_offset(cells, row);
    size_t len = (size_t)(cli_cells_offset(cells, row + 1) - start);

    return len ? (tarn_bytes){(const uint8_t *)cells.array->buffers[2] + start, len}
               : tarn_bytes_of("");
}

static void forget_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void forget_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void forget_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int lend_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const cli_cells *cells = stream->private_data;

    *out = *cells->schema;
    out->release = forget_schema;
    return 0;
}

static int lend_array(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    cli_cells *cells = stream->private_data;

    *out = cells->array ? *cells->array : (struct ArrowArray){0};
    out->release = cells->array ? forget_array : NULL;
    cells->array = NULL;
    return 0;
}

static const char *no_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

struct ArrowArrayStream cli_cells_stream(cli_cells *cells)
{
    return (struct ArrowArrayStream){lend_schema, lend_array, no_error, forget_stream, cells};
}
