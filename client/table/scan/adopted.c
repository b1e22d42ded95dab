#include "client/table/scan/adopted.h"

#include "common/base/cursor.h"
#include "common/types/schema_index.h"
#include "common/wire/definition.h"
#include "common/wire/message.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CHECK_PROPERTY "adopted_check"
#define CHECK_FOOTER "footer"

tarn_status tarn_adoption_decode(tarn_arena *arena, const Tarn__V1__Table *table,
                                 tarn_adoption *out, tarn_error *err)
{
    Tarn__V1__Adoption *message = NULL;

    *out = (tarn_adoption){.schema.kind = TARN_TYPE_STRUCT};
    if (table->adoption.len == 0)
        return TARN_OK;
    for (size_t i = 0; i < table->n_properties; i++)
        if (strcmp(table->properties[i]->name, CHECK_PROPERTY) == 0)
            out->ignores_stamps = strcmp(table->properties[i]->value, CHECK_FOOTER) == 0;
    TARN_TRY(tarn_wire_unpack(arena, &tarn__v1__adoption__descriptor,
                              tarn_wire_bytes(table->adoption), &message, err));
    return tarn_wire_schema_decode(arena, message->fields, message->n_fields, &out->schema, err);
}

bool tarn_adopted_nest_alike(const tarn_type *a, const tarn_type *b)
{
    if (tarn_type_is_list(a) && tarn_type_is_list(b))
        return (a->kind == TARN_TYPE_MAP) == (b->kind == TARN_TYPE_MAP);
    return a->kind == TARN_TYPE_STRUCT && b->kind == TARN_TYPE_STRUCT;
}

static bool names_are_in_order(const tarn_type *stored, const tarn_type *adopted)
{
    for (size_t i = 0; i < stored->child_count; i++)
        if (i == adopted->child_count ||
            strcmp(stored->children[i].name, adopted->children[i].name) != 0)
            return false;
    return true;
}

static tarn_status match_names(tarn_arena *arena, const tarn_type *stored, const tarn_type *adopted,
                               size_t *places, tarn_error *err)
{
    const tarn_field **claims = TARN_ARENA_NEW(arena, const tarn_field *, adopted->child_count);
    tarn_schema_index index;

    if (!claims)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_schema_index_build(arena, adopted, &index, err));
    for (size_t i = 0; i < stored->child_count; i++) {
        const tarn_field *field = &stored->children[i];
        const tarn_field *found = tarn_schema_index_find(&index, field->name);

        places[i] = found ? (size_t)(found - adopted->children) : TARN_NO_COLUMN;
        if (found && (!claims[places[i]] || strcmp(found->name, field->name) == 0))
            claims[places[i]] = field;
    }
    for (size_t i = 0; i < stored->child_count; i++)
        if (places[i] != TARN_NO_COLUMN && claims[places[i]] != &stored->children[i])
            places[i] = TARN_NO_COLUMN;
    return TARN_OK;
}

tarn_status tarn_adopted_match(tarn_arena *arena, const tarn_type *stored, const tarn_type *adopted,
                               bool is_entries, const size_t **out, tarn_error *err)
{
    size_t *places = TARN_ARENA_NEW(arena, size_t, stored->child_count);

    if (!places)
        return tarn_fail_no_memory(err);
    *out = places;
    if (!is_entries && !tarn_type_is_list(stored) && !names_are_in_order(stored, adopted))
        return match_names(arena, stored, adopted, places, err);
    for (size_t i = 0; i < stored->child_count; i++)
        places[i] = i;
    return TARN_OK;
}

static tarn_status label(tarn_arena *arena, tarn_type *type, const tarn_type *adopted,
                         bool is_entries, tarn_error *err)
{
    const size_t *places = NULL;

    if (type->kind == TARN_TYPE_TIMESTAMP && adopted->kind == TARN_TYPE_TIMESTAMP)
        type->zone = adopted->zone;
    if (!tarn_adopted_nest_alike(type, adopted))
        return TARN_OK;
    TARN_TRY(tarn_adopted_match(arena, type, adopted, is_entries, &places, err));
    type->children = tarn_arena_copy(arena, type->children, type->child_count * sizeof(tarn_field));
    if (!type->children)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < type->child_count; i++) {
        tarn_field *field = &type->children[i];

        field->id = TARN_ADOPTED_NO_ID;
        if (places[i] == TARN_NO_COLUMN)
            continue;
        const tarn_field *counterpart = &adopted->children[places[i]];
        field->id = counterpart->id;
        TARN_TRY(label(arena, &field->type, &counterpart->type, type->kind == TARN_TYPE_MAP, err));
    }
    return TARN_OK;
}

tarn_status tarn_adopted_label(tarn_arena *arena, const tarn_schema *stored,
                               const tarn_schema *adopted, tarn_schema *out, tarn_error *err)
{
    *out = *stored;
    return label(arena, out, adopted, false, err);
}

tarn_status tarn_adopted_relabel(const tarn_column *column, const tarn_type *labelled,
                                 tarn_column **out, tarn_error *err)
{
    tarn_column *result = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_column_share(column, labelled, 0, column->length, &result, err));
    for (size_t i = 0; i < labelled->child_count && status == TARN_OK; i++)
        status = tarn_adopted_relabel(column->children[i], &labelled->children[i].type,
                                      &result->children[i], err);
    return tarn_column_yield(result, status, out);
}

static bool holds_nanoseconds(const tarn_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        if (holds_nanoseconds(&type->children[i].type))
            return true;
    return type->kind == TARN_TYPE_TIMESTAMP && type->unit == TARN_UNIT_NANO;
}

tarn_status tarn_adopted_load(tarn_object *object, const tarn_schema *schema,
                              tarn_parquet_footer **footer, tarn_fingerprint *fingerprint,
                              tarn_error *err)
{
    TARN_TRY(tarn_parquet_footer_load(object, footer, err));
    const tarn_schema *stored = tarn_parquet_footer_schema(*footer);
    tarn_bytes bytes = tarn_parquet_footer_bytes(*footer);

    for (size_t i = 0; i < stored->child_count; i++) {
        if (!holds_nanoseconds(&stored->children[i].type))
            continue;
        const tarn_field *wanted = tarn_schema_find(schema, stored->children[i].name);
        if (!wanted || !holds_nanoseconds(&wanted->type))
            tarn_parquet_footer_coarsen_int96(*footer, i);
    }
    fingerprint->footer_hash = XXH3_64bits(bytes.data, bytes.len);
    return tarn_object_stamp(object, &fingerprint->stamp, err);
}

tarn_status tarn_adopted_check(const tarn_adoption *adoption, const char *name,
                               tarn_fingerprint found, tarn_bytes recorded, tarn_error *err)
{
    tarn_cursor cursor = tarn_cursor_over(recorded);

    if (tarn_cursor_uint(&cursor, sizeof found.footer_hash) != found.footer_hash)
        return tarn_fail(err, TARN_CORRUPT,
                         "%s has changed since it was adopted; put it back, or adopt its folder "
                         "again",
                         name);
    if (tarn_cursor_uint(&cursor, sizeof found.stamp) != found.stamp && !adoption->ignores_stamps)
        return tarn_fail(err, TARN_CORRUPT,
                         "%s has changed since it was adopted, by its modification time or ETag; "
                         "if the files were only copied or restored, set the table's property "
                         "" CHECK_PROPERTY "=" CHECK_FOOTER,
                         name);
    return TARN_OK;
}
