/* A user's Parquet file as a target's columns. */
#include "client/compute/cast.h"
#include "client/formats/file_reader.h"
#include "client/parquet/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#define BATCH_MAX_ROWS 65536
#define BATCH_BYTES (8 * TARN_MIB)

typedef struct {
    tarn_file_reader base;
    const tarn_reading *reading;
    const char *name;
    tarn_arena arena;
    tarn_object *object;
    tarn_parquet_footer *footer;
    tarn_parquet_reader *reader;
    const tarn_schema *output;
    size_t batch_rows;
    uint64_t next_row;
    tarn_batch *batch; /* the one being read */
} parquet_file;

static tarn_status check_types(parquet_file *file, const size_t *sources, tarn_error *err)
{
    size_t row_bytes = 0;

    for (size_t i = 0; i < file->output->child_count; i++) {
        const tarn_field *field = &file->base.schema->children[sources[i]];
        tarn_status status =
            tarn_cast_check(&field->type, &file->output->children[i].type, TARN_CAST_BY_NAME, err);
        if (status != TARN_OK) {
            tarn_error_prefix(err, "%s: column '%s'", file->name, field->name);
            return status;
        }
        row_bytes += tarn_parquet_footer_row_bytes(file->footer, sources[i]);
    }
    size_t budget = TARN_MIN(BATCH_BYTES, file->reading->memory_bytes);
    file->batch_rows = TARN_MIN(budget / TARN_MAX(row_bytes, 1) + 1, BATCH_MAX_ROWS);
    return TARN_OK;
}

static tarn_status bind(tarn_file_reader *base, tarn_target *target, tarn_error *err)
{
    parquet_file *file = (parquet_file *)base;
    size_t count = base->schema->child_count;
    const char **names = TARN_ARENA_NEW(&file->arena, const char *, count);
    tarn_row_range all = {0, tarn_parquet_footer_rows(file->footer)};
    tarn_parquet_read_options options = {
        .ranges = &all, .range_count = all.end > 0, .check_text = true};

    if (!names)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        if (!*(names[i] = base->schema->children[i].name))
            return tarn_fail(err, TARN_INVALID, "%s: column %zu has no name", file->name, i + 1);
    TARN_TRY(tarn_target_bind(target, file->name, (tarn_strings){names, count}, &file->arena,
                              &options.columns, err));
    file->output = &target->output;
    options.column_count = target->output.child_count;
    TARN_TRY(check_types(file, options.columns, err));
    return tarn_parquet_reader_open(file->object, file->footer, &options, &file->reader, err);
}

static tarn_status read_column(void *context, size_t index, tarn_error *err)
{
    parquet_file *file = context;
    const tarn_field *field = &file->output->children[index];
    tarn_column *stored;
    size_t bad_row = 0;

    TARN_TRY(tarn_parquet_reader_read(file->reader, index, file->batch->length, &stored, err));
    tarn_status status = tarn_cast(stored, &field->type, TARN_CAST_BY_NAME,
                                   &file->batch->children[index], &bad_row, err);
    tarn_column_release(stored);
    if (status != TARN_OK)
        tarn_error_prefix(err, "%s, row %" PRIu64 ": column '%s'", file->name,
                          file->next_row + bad_row + 1, field->name);
    return status;
}

static tarn_status next(tarn_file_reader *base, tarn_batch **out, tarn_error *err)
{
    parquet_file *file = (parquet_file *)base;
    uint64_t total = tarn_parquet_footer_rows(file->footer);
    size_t rows = TARN_MIN(file->batch_rows, total - file->next_row);

    if (rows == 0) {
        *out = NULL;
        return TARN_OK;
    }
    double share = (double)(file->next_row + rows) / (double)total;
    TARN_TRY(tarn_reading_advance(file->reading,
                                  (uint64_t)(share * (double)tarn_object_size(file->object)), err));
    TARN_TRY(tarn_column_new(file->output, rows, &file->batch, err));
    tarn_status status =
        tarn_pool_run(file->reading->pool, read_column, file, file->output->child_count, err);
    file->next_row += rows;
    return tarn_column_yield(file->batch, status, out);
}

static void close_file(tarn_file_reader *base)
{
    parquet_file *file = (parquet_file *)base;

    tarn_parquet_reader_close(file->reader);
    tarn_parquet_footer_release(file->footer);
    tarn_arena_free(&file->arena);
    free(file);
}

tarn_status tarn_parquet_file_open(const tarn_reading *reading, tarn_file_input *input,
                                   tarn_file_reader **out, tarn_error *err)
{
    tarn_object *object;
    tarn_parquet_footer *footer;

    TARN_TRY(tarn_file_input_object(input, &object, err));
    TARN_TRY(tarn_parquet_footer_load(object, &footer, err));
    parquet_file *file = malloc(sizeof *file);
    if (!file) {
        tarn_parquet_footer_release(footer);
        return tarn_fail_no_memory(err);
    }
    *file = (parquet_file){
        .base = {tarn_parquet_footer_schema(footer), NULL, bind, next, close_file},
        .reading = reading,
        .name = tarn_file_input_name(input),
        .object = object,
        .footer = footer,
    };
    *out = &file->base;
    return TARN_OK;
}
