#include "client/formats/target.h"

#include "common/base/ascii.h"

static tarn_status start(tarn_arena *arena, const tarn_schema *schema, tarn_target *out,
                         tarn_error *err)
{
    tarn_field *fields = TARN_ARENA_NEW(arena, tarn_field, schema->child_count + 1);

    *out = (tarn_target){.arena = arena};
    if (!fields)
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_type_copy(arena, schema, &out->known, err));
    for (size_t i = 0; i < schema->child_count; i++)
        fields[i] = out->known.children[i];
    out->known.children = fields;
    return TARN_OK;
}

tarn_status tarn_target_of_table(tarn_arena *arena, const tarn_definition *table,
                                 tarn_write_mode mode, tarn_target *out, tarn_error *err)
{
    tarn_schema *known = &out->known;

    TARN_TRY(start(arena, &table->schema, out, err));
    out->owner = "the table";
    out->ignores_others = table->key_count > 0 && mode == TARN_WRITE_DELETE_KEYS;
    out->is_keyed = table->key_count > 0 && !out->ignores_others;

    /* Deletes and partial rows leave out even the columns that cannot be NULL. */
    known->child_count = 0;
    for (size_t i = 0; i < table->schema.child_count; i++) {
        tarn_field field = known->children[i];
        if (table->key_count > 0)
            field.nullable = !tarn_definition_is_key(table, i) && i != table->sequence;
        if (!out->ignores_others || !field.nullable)
            known->children[known->child_count++] = field;
    }
    if (out->is_keyed)
        known->children[known->child_count++] = (tarn_field){
            .name = TARN_INPUT_CHANGE, .nullable = true, .type.kind = TARN_TYPE_STRING};
    return tarn_schema_index_build(arena, known, &out->index, err);
}

tarn_status tarn_target_of_schema(tarn_arena *arena, const tarn_schema *schema, tarn_target *out,
                                  tarn_error *err)
{
    TARN_TRY(start(arena, schema, out, err));
    out->owner = "the schema that the first rows gave";
    for (size_t i = 0; i < schema->child_count; i++)
        out->known.children[i].nullable = true;
    return tarn_schema_index_build(arena, &out->known, &out->index, err);
}

tarn_status tarn_target_find(const tarn_target *target, const char *name, size_t *out,
                             tarn_error *err)
{
    const tarn_field *field = tarn_schema_index_find(&target->index, name);

    if (!field && !target->ignores_others &&
        !(target->is_keyed && tarn_ascii_compare_caseless(name, TARN_INPUT_VERSION) == 0)) {
        tarn_status status = tarn_schema_require(&target->known, name, &field, err);
        if (status != TARN_OK) {
            tarn_error_prefix(err, "does not fit %s", target->owner);
            return status;
        }
    }
    *out = field ? (size_t)(field - target->known.children) : TARN_NO_COLUMN;
    return TARN_OK;
}

/* The first of one schema's names that the other lacks at its place, or NULL. */
static const char *first_difference(const tarn_schema *a, const tarn_schema *b)
{
    for (size_t i = 0; i < a->child_count || i < b->child_count; i++) {
        if (i == a->child_count)
            return b->children[i].name;
        const char *name = a->children[i].name;
        if (i == b->child_count)
            return name;
        if (strcmp(name, b->children[i].name) != 0)
            return tarn_schema_find(b, name) ? b->children[i].name : name;
    }
    return NULL;
}

static tarn_status settle_output(tarn_target *target, const char *file, const tarn_schema *chosen,
                                 tarn_error *err)
{
    if (target->first_file) {
        const char *odd = first_difference(chosen, &target->output);
        if (odd)
            return tarn_fail(err, TARN_INVALID,
                             "%s and %s do not have the same columns: only one has '%s'; write "
                             "them separately",
                             target->first_file, file, odd);
        return TARN_OK;
    }
    tarn_field *fields = TARN_ARENA_NEW(target->arena, tarn_field, chosen->child_count);
    target->required = TARN_ARENA_NEW(target->arena, bool, chosen->child_count);
    if (!fields || !target->required)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < chosen->child_count; i++) {
        fields[i] = chosen->children[i];
        target->required[i] = !fields[i].nullable;
        fields[i].nullable = true;
    }
    target->output = (tarn_schema){
        .kind = TARN_TYPE_STRUCT, .child_count = chosen->child_count, .children = fields};
    target->first_file = file;
    return TARN_OK;
}

/* found[k] becomes one more than the place in the file of known column k. */
static tarn_status match(const tarn_target *target, tarn_strings names, size_t *found,
                         tarn_error *err)
{
    for (size_t i = 0; i < names.count; i++) {
        size_t column = TARN_NO_COLUMN;
        if (*names.items[i])
            TARN_TRY(tarn_target_find(target, names.items[i], &column, err));
        if (column != TARN_NO_COLUMN && found[column])
            return tarn_fail(err, TARN_INVALID, "columns %zu and %zu are both '%s'", found[column],
                             i + 1, target->known.children[column].name);
        if (column != TARN_NO_COLUMN)
            found[column] = i + 1;
    }
    for (size_t k = 0; k < target->known.child_count; k++)
        if (!found[k] && !target->known.children[k].nullable)
            return tarn_fail(err, TARN_INVALID, "there is no column '%s', which %s requires",
                             target->known.children[k].name, target->owner);
    return TARN_OK;
}

tarn_status tarn_target_bind(tarn_target *target, const char *file, tarn_strings names,
                             tarn_arena *scratch, const size_t **sources, tarn_error *err)
{
    size_t known_count = target->known.child_count;
    size_t *found = TARN_ARENA_NEW(scratch, size_t, known_count);
    tarn_schema chosen = {.children = TARN_ARENA_NEW(scratch, tarn_field, known_count)};

    if (!found || !chosen.children)
        return tarn_fail_no_memory(err);
    tarn_status status = match(target, names, found, err);
    if (status != TARN_OK) {
        tarn_error_prefix(err, "%s", file);
        return status;
    }
    for (size_t k = 0; k < known_count; k++) {
        if (found[k]) {
            chosen.children[chosen.child_count] = target->known.children[k];
            found[chosen.child_count++] = found[k] - 1;
        }
    }
    if (chosen.child_count == 0)
        return tarn_fail(err, TARN_INVALID, "%s has none of the columns of %s", file,
                         target->owner);
    *sources = found;
    return settle_output(target, file, &chosen, err);
}

tarn_status tarn_target_bind_all(tarn_target *target, const char *file, tarn_error *err)
{
    static const tarn_field name = {
        .name = "item", .nullable = true, .type.kind = TARN_TYPE_STRING};
    size_t count = target->known.child_count;
    tarn_arena scratch = {0};
    tarn_schema chosen = {.child_count = count + target->is_keyed,
                          .children = TARN_ARENA_NEW(&scratch, tarn_field, count + 1)};

    if (!chosen.children)
        return tarn_fail_no_memory(err);
    memcpy(chosen.children, target->known.children, count * sizeof(tarn_field));
    chosen.children[count] = (tarn_field){
        .name = TARN_INPUT_ABSENT,
        .nullable = true,
        .type = {.kind = TARN_TYPE_LIST, .child_count = 1, .children = (tarn_field *)&name},
    };
    tarn_status status = settle_output(target, file, &chosen, err);
    tarn_arena_free(&scratch);
    return status;
}
