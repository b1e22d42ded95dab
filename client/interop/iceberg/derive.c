#include "client/interop/iceberg/derive.h"

#include "client/compute/cast.h"
#include "client/interop/iceberg/admit.h"
#include "client/table/write/output.h"
#include "common/wire/message.h"

typedef struct {
    tarn_sink sink;
    const tarn_iceberg_draft *draft;
    tarn_planned_file place;
    tarn_iceberg_yield *yield;
    tarn_iceberg_parquet file;
} derived_sink;

static tarn_status yield_file(derived_sink *self, const tarn_parquet_summary *summary,
                              tarn_error *err)
{
    tarn_arena *arena = &self->yield->arena;
    tarn_iceberg_entry *entry = tarn_wire_new(arena, &tarn__v1__iceberg_entry__descriptor);
    tarn_planned_file *file = tarn_wire_new(arena, &tarn__v1__planned_file__descriptor);

    if (!entry || !file)
        return tarn_fail_no_memory(err);
    file->partition = self->place.partition;
    file->bucket = self->place.bucket;
    file->membership_id = self->place.membership_id;
    file->key = self->file.key;
    file->rows = (int64_t)summary->rows;
    file->size = (int64_t)summary->bytes;
    entry->kind = TARN_ICEBERG_DERIVED;
    entry->file = file;
    tarn_iceberg_yield_entry(self->yield, entry);
    return tarn_iceberg_admit(self->draft, arena, &(tarn_iceberg_item){entry, .is_fresh = true}, 1,
                              err);
}

static tarn_status end_file(tarn_sink *sink, tarn_error *err)
{
    derived_sink *self = (derived_sink *)sink;
    tarn_parquet_summary summary;

    if (!self->file.writer)
        return TARN_OK;
    TARN_TRY(tarn_iceberg_parquet_finish(&self->file, &summary, err));
    TARN_TRY(yield_file(self, &summary, err));
    tarn_iceberg_parquet_close(&self->file);
    return TARN_OK;
}

static tarn_status convert(const tarn_schema *schema, const tarn_batch *stored, tarn_batch **out,
                           tarn_error *err)
{
    tarn_batch *rows = NULL;
    tarn_status status = TARN_OK;
    size_t bad_row = 0;

    TARN_TRY(tarn_column_new(schema, stored->length, &rows, err));
    for (size_t i = 0; i < schema->child_count && status == TARN_OK; i++) {
        status = tarn_cast(stored->children[i], &schema->children[i].type, TARN_CAST_BY_ID,
                           &rows->children[i], &bad_row, err);
        if (status != TARN_OK)
            tarn_error_prefix(err, "column '%s'", schema->children[i].name);
    }
    return tarn_column_yield(rows, status, out);
}

static tarn_status write_batch(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    derived_sink *self = (derived_sink *)sink;
    const tarn_iceberg_draft *draft = self->draft;
    uint64_t target_bytes = tarn_output_target_bytes(draft->table);
    tarn_batch *rows = NULL;

    if (self->file.writer && tarn_parquet_writer_size(self->file.writer) >= target_bytes)
        TARN_TRY(end_file(sink, err));
    if (!self->file.writer)
        TARN_TRY(tarn_iceberg_parquet_open(
            &self->file, draft->folder, &self->yield->arena, "parquet", &draft->schema,
            TARN_MIN(draft->reading.lane_bytes / 2, target_bytes), draft->reading.pool, err));
    TARN_TRY(convert(&draft->schema, batch, &rows, err));
    tarn_status status = tarn_parquet_writer_write(self->file.writer, rows, err);
    tarn_column_release(rows);
    return status;
}

static void close_sink(tarn_sink *sink)
{
    tarn_iceberg_parquet_close(&((derived_sink *)sink)->file);
}

tarn_status tarn_iceberg_derive_open(const tarn_iceberg_draft *draft,
                                     const tarn_planned_file *place, tarn_iceberg_yield *yield,
                                     tarn_sink **out, tarn_error *err)
{
    derived_sink *self = TARN_ARENA_NEW(&yield->arena, derived_sink, 1);

    if (!self)
        return tarn_fail_no_memory(err);
    *self = (derived_sink){{write_batch, end_file, close_sink}, draft, *place, yield, {0}};
    *out = &self->sink;
    return TARN_OK;
}
