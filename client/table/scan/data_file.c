#include "client/table/scan/data_file.h"

#include "client/compute/cast.h"

#include <inttypes.h>
#include <stdlib.h>

tarn_status tarn_data_file_open(const tarn_reading *reading, const tarn_planned_file *planned,
                                tarn_data_file *file, tarn_error *err)
{
    uint64_t size = (uint64_t)planned->size;
    uint64_t tail = TARN_MIN(size, TARN_DATA_FILE_TAIL_BYTES);
    tarn_store *store = NULL;

    if (file->object)
        return TARN_OK;
    TARN_TRY(tarn_client_store(reading->client, reading->plan->locations[planned->location], &store,
                               err));
    TARN_TRY(tarn_object_open(store, planned->key, size, &file->object, err));
    if (tarn_object_is_remote(file->object))
        tarn_object_prefetch(file->object, &(tarn_extent){size - tail, tail}, 1);
    return TARN_OK;
}

static tarn_status match_columns(const tarn_query *query, tarn_data_file *file, tarn_error *err)
{
    const tarn_stored *stored = &query->table->stored;
    const tarn_schema *schema = tarn_parquet_footer_schema(file->footer);

    file->columns = calloc(stored->schema.child_count, sizeof *file->columns);
    if (!file->columns)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < stored->schema.child_count; column++)
        file->columns[column] = TARN_PARQUET_NO_COLUMN;
    for (size_t i = 0; i < schema->child_count; i++) {
        const tarn_field *field =
            tarn_schema_index_find_id(&query->stored_columns, schema->children[i].id);
        if (schema->children[i].id == 0)
            return tarn_fail(err, TARN_CORRUPT, "%s: column '%s' has no field id",
                             tarn_object_name(file->object), schema->children[i].name);
        if (field)
            file->columns[field - stored->schema.children] = i;
    }
    for (size_t column = 0; column < stored->op; column++) {
        if (file->columns[column] == TARN_PARQUET_NO_COLUMN && tarn_stored_leads(stored, column))
            return tarn_fail(err, TARN_CORRUPT, "%s lacks column '%s'",
                             tarn_object_name(file->object), stored->schema.children[column].name);
    }
    return TARN_OK;
}

tarn_status tarn_data_file_load(const tarn_reading *reading, const tarn_planned_file *planned,
                                tarn_data_file *file, tarn_error *err)
{
    if (file->footer)
        return TARN_OK;
    TARN_TRY(tarn_data_file_open(reading, planned, file, err));
    TARN_TRY(tarn_footer_cache_load(reading->client->footers, file->object, &file->footer, err));

    uint64_t rows = tarn_parquet_footer_rows(file->footer);
    if (rows != (uint64_t)planned->rows)
        return tarn_fail(err, TARN_CORRUPT,
                         "%s has %" PRIu64 " rows, but the catalog recorded %" PRId64,
                         tarn_object_name(file->object), rows, planned->rows);
    return match_columns(reading->query, file, err);
}

void tarn_data_file_close(tarn_data_file *file)
{
    free(file->columns);
    tarn_parquet_footer_release(file->footer);
    tarn_object_close(file->object);
    *file = (tarn_data_file){0};
}

/* No cut moves by more than half a share, so they stay in order. */
static uint64_t find_cut(const tarn_parquet_footer *footer, uint32_t index, uint32_t count)
{
    uint64_t rows = tarn_parquet_footer_rows(footer);
    uint64_t even = (uint64_t)((tarn_uint128)rows * index / count);
    uint64_t distance = rows / count / 2 + 1;
    uint64_t cut = even;

    for (size_t group = 0; group <= tarn_parquet_footer_group_count(footer); group++) {
        uint64_t start = tarn_parquet_footer_group_start(footer, group);
        if (TARN_MAX(start, even) - TARN_MIN(start, even) < distance) {
            distance = TARN_MAX(start, even) - TARN_MIN(start, even);
            cut = start;
        }
    }
    return cut;
}

tarn_row_range tarn_data_file_share(const tarn_data_file *file, uint32_t index, uint32_t count)
{
    return (tarn_row_range){find_cut(file->footer, index, count),
                            find_cut(file->footer, index + 1, count)};
}

tarn_status tarn_data_file_read(const tarn_data_file *file, tarn_parquet_reader *reader,
                                size_t slot, size_t rows, const tarn_field *field,
                                tarn_column **out, tarn_error *err)
{
    tarn_column *as_stored = NULL;
    size_t bad_row = 0;

    TARN_TRY(tarn_parquet_reader_read(reader, slot, rows, &as_stored, err));
    tarn_status status = tarn_cast(as_stored, &field->type, TARN_CAST_BY_ID, out, &bad_row, err);
    tarn_column_release(as_stored);
    if (status != TARN_OK)
        tarn_error_prefix(err, "%s, column '%s'", tarn_object_name(file->object), field->name);
    return status;
}
