#include "client/table/write/output.h"

#include "client/parquet/writer.h"
#include "common/wire/bounds.h"
#include "common/wire/message.h"

#include <stdlib.h>

#define DEFAULT_TARGET_BYTES (256 * TARN_MIB)
/* The catalog gets the bounds of the key, and of so many columns besides. */
#define BOUNDED_COLUMNS 32

typedef struct {
    tarn_sink sink;
    const tarn_output *output;
    tarn_group group;
    size_t memory_bytes;
    /* Files get a hidden column from the first row that needs it. */
    bool has_ops;
    bool has_absent;
    /* The file being written. */
    tarn_arena arena;
    tarn_schema schema;
    size_t *sources; /* for each of its columns, the stored one */
    size_t number;
    tarn_upload *upload;
    tarn_parquet_writer *writer;
    tarn_builder first_key;
    tarn_builder last_key;
    uint8_t partition[];
} file_sink;

uint64_t tarn_output_target_bytes(const tarn_table_state *table)
{
    uint64_t asked = table->properties.target_file_bytes;
    return asked ? asked : DEFAULT_TARGET_BYTES;
}

static tarn_status choose_columns(file_sink *self, size_t *sorted_by, tarn_error *err)
{
    const tarn_stored *stored = &self->output->table->stored;
    tarn_field *fields = TARN_ARENA_NEW(&self->arena, tarn_field, stored->schema.child_count);
    size_t count = 0;

    self->sources = TARN_ARENA_NEW(&self->arena, size_t, stored->schema.child_count);
    if (!fields || !self->sources)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < stored->schema.child_count; column++) {
        bool has_hidden = column == stored->op ? self->has_ops : self->has_absent;
        if (column < stored->op ? !self->output->has[column] : !has_hidden)
            continue;
        for (size_t k = 0; k < stored->definition->key_count; k++)
            sorted_by[k] = stored->definition->key[k] == column ? count : sorted_by[k];
        fields[count] = stored->schema.children[column];
        self->sources[count++] = column;
    }
    TARN_TRY(tarn_type_copy(
        &self->arena,
        &(tarn_schema){.kind = TARN_TYPE_STRUCT, .child_count = count, .children = fields},
        &self->schema, err));
    /* The table knows its layouts, and a file that declares views trips pyiceberg up. */
    tarn_type_drop_layouts(&self->schema);
    return TARN_OK;
}

static tarn_status upload_bytes(void *upload, const void *data, size_t len, tarn_error *err)
{
    return tarn_upload_write(upload, data, len, err);
}

static tarn_status begin_file(file_sink *self, tarn_error *err)
{
    const tarn_table_state *table = self->output->table;
    size_t *sorted_by = TARN_ARENA_NEW(&self->arena, size_t, table->definition.key_count);
    tarn_parquet_write_options options = {
        .compression = table->properties.compression,
        .compression_level = table->properties.compression_level,
        .row_group_rows = table->properties.row_group_rows,
        /* A file can only be seen to be full once its rows have left memory. */
        .memory_bytes = TARN_MIN(self->memory_bytes, tarn_output_target_bytes(table)),
        .sorted_by = sorted_by,
        .sorted_by_count = table->definition.key_count,
        .plain_pages = table->properties.iceberg_enabled,
    };

    TARN_TRY(sorted_by ? choose_columns(self, sorted_by, err) : tarn_fail_no_memory(err));
    TARN_TRY(
        tarn_uploads_begin(self->output->uploads, self->group, &self->number, &self->upload, err));
    return tarn_parquet_writer_open(&self->schema, &options,
                                    (tarn_parquet_sink){upload_bytes, self->upload},
                                    self->output->pool, &self->writer, err);
}

static void drop_file(file_sink *self)
{
    tarn_parquet_writer_close(self->writer);
    tarn_upload_close(self->upload);
    tarn_arena_free(&self->arena);
    self->writer = NULL;
    self->upload = NULL;
}

static tarn_status describe_columns(file_sink *self, const tarn_bounds *written,
                                    Tarn__V1__File *file, tarn_error *err)
{
    const tarn_stored *stored = &self->output->table->stored;
    const tarn_bounds lacking = {.only_nulls = true};
    size_t others = 0;

    file->bounds = tarn_wire_new_list(&self->arena, &tarn__v1__column_bounds__descriptor,
                                      TARN_MIN(stored->op, BOUNDED_COLUMNS + TARN_KEY_MAX_COLUMNS));
    if (!file->bounds)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < stored->op; column++) {
        const tarn_field *field = &stored->schema.children[column];
        const tarn_bounds *bounds = self->output->has[column] ? written++ : &lacking;
        if (tarn_definition_is_key(stored->definition, column) ||
            (!tarn_type_is_nested(&field->type) && others++ < BOUNDED_COLUMNS))
            tarn_wire_bounds_encode(field->id, &field->type, bounds,
                                    file->bounds[file->n_bounds++]);
    }
    return TARN_OK;
}

static tarn_status end_file(file_sink *self, tarn_error *err)
{
    Tarn__V1__File file = TARN__V1__FILE__INIT;
    tarn_parquet_summary summary;
    tarn_builder upper = {0};
    tarn_status status = TARN_OK;

    if (!self->writer)
        return TARN_OK;
    TARN_TRY_DONE(tarn_parquet_writer_finish(self->writer, &summary, err));
    TARN_TRY_DONE(describe_columns(self, summary.bounds, &file, err));
    file.rows = (int64_t)summary.rows;
    file.size = (int64_t)summary.bytes;
    file.key_lower = tarn_wire_binary(tarn_order_shorten_lower(tarn_builder_bytes(&self->first_key),
                                                               TARN_BOUND_MAX_BYTES, false));
    if (tarn_order_shorten_upper(tarn_builder_bytes(&self->last_key), TARN_BOUND_MAX_BYTES, false,
                                 &upper))
        file.key_upper = tarn_wire_binary(tarn_builder_bytes(&upper));
    TARN_TRY_DONE(tarn_builder_check(&upper, err));
    status = tarn_uploads_end(self->output->uploads, self->number, self->upload, &file, err);
    self->upload = NULL;
done:
    tarn_builder_free(&upper);
    drop_file(self);
    return status;
}

static tarn_status note_key(const tarn_definition *definition, const tarn_batch *batch, size_t row,
                            tarn_builder *key, tarn_error *err)
{
    key->len = 0;
    for (size_t k = 0; k < definition->key_count; k++) {
        const tarn_column *column = batch->children[definition->key[k]];
        tarn_value value = tarn_column_value(column, row);
        tarn_order_append(column->type, &value, k + 1 < definition->key_count, key);
    }
    return tarn_builder_check(key, err);
}

static tarn_status as_replaces(const tarn_type *type, const tarn_column *ops, size_t length,
                               tarn_column **out, tarn_error *err)
{
    TARN_TRY(tarn_column_new(type, length, out, err));
    for (size_t row = 0; row < length; row++) {
        bool deletes = ops && ((const uint8_t *)ops->values)[row] == TARN_OP_DELETE;
        ((uint8_t *)(*out)->values)[row] = deletes ? TARN_OP_DELETE : TARN_OP_REPLACE;
    }
    return TARN_OK;
}

static tarn_status write_to_file(const file_sink *self, const tarn_batch *batch, tarn_error *err)
{
    tarn_batch *rows = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_column_new(&self->schema, batch->length, &rows, err));
    for (size_t i = 0; i < rows->child_count; i++) {
        const tarn_type *type = &self->schema.children[i].type;
        const tarn_column *column = batch->children[self->sources[i]];
        if (self->sources[i] == self->output->table->stored.op && self->output->replaces)
            TARN_TRY_DONE(as_replaces(type, column, batch->length, &rows->children[i], err));
        else if (column)
            rows->children[i] = tarn_column_retain(column);
        else
            TARN_TRY_DONE(tarn_stored_blank(type, batch->length, &rows->children[i], err));
    }
    status = tarn_parquet_writer_write(self->writer, rows, err);
done:
    tarn_column_release(rows);
    return status;
}

static bool is_full(const file_sink *self)
{
    return tarn_parquet_writer_size(self->writer) >= tarn_output_target_bytes(self->output->table);
}

static tarn_status write_batch(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    file_sink *self = (file_sink *)sink;
    const tarn_table_state *table = self->output->table;
    const tarn_stored *stored = &table->stored;
    bool has_ops =
        self->has_ops || !tarn_stored_is_blank(batch->children[stored->op], 0, batch->length);
    bool has_absent = self->has_absent ||
                      !tarn_stored_is_blank(batch->children[stored->absent], 0, batch->length);

    TARN_TRY(tarn_interrupt_check(self->output->interrupt, err));
    if (self->writer &&
        (has_ops != self->has_ops || has_absent != self->has_absent || is_full(self)))
        TARN_TRY(end_file(self, err));
    self->has_ops = has_ops;
    self->has_absent = has_absent;
    if (!self->writer) {
        TARN_TRY(begin_file(self, err));
        TARN_TRY(note_key(&table->definition, batch, 0, &self->first_key, err));
    }
    TARN_TRY(note_key(&table->definition, batch, batch->length - 1, &self->last_key, err));
    return write_to_file(self, batch, err);
}

tarn_status tarn_output_copy(tarn_sink *sink, tarn_object *object, tarn_parquet_footer *footer,
                             size_t row_group, bool *copied, tarn_error *err)
{
    file_sink *self = (file_sink *)sink;

    TARN_TRY(tarn_interrupt_check(self->output->interrupt, err));
    if (self->writer && is_full(self))
        TARN_TRY(end_file(self, err));
    if (!self->writer)
        TARN_TRY(begin_file(self, err));
    return tarn_parquet_writer_copy(self->writer, object, footer, row_group, copied, err);
}

static tarn_status finish_sink(tarn_sink *sink, tarn_error *err)
{
    return end_file((file_sink *)sink, err);
}

static void close_sink(tarn_sink *sink)
{
    file_sink *self = (file_sink *)sink;

    drop_file(self);
    tarn_builder_free(&self->first_key);
    tarn_builder_free(&self->last_key);
    free(self);
}

tarn_status tarn_output_open(const tarn_output *output, tarn_group group, size_t memory_bytes,
                             tarn_sink **out, tarn_error *err)
{
    file_sink *self = calloc(1, sizeof *self + group.partition.len);

    if (!self)
        return tarn_fail_no_memory(err);
    self->sink = (tarn_sink){write_batch, finish_sink, close_sink};
    self->output = output;
    self->group = (tarn_group){{self->partition, group.partition.len}, group.bucket};
    self->memory_bytes = memory_bytes;
    self->has_ops = output->replaces;
    if (group.partition.len > 0)
        memcpy(self->partition, group.partition.data, group.partition.len);
    *out = &self->sink;
    return TARN_OK;
}

static tarn_status open_group(void *output, tarn_group group, size_t memory_bytes, tarn_sink **out,
                              tarn_error *err)
{
    return tarn_output_open(output, group, memory_bytes, out, err);
}

tarn_status tarn_output_write(const tarn_output *output, tarn_stream *rows, size_t memory_bytes,
                              tarn_error *err)
{
    tarn_sorter_options sorter = {
        .stored = &output->table->stored,
        .has = output->has,
        .memory_bytes = memory_bytes,
        .pool = output->pool,
        .interrupt = output->interrupt,
        .open = open_group,
        .context = (void *)output,
    };
    tarn_sink *sink = NULL;

    if (tarn_table_is_keyed(output->table) || output->table->definition.part_count > 0)
        return tarn_sorter_run(&sorter, rows, err);
    TARN_TRY(tarn_output_open(output, (tarn_group){0}, memory_bytes / 2, &sink, err));
    return tarn_sink_end(sink, tarn_sink_fill(sink, rows, err), err);
}
