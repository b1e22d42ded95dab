#include "common/expr/constraint.h"

#include "common/base/ascii.h"
#include "common/base/utf8.h"
#include "common/expr/expr.h"
#include "common/types/syntax.h"

#include <inttypes.h>

#define NAME_MAX_BYTES 255
#define NOT_NULL_SUFFIX "_not_null"

/* Copies a condition, giving each field its name in `schema`. */
typedef struct {
    const tarn_schema *schema;
    const char *copied; /* up to here */
    tarn_builder text;
    tarn_builder field_ids;
} speller;

static const tarn_field *find_anywhere(const tarn_type *type, int32_t id)
{
    const tarn_field *found = tarn_schema_find_id(type, id);

    for (size_t i = 0; !found && i < type->child_count; i++)
        found = find_anywhere(&type->children[i].type, id);
    return found;
}

static void spell_name(const char *name, tarn_builder *out)
{
    static const char *const keywords[] = {
        "and",      "between", "case", "current_date", "current_timestamp",
        "distinct", "else",    "end",  "escape",       "false",
        "from",     "ilike",   "in",   "interval",     "is",
        "like",     "not",     "null", "or",           "then",
        "true",     "unknown", "when"};

    for (size_t i = 0; i < TARN_COUNT(keywords); i++) {
        if (tarn_ascii_compare_caseless(name, keywords[i]) == 0) {
            tarn_builder_quoted(out, tarn_bytes_of(name), '"');
            return;
        }
    }
    tarn_syntax_format_name(name, out);
}

static void note_field(speller *self, int32_t id)
{
    const int32_t *ids = (const int32_t *)self->field_ids.data;

    for (size_t i = 0; i < self->field_ids.len / sizeof id; i++)
        if (ids[i] == id)
            return;
    tarn_builder_append(&self->field_ids, &id, sizeof id);
}

/* A name that was in quotes stays so, as it may touch the words around it. */
static void respell(void *context, tarn_bytes spelling, const tarn_field *field)
{
    speller *self = context;
    const char *start = (const char *)spelling.data;
    const tarn_field *now = find_anywhere(self->schema, field->id);
    const char *name = now ? now->name : field->name;

    tarn_builder_append(&self->text, self->copied, (size_t)(start - self->copied));
    if (*start == '"' || *start == '`')
        tarn_builder_quoted(&self->text, tarn_bytes_of(name), *start);
    else
        spell_name(name, &self->text);
    self->copied = start + spelling.len;
    note_field(self, field->id);
}

/* Exact names matter even with no rename: a later column could differ from one only in case. */
static tarn_status bind(tarn_evolution *evolution, const tarn_schema *written_for,
                        tarn_constraint *constraint, tarn_error *err)
{
    speller self = {.schema = &evolution->definition.schema, .copied = constraint->condition};
    tarn_status status;

    if (strlen(constraint->condition) > TARN_CONDITION_MAX_BYTES)
        return tarn_fail(err, TARN_TOO_LARGE, "a condition takes at most %d bytes",
                         TARN_CONDITION_MAX_BYTES);
    TARN_TRY_DONE(tarn_expr_visit_names(written_for, constraint->condition, respell, &self, err));
    tarn_builder_text(&self.text, self.copied);
    constraint->condition = tarn_arena_copy(evolution->arena, self.text.data, self.text.len);
    constraint->field_ids =
        tarn_arena_copy(evolution->arena, self.field_ids.data, self.field_ids.len);
    constraint->field_count = self.field_ids.len / sizeof(int32_t);
    if (self.text.failed || self.field_ids.failed || !constraint->condition ||
        !constraint->field_ids)
        status = tarn_fail_no_memory(err);
done:
    tarn_builder_free(&self.text);
    tarn_builder_free(&self.field_ids);
    return status;
}

static tarn_constraint *find(const tarn_definition *definition, const char *name)
{
    for (size_t i = 0; i < definition->constraint_count; i++)
        if (strcmp(definition->constraints[i].name, name) == 0)
            return &definition->constraints[i];
    return NULL;
}

static tarn_status fail_missing(const char *name, tarn_error *err)
{
    return tarn_fail(err, TARN_NOT_FOUND, "there is no constraint \"%.300s\"", name);
}

static tarn_status add(tarn_evolution *evolution, tarn_constraint constraint, tarn_error *err)
{
    tarn_definition *definition = &evolution->definition;
    const tarn_constraint *namesake = find(definition, constraint.name);
    size_t count = definition->constraint_count;

    if (!*constraint.name || strlen(constraint.name) > NAME_MAX_BYTES)
        return tarn_fail(err, TARN_INVALID, "a constraint's name must be 1 to %d bytes",
                         NAME_MAX_BYTES);
    TARN_TRY(bind(evolution, &definition->schema, &constraint, err));
    if (namesake && namesake->is_pending && namesake->is_not_null == constraint.is_not_null &&
        strcmp(namesake->condition, constraint.condition) == 0)
        return TARN_OK;
    if (namesake)
        return tarn_fail(err, TARN_EXISTS, "there is a constraint \"%s\" already: %.300s",
                         namesake->name, namesake->condition);
    if (count == TARN_CONSTRAINTS_MAX)
        return tarn_fail(err, TARN_TOO_LARGE, "a table has at most %d constraints",
                         TARN_CONSTRAINTS_MAX);

    tarn_constraint *constraints = TARN_ARENA_NEW(evolution->arena, tarn_constraint, count + 1);
    if (!constraints)
        return tarn_fail_no_memory(err);
    memcpy(constraints, definition->constraints, count * sizeof constraint);
    constraint.is_pending = true;
    constraints[definition->constraint_count++] = constraint;
    definition->constraints = constraints;
    tarn_builder_printf(tarn_evolution_tell(evolution, "add constraint"), "%s: %s", constraint.name,
                        constraint.condition);
    return TARN_OK;
}

tarn_status tarn_constraint_add_check(tarn_evolution *evolution, const char *name,
                                      const char *condition, int64_t version, tarn_error *err)
{
    return add(evolution,
               (tarn_constraint){.name = name, .condition = condition, .added_version = version},
               err);
}

tarn_status tarn_constraint_add_not_null(tarn_evolution *evolution, const char *name,
                                         const char *column, int64_t version, tarn_error *err)
{
    const tarn_definition *definition = &evolution->definition;
    const tarn_field *field = NULL;
    tarn_constraint constraint = {.name = name, .is_not_null = true, .added_version = version};
    tarn_builder text = {0};

    TARN_TRY(tarn_schema_require(&definition->schema, column, &field, err));
    if (!field->nullable)
        return tarn_fail(err, TARN_EXISTS, "\"%.200s\" is NOT NULL already", field->name);
    if (!*name) {
        size_t len = strnlen(field->name, NAME_MAX_BYTES - strlen(NOT_NULL_SUFFIX));
        len = tarn_utf8_valid_prefix((const uint8_t *)field->name, len);
        constraint.name =
            tarn_arena_printf(evolution->arena, "%.*s" NOT_NULL_SUFFIX, (int)len, field->name);
    }
    spell_name(field->name, &text);
    tarn_builder_text(&text, " IS NOT NULL");
    constraint.condition = tarn_builder_string(&text);
    tarn_status status = constraint.name && !text.failed ? TARN_OK : tarn_fail_no_memory(err);

    const tarn_constraint *other = tarn_definition_not_null_on(definition, field->id);
    if (status == TARN_OK && other && strcmp(other->name, constraint.name) != 0)
        status = tarn_fail(err, TARN_EXISTS, "it is being made NOT NULL already, as \"%s\"",
                           other->name);
    if (status == TARN_OK)
        status = add(evolution, constraint, err);
    tarn_builder_free(&text);
    return status;
}

static void set_nullable(tarn_definition *definition, const tarn_constraint *constraint,
                         bool nullable)
{
    for (size_t i = 0; constraint->is_not_null && i < definition->schema.child_count; i++)
        if (definition->schema.children[i].id == constraint->field_ids[0])
            definition->schema.children[i].nullable = nullable;
}

tarn_status tarn_constraint_confirm(tarn_evolution *evolution, const char *name,
                                    int64_t scanned_version, tarn_error *err)
{
    tarn_constraint *constraint = find(&evolution->definition, name);

    if (!constraint)
        return fail_missing(name, err);
    if (scanned_version < constraint->added_version)
        return tarn_fail(err, TARN_CONFLICT,
                         "it was added in version %" PRId64 ", so the rows of version %" PRId64
                         " prove nothing; check them again",
                         constraint->added_version, scanned_version);
    if (!constraint->is_pending)
        return TARN_OK;
    constraint->is_pending = false;
    constraint->scanned_version = scanned_version;
    set_nullable(&evolution->definition, constraint, false);
    tarn_builder_text(tarn_evolution_tell(evolution, "confirm constraint"), name);
    return TARN_OK;
}

tarn_status tarn_constraint_drop(tarn_evolution *evolution, const char *name, tarn_error *err)
{
    const tarn_constraint *constraint = find(&evolution->definition, name);

    if (!constraint)
        return fail_missing(name, err);
    set_nullable(&evolution->definition, constraint, true);
    tarn_definition_remove_constraint(&evolution->definition, constraint);
    tarn_builder_text(tarn_evolution_tell(evolution, "drop constraint"), name);
    return TARN_OK;
}

tarn_status tarn_constraint_follow(tarn_evolution *evolution, const tarn_schema *before,
                                   tarn_error *err)
{
    const tarn_definition *definition = &evolution->definition;

    for (size_t i = 0; i < definition->constraint_count; i++) {
        tarn_constraint *constraint = &definition->constraints[i];
        tarn_status status = bind(evolution, before, constraint, err);

        if (status == TARN_OK)
            status = bind(evolution, &definition->schema, constraint, err);
        if (status != TARN_OK) {
            tarn_error_prefix(err, "the constraint \"%s\"", constraint->name);
            return status;
        }
    }
    return TARN_OK;
}
