#include "client/table/write/mapping.h"

#include "client/compute/cast.h"

#include <stdarg.h>
#include <stdio.h>

#define DIFFERENCES_SHOWN 5

typedef struct {
    const tarn_table_state *table;
    tarn_write_mode mode;
    const tarn_schema *input;
    tarn_mapping *mapping;
    tarn_builder differences;
    size_t difference_count;
    bool has_unknown;
} matcher;

TARN_PRINTF(2, 3) static void differ(matcher *m, const char *format, ...)
{
    char text[TARN_ERROR_MAX_BYTES];
    va_list arguments;

    if (m->difference_count++ >= DIFFERENCES_SHOWN)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tarn_builder_printf(&m->differences, "%s%s", m->difference_count > 1 ? "; " : "", text);
}

static bool is_text_or_null(const tarn_type *type)
{
    return type->kind == TARN_TYPE_STRING || type->kind == TARN_TYPE_NULL;
}

/* Returns whether the column is one of those that say what a row does, instead of being data. */
static bool match_marker(matcher *m, size_t source)
{
    const tarn_field *field = &m->input->children[source];
    const tarn_type *type = &field->type;
    bool is_change = strcmp(field->name, TARN_INPUT_CHANGE) == 0;

    if (!is_change && strcmp(field->name, TARN_INPUT_ABSENT) != 0)
        return strcmp(field->name, TARN_INPUT_VERSION) == 0;
    if (!tarn_table_is_keyed(m->table))
        differ(m, "'%s' needs a table with a key", field->name);
    else if (is_change && !is_text_or_null(type))
        differ(m, "'%s' must be text, not %s", field->name, tarn_type_name(type).text);
    else if (!is_change && type->kind != TARN_TYPE_NULL &&
             (type->kind != TARN_TYPE_LIST || !is_text_or_null(&type->children[0].type)))
        differ(m, "'%s' must be a list of column names, not %s", field->name,
               tarn_type_name(type).text);
    else if (type->kind != TARN_TYPE_NULL)
        *(is_change ? &m->mapping->change : &m->mapping->absent) = source;
    return true;
}

static void match_column(matcher *m, size_t source)
{
    const tarn_field *given = &m->input->children[source];
    const tarn_field *field = tarn_schema_index_find(&m->mapping->columns, given->name);
    size_t column = field ? (size_t)(field - m->table->definition.schema.children) : 0;
    tarn_error mismatch;

    if (m->mode == TARN_WRITE_DELETE_KEYS) {
        if (!field || !tarn_stored_leads(&m->table->stored, column))
            return;
    } else if (match_marker(m, source)) {
        return;
    }
    if (!field) {
        differ(m, "the table has no column '%s'", given->name);
        m->has_unknown = true;
        return;
    }
    if (m->mapping->sources[column] != TARN_NO_COLUMN)
        differ(m, "column '%s' is given twice", field->name);
    else if (tarn_cast_check(&given->type, &field->type, TARN_CAST_BY_NAME, &mismatch) != TARN_OK)
        differ(m, "column '%s': %s", field->name, mismatch.message);
    m->mapping->sources[column] = source;
}

/* Rows that may all be deletes need no values, so what they lack is found row by row. */
static void check_missing(matcher *m, size_t column)
{
    const tarn_definition *definition = &m->table->definition;
    const tarn_field *field = &definition->schema.children[column];

    if (tarn_definition_is_key(definition, column))
        differ(m, "key column '%s' is missing", field->name);
    else if (column == definition->sequence)
        differ(m, "sequence column '%s' is missing", field->name);
    else if (m->mode == TARN_WRITE_DELETE_KEYS || m->mapping->change != TARN_NO_COLUMN)
        return;
    else if (definition->sequence != TARN_NO_COLUMN)
        differ(m, "column '%s' is missing, and a table with a sequence takes whole rows",
               field->name);
    else if (!field->nullable)
        differ(m, "column '%s' is missing, and cannot be NULL", field->name);
}

static tarn_status report_differences(matcher *m, tarn_error *err)
{
    const tarn_schema *schema = &m->table->definition.schema;

    if (m->difference_count > DIFFERENCES_SHOWN)
        tarn_builder_printf(&m->differences, "; and %zu more",
                            m->difference_count - DIFFERENCES_SHOWN);
    for (size_t column = 0; m->has_unknown && column < schema->child_count; column++)
        tarn_builder_printf(&m->differences, "%s%s", column ? ", " : ". Its columns are ",
                            schema->children[column].name);
    return tarn_fail(err, TARN_INVALID, "the rows do not fit %s: %s", m->table->message->name,
                     tarn_builder_string(&m->differences));
}

tarn_status tarn_mapping_make(tarn_arena *arena, const tarn_table_state *table,
                              tarn_write_mode mode, const tarn_schema *input, tarn_mapping *out,
                              tarn_error *err)
{
    const tarn_schema *schema = &table->definition.schema;
    matcher m = {.table = table, .mode = mode, .input = input, .mapping = out};

    if (mode == TARN_WRITE_DELETE_KEYS && !tarn_table_is_keyed(table))
        return tarn_fail(err, TARN_INVALID, "%s has no key, so rows cannot be deleted by key",
                         table->message->name);
    *out = (tarn_mapping){.sources = TARN_ARENA_NEW(arena, size_t, schema->child_count),
                          .change = TARN_NO_COLUMN,
                          .absent = TARN_NO_COLUMN};
    if (!out->sources)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_schema_index_build(arena, schema, &out->columns, err));
    for (size_t column = 0; column < schema->child_count; column++)
        out->sources[column] = TARN_NO_COLUMN;
    for (size_t source = 0; source < input->child_count; source++)
        match_column(&m, source);
    for (size_t column = 0; column < schema->child_count; column++) {
        if (out->sources[column] == TARN_NO_COLUMN)
            check_missing(&m, column);
    }
    tarn_status status = m.difference_count > 0 ? report_differences(&m, err) : TARN_OK;
    tarn_builder_free(&m.differences);
    return status;
}
