#include "client/ingest/postgres/state.h"

#include "common/base/cursor.h"

#include <stdlib.h>

#define FORMAT 1

/* Tables and parts both begin with their oid. */
static int compare_oids(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static int compare_number(const void *number, const void *column)
{
    return *(const uint16_t *)number - ((const mirror_column *)column)->number;
}

mirror_table *mirror_tables_find(const mirror_tables *tables, uint32_t oid)
{
    return tables->count
               ? bsearch(&oid, tables->items, tables->count, sizeof(mirror_table), compare_oids)
               : NULL;
}

const mirror_column *mirror_table_column(const mirror_table *table, uint16_t number)
{
    return bsearch(&number, table->columns, table->column_count, sizeof(mirror_column),
                   compare_number);
}

const mirror_part *mirror_table_part(const mirror_table *table, uint32_t oid)
{
    return bsearch(&oid, table->parts, table->part_count, sizeof(mirror_part), compare_oids);
}

/* One walk of the fields writes or reads them, so that the two cannot disagree. */
typedef struct {
    tarn_builder *out; /* NULL: reading */
    tarn_cursor in;
    tarn_arena *arena;
    bool lacks_memory;
} codec;

static void code_number(codec *coder, void *field, size_t size)
{
    uint64_t value = 0;

    if (coder->out) {
        memcpy(&value, field, size);
        tarn_builder_varint(coder->out, value);
    } else {
        value = tarn_cursor_varint(&coder->in);
        memcpy(field, &value, size);
    }
}

#define NUMBER(coder, field) code_number(coder, &(field), sizeof(field))

static void code_flag(codec *coder, bool *flag)
{
    if (coder->out)
        tarn_builder_byte(coder->out, *flag);
    else
        *flag = tarn_cursor_uint(&coder->in, 1) != 0;
}

/* Codes the count, and gives the array. Each item takes at least a byte. */
static void *code_array(codec *coder, void *items, size_t *count, size_t item_size)
{
    NUMBER(coder, *count);
    if (coder->out)
        return items;
    coder->in.failed |= *count > coder->in.left;
    items = coder->in.failed ? NULL : tarn_arena_array(coder->arena, *count + 1, item_size);
    coder->lacks_memory |= !items && !coder->in.failed;
    if (!items)
        *count = 0;
    return items;
}

static void code_text(codec *coder, const char **text)
{
    size_t len = coder->out ? strlen(*text) : 0;
    char *room = code_array(coder, NULL, &len, 1);

    if (coder->out)
        tarn_builder_append(coder->out, *text, len);
    else
        *text = room ? memcpy(room, tarn_cursor_take(&coder->in, len).data, len) : "";
}

static void code_column(codec *coder, mirror_column *column)
{
    bool is_renamed = coder->out && strcmp(column->name, column->lake_name) != 0;

    code_text(coder, &column->name);
    code_flag(coder, &is_renamed);
    if (is_renamed)
        code_text(coder, &column->lake_name);
    else if (!coder->out)
        column->lake_name = column->name;
    NUMBER(coder, column->number);
    code_flag(coder, &column->is_key);
    NUMBER(coder, column->type.base);
    NUMBER(coder, column->type.precision);
    NUMBER(coder, column->type.scale);
    code_flag(coder, &column->type.is_array);
    code_flag(coder, &column->type.as_text);
    NUMBER(coder, column->altered_by);
    NUMBER(coder, column->labels_len);
    if (column->labels_len > 0)
        NUMBER(coder, column->labels_hash);
}

static void code_table(codec *coder, mirror_table *table)
{
    NUMBER(coder, table->oid);
    code_text(coder, &table->space);
    code_text(coder, &table->name);
    code_flag(coder, &table->is_partitioned);
    NUMBER(coder, table->identity);
    NUMBER(coder, table->primary_key);
    code_flag(coder, &table->is_watched);
    NUMBER(coder, table->activity);
    NUMBER(coder, table->membership);
    NUMBER(coder, table->last_number);
    NUMBER(coder, table->lake_id);

    table->columns = code_array(coder, table->columns, &table->column_count, sizeof(mirror_column));
    for (size_t i = 0; i < table->column_count; i++)
        code_column(coder, &table->columns[i]);
    table->parts = code_array(coder, table->parts, &table->part_count, sizeof(mirror_part));
    for (size_t i = 0; i < table->part_count; i++) {
        NUMBER(coder, table->parts[i].oid);
        NUMBER(coder, table->parts[i].file);
        NUMBER(coder, table->parts[i].attachment);
    }
}

static void code_state(codec *coder, mirror_state *state)
{
    mirror_tables *tables = &state->tables;

    NUMBER(coder, state->position);
    NUMBER(coder, state->origin.system);
    NUMBER(coder, state->origin.timeline);
    NUMBER(coder, state->origin.database);
    tables->items = code_array(coder, tables->items, &tables->count, sizeof(mirror_table));
    for (size_t i = 0; i < tables->count; i++)
        code_table(coder, &tables->items[i]);
}

void mirror_state_encode(const mirror_state *state, tarn_builder *out)
{
    mirror_state copy = *state;

    tarn_builder_byte(out, FORMAT);
    code_state(&(codec){.out = out}, &copy);
}

tarn_status mirror_state_decode(tarn_arena *arena, tarn_bytes bytes, mirror_state *out,
                                tarn_error *err)
{
    codec coder = {.in = tarn_cursor_over(bytes), .arena = arena};
    mirror_state state = {0};

    if (tarn_cursor_uint(&coder.in, 1) != FORMAT)
        return tarn_fail(err, TARN_UNSUPPORTED, "the mirror's checkpoint is from a newer Tarn");
    code_state(&coder, &state);
    if (coder.lacks_memory)
        return tarn_fail_no_memory(err);
    if (coder.in.failed || coder.in.left > 0)
        return tarn_fail(err, TARN_CORRUPT, "the mirror's checkpoint is damaged");
    *out = state;
    return TARN_OK;
}

uint64_t mirror_state_position(tarn_bytes bytes)
{
    tarn_cursor in = tarn_cursor_over(bytes);

    tarn_cursor_take(&in, 1);
    return tarn_cursor_varint(&in);
}
