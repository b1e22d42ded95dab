#include "client/ingest/events/plan.h"

#include "common/base/ascii.h"

#include <stdlib.h>

void ingest_plan_free(ingest_plan *plan)
{
    ingest_index_free(&plan->index, NULL);
    tarn_arena_free(&plan->arena);
    *plan = (ingest_plan){.dialect = plan->dialect, .table = plan->table};
}

/* As the lake matches names: exactly, or else in any case. */
static ingest_field *find_field(const ingest_plan *plan, tarn_bytes name)
{
    ingest_field *field = ingest_index_find(&plan->index, name);

    for (size_t i = 0; !field && i < plan->count; i++) {
        if (tarn_ascii_spells(name, (const char *)plan->fields[i].name.data))
            field = &plan->fields[i];
    }
    return field;
}

/* Takes the draft, whose fields are indexed. */
static tarn_status adopt(ingest_plan *plan, ingest_plan *draft, tarn_strings key, tarn_error *err)
{
    tarn_pair *columns = TARN_ARENA_NEW(&draft->arena, tarn_pair, draft->count);
    const char **names = TARN_ARENA_NEW(&draft->arena, const char *, key.count);
    tarn_status status = TARN_OK;

    draft->set_in = TARN_ARENA_NEW(&draft->arena, uint64_t, draft->count);
    TARN_TRY_DONE(columns && names && draft->set_in ? TARN_OK : tarn_fail_no_memory(err));
    for (size_t i = 0; i < draft->count; i++)
        columns[i] = (tarn_pair){(const char *)draft->fields[i].name.data, draft->fields[i].type};
    for (size_t k = 0; k < key.count; k++) {
        if (!(names[k] = tarn_arena_string(&draft->arena, key.items[k])))
            TARN_TRY_DONE(tarn_fail_no_memory(err));
    }
    draft->key = (tarn_strings){names, key.count};
    TARN_TRY_DONE(ingest_table_define(plan->table,
                                      &(ingest_shape){{columns, draft->count}, draft->key}, err));
    ingest_plan_free(plan);
    *plan = *draft;
    return TARN_OK;
done:
    ingest_plan_free(draft);
    return status;
}

/* Text can be read as any type, and a number as text, so they take the one that the column has. */
static tarn_status follow_columns(ingest_plan *draft, tarn_error *err)
{
    tarn_pairs columns = ingest_table_columns(draft->table);

    for (size_t i = 0; i < columns.count; i++) {
        ingest_field *field =
            ingest_index_find(&draft->index, tarn_bytes_of(columns.items[i].name));
        const char *type = columns.items[i].value;
        if (!field || strcmp(type, "null") == 0 ||
            !(field->is_text || (field->spelling == INGEST_AS_TEXT && strcmp(type, "string") == 0)))
            continue;
        if (!(field->type = tarn_arena_string(&draft->arena, type)))
            return tarn_fail_no_memory(err);
    }
    return TARN_OK;
}

tarn_status ingest_plan_declare(ingest_plan *plan, const ingest_json_node *schema, bool is_envelope,
                                tarn_strings key, tarn_error *err)
{
    ingest_plan draft = {.dialect = plan->dialect, .table = plan->table};
    ingest_field row;
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(ingest_field_from_schema(schema, is_envelope, &draft.arena, &row, err));
    draft.fields = row.children;
    draft.count = row.child_count;
    for (size_t i = 0; i < draft.count; i++)
        TARN_TRY_DONE(ingest_index_add(&draft.index, &draft.fields[i], err));
    TARN_TRY_DONE(follow_columns(&draft, err));
    return adopt(plan, &draft, key, err);
done:
    ingest_plan_free(&draft);
    return status;
}

typedef tarn_status (*visitor)(void *context, tarn_bytes name, const ingest_json_node *value,
                               bool could_nest, tarn_error *);

/* Gives each member that is a column, under its path, which `path` begins. */
static tarn_status walk(ingest_dialect *dialect, const ingest_json_node *object, size_t depth,
                        visitor visit, void *context, tarn_error *err)
{
    tarn_builder *path = &dialect->path;
    size_t start = depth > 0 ? path->len : 0;
    bool could_nest = depth < dialect->flatten;

    INGEST_JSON_EACH (member, object) {
        path->len = start;
        tarn_builder_append(path, member->key.data, member->key.len);
        tarn_builder_byte(path, '.');
        TARN_TRY(tarn_builder_check(path, err));
        TARN_TRY(
            could_nest && member->kind == INGEST_JSON_OBJECT
                ? walk(dialect, member, depth + 1, visit, context, err)
                : visit(context, (tarn_bytes){path->data, path->len - 1}, member, could_nest, err));
    }
    return TARN_OK;
}

static tarn_status add_field(ingest_plan *draft, tarn_bytes name, ingest_field **out,
                             tarn_error *err)
{
    if (draft->count == INGEST_MAX_COLUMNS)
        return tarn_fail(err, TARN_TOO_LARGE, "the rows have more than %d columns",
                         INGEST_MAX_COLUMNS);
    if (name.len == 0 || memchr(name.data, 0, name.len))
        return tarn_fail(err, TARN_INVALID, "the name '%.*s' is empty or has a NUL",
                         INGEST_QUOTED(name));
    *out = &draft->fields[draft->count];
    **out = (ingest_field){{tarn_arena_copy(&draft->arena, name.data, name.len), name.len},
                           "null",
                           .spelling = INGEST_AS_TEXT};
    if (!(*out)->name.data)
        return tarn_fail_no_memory(err);
    draft->count++;
    return ingest_index_add(&draft->index, *out, err);
}

static tarn_status set_type(ingest_plan *draft, ingest_field *field, const char *type,
                            tarn_error *err)
{
    if (!(field->type = tarn_arena_string(&draft->arena, type)))
        return tarn_fail_no_memory(err);
    ingest_field_from_type(field, draft->dialect->is_debezium, draft->dialect->decimals);
    return TARN_OK;
}

static tarn_status make_room(void *context, tarn_bytes name, const ingest_json_node *value,
                             bool could_nest, tarn_error *err)
{
    ingest_plan *draft = context;
    ingest_field *field = find_field(draft, name);
    char *type = NULL;

    if (value->kind == INGEST_JSON_NULL && could_nest)
        return TARN_OK;
    if (!field)
        TARN_TRY(add_field(draft, name, &field, err));
    if (ingest_values_is_unavailable(&draft->dialect->values, field, value))
        return TARN_OK;
    TARN_TRY(tarn_type_for_json(field->type, (const char *)value->spelling.data,
                                value->spelling.len, &type, err));
    tarn_status status = set_type(draft, field, type, err);
    free(type);
    return status;
}

/* Free the draft even if this fails. */
static tarn_status draft_for(const ingest_plan *plan, const ingest_json_node *const *rows,
                             size_t row_count, ingest_plan *draft, tarn_error *err)
{
    tarn_pairs columns = ingest_table_columns(plan->table);
    size_t most = columns.count;

    for (size_t i = 0; i < row_count; i++)
        most += rows[i] ? rows[i]->size : 0;
    *draft = (ingest_plan){.dialect = plan->dialect, .table = plan->table};
    draft->fields = TARN_ARENA_NEW(&draft->arena, ingest_field, TARN_MIN(most, INGEST_MAX_COLUMNS));
    if (!draft->fields)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < columns.count; i++) {
        ingest_field *field = NULL;
        TARN_TRY(add_field(draft, tarn_bytes_of(columns.items[i].name), &field, err));
        TARN_TRY(set_type(draft, field, columns.items[i].value, err));
    }
    for (size_t i = 0; i < row_count; i++)
        TARN_TRY(rows[i] ? walk(plan->dialect, rows[i], 0, make_room, draft, err) : TARN_OK);
    return TARN_OK;
}

tarn_status ingest_plan_infer(ingest_plan *plan, const ingest_json_node *const *rows,
                              size_t row_count, tarn_strings key, tarn_error *err)
{
    ingest_plan draft;
    tarn_status status = draft_for(plan, rows, row_count, &draft, err);

    if (status == TARN_OK)
        return adopt(plan, &draft, key, err);
    ingest_plan_free(&draft);
    return status;
}

typedef struct {
    ingest_plan *plan;
    ingest_change change;
    bool has_key;
    const ingest_json_node *before;
    tarn_rows *cells;
    size_t next; /* the field that is likely to come */
    size_t set_count;
} filling;

static tarn_status fill_unavailable(filling *self, size_t column, tarn_error *err)
{
    const ingest_field *field = &self->plan->fields[column];
    const char *name = (const char *)field->name.data;
    ingest_values *values = &self->plan->dialect->values;

    if (self->change == INGEST_UPDATE && self->has_key)
        return tarn_rows_set_absent(self->cells, column, err);
    const ingest_json_node *old = ingest_json_member(self->before, name);
    if (old && !ingest_values_is_unavailable(values, field, old))
        return ingest_values_store(values, field, old, self->cells, column, err);
    return tarn_fail(err, TARN_INVALID,
                     "column '%s' is unavailable, and no row that came just before has its value; "
                     "have the source send whole rows (REPLICA IDENTITY FULL in PostgreSQL, or "
                     "Debezium's ReselectColumnsPostProcessor)",
                     name);
}

static inline tarn_status fill_field(filling *self, size_t column, const ingest_json_node *value,
                                     tarn_error *err)
{
    ingest_plan *plan = self->plan;
    const ingest_field *field = &plan->fields[column];

    if (plan->set_in[column] == plan->row)
        return tarn_fail(err, TARN_INVALID, "'%s' is given twice", (const char *)field->name.data);
    plan->set_in[column] = plan->row;
    self->set_count++;
    self->next = column + 1;
    if (value->kind == INGEST_JSON_NULL ||
        (self->change >= INGEST_BEFORE && !ingest_table_identifies(plan->table, column)))
        return TARN_OK;
    if (value->kind >= INGEST_JSON_STRING &&
        ingest_values_is_unavailable(&plan->dialect->values, field, value))
        return fill_unavailable(self, column, err);
    return ingest_values_store(&plan->dialect->values, field, value, self->cells, column, err);
}

/* An object that is null clears the columns of all its members. */
static tarn_status clear_below(filling *self, tarn_bytes name, const ingest_json_node *null,
                               tarn_error *err)
{
    const ingest_plan *plan = self->plan;

    for (size_t column = 0; column < plan->count; column++) {
        tarn_bytes path = plan->fields[column].name;
        if (path.len >= name.len && memcmp(path.data, name.data, name.len) == 0 &&
            (path.len == name.len || path.data[name.len] == '.'))
            TARN_TRY(fill_field(self, column, null, err));
    }
    return TARN_OK;
}

static inline tarn_status fill_member(void *context, tarn_bytes name, const ingest_json_node *value,
                                      bool could_nest, tarn_error *err)
{
    filling *self = context;
    const ingest_plan *plan = self->plan;

    if (could_nest && value->kind == INGEST_JSON_NULL)
        return clear_below(self, name, value, err);
    if (self->next < plan->count && tarn_bytes_equal(plan->fields[self->next].name, name))
        return fill_field(self, self->next, value, err);
    const ingest_field *field = find_field(plan, name);
    if (!field)
        return tarn_fail(err, TARN_INVALID, "the row has '%.*s', which its schema lacks",
                         INGEST_QUOTED(name));
    return fill_field(self, (size_t)(field - plan->fields), value, err);
}

tarn_status ingest_plan_send(ingest_plan *plan, ingest_change change, const ingest_json_node *row,
                             const ingest_json_node *before, tarn_error *err)
{
    filling self = {plan, change, ingest_table_has_key(plan->table), .before = before};

    TARN_TRY(ingest_row_begin(plan->table, change, &self.cells, err));
    plan->row++;
    if (plan->dialect->flatten > 0) {
        TARN_TRY(walk(plan->dialect, row, 0, fill_member, &self, err));
    } else {
        INGEST_JSON_EACH (member, row)
            TARN_TRY(fill_member(&self, member->key, member, false, err));
    }
    bool keeps_rest = self.set_count < plan->count && self.has_key && change < INGEST_BEFORE;
    for (size_t column = 0; keeps_rest && column < plan->count; column++) {
        if (plan->set_in[column] != plan->row)
            TARN_TRY(tarn_rows_set_absent(self.cells, column, err));
    }
    return ingest_row_end(plan->table, err);
}

bool ingest_plan_has_unavailable(ingest_plan *plan, const ingest_json_node *row)
{
    INGEST_JSON_EACH (member, row) {
        if (ingest_values_is_unavailable(&plan->dialect->values,
                                         ingest_index_find(&plan->index, member->key), member))
            return true;
    }
    return false;
}
