#include "server/commit/known_tables.h"

#include <stdlib.h>

static tarn_known_table **slot_of(tarn_known_tables *tables, int64_t table_id)
{
    return &tables->slots[(uint64_t)table_id % TARN_KNOWN_TABLES];
}

tarn_known_table *tarn_known_tables_find(tarn_known_tables *tables, int64_t table_id)
{
    tarn_known_table *table = *slot_of(tables, table_id);

    if (!table || table->row.message.id != table_id)
        return NULL;
    table->references++;
    return table;
}

tarn_status tarn_known_tables_learn(tarn_known_tables *tables, const tarn_pg_rows *rows,
                                    tarn_known_table **out, tarn_error *err)
{
    tarn_known_table *table = calloc(1, sizeof *table);

    if (!table)
        return tarn_fail_no_memory(err);
    table->references = 1;
    tarn_status status = tarn_table_row_read(&table->arena, rows, &table->row, err);
    if (status != TARN_OK) {
        tarn_known_table_release(table);
        return status;
    }
    table->version = table->row.latest_version;
    table->is_uncontested = true;

    tarn_known_table **slot = slot_of(tables, table->row.message.id);
    tarn_known_table_release(*slot);
    table->references++;
    *out = *slot = table;
    return TARN_OK;
}

void tarn_known_table_release(tarn_known_table *table)
{
    if (table && --table->references == 0) {
        tarn_builder_free(&table->recorded_partition);
        tarn_arena_free(&table->arena);
        free(table);
    }
}

void tarn_known_tables_clear(tarn_known_tables *tables)
{
    for (size_t i = 0; i < TARN_KNOWN_TABLES; i++) {
        tarn_known_table_release(tables->slots[i]);
        tables->slots[i] = NULL;
    }
}
