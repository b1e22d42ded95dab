#include "common/wire/alteration.h"

#include "common/expr/constraint.h"
#include "common/types/schema_index.h"
#include "common/types/syntax.h"
#include "common/wire/definition.h"

#include <inttypes.h>

#define KIND(name) TARN__V1__ALTERATION__KIND__KIND_##name

static tarn_status parse_type(tarn_arena *arena, const char *text, tarn_type *out, tarn_error *err)
{
    const char *rest = text;

    if (tarn_type_parse_prefix(arena, &rest, out, NULL) == TARN_OK &&
        tarn_syntax_accept_words(&rest, "not null"))
        return tarn_fail(err, TARN_INVALID,
                         "NOT NULL cannot come with the type, as the rows that are there must "
                         "be checked first; give them values, then add NOT NULL");
    TARN_TRY(tarn_type_parse(arena, text, out, err));
    return tarn_schema_check(out, err);
}

static tarn_status apply(tarn_evolution *evolution, const Tarn__V1__Alteration *step,
                         int64_t version, tarn_error *err)
{
    tarn_type type;

    switch (step->kind) {
    case KIND(ADD):
        TARN_TRY(parse_type(evolution->arena, step->type, &type, err));
        return tarn_evolve_add(evolution, step->column, &type, step->merge, step->may_exist, err);
    case KIND(DROP):
        return tarn_evolve_drop(evolution, step->column, err);
    case KIND(RENAME):
        return tarn_evolve_rename(evolution, step->column, step->name, err);
    case KIND(WIDEN):
        TARN_TRY(parse_type(evolution->arena, step->type, &type, err));
        return tarn_evolve_widen(evolution, step->column, &type, err);
    case KIND(DROP_NOT_NULL):
        return tarn_evolve_allow_null(evolution, step->column, err);
    case KIND(DROP_CONSTRAINT):
        return tarn_constraint_drop(evolution, step->name, err);
    case KIND(ADD_CHECK):
        return tarn_constraint_add_check(evolution, step->name, step->condition, version, err);
    case KIND(ADD_NOT_NULL):
        return tarn_constraint_add_not_null(evolution, step->name, step->column, version, err);
    default:
        if (step->scanned_version >= version)
            return tarn_fail(err, TARN_INVALID, "there is no version %" PRId64 " to have scanned",
                             step->scanned_version);
        return tarn_constraint_confirm(evolution, step->name, step->scanned_version, err);
    }
}

static tarn_status apply_and_explain(tarn_evolution *evolution, const Tarn__V1__Alteration *step,
                                     int64_t version, tarn_error *err)
{
    static const char *const verbs[] = {
        [KIND(ADD)] = "add",
        [KIND(DROP)] = "drop",
        [KIND(RENAME)] = "rename",
        [KIND(WIDEN)] = "widen",
        [KIND(DROP_NOT_NULL)] = "allow NULL in",
        [KIND(DROP_CONSTRAINT)] = "drop the constraint",
        [KIND(ADD_CHECK)] = "add the constraint",
        [KIND(ADD_NOT_NULL)] = "forbid NULL in",
        [KIND(CONFIRM)] = "confirm the constraint",
    };

    if ((size_t)step->kind >= TARN_COUNT(verbs) || !verbs[step->kind])
        return tarn_fail(err, TARN_INVALID, "there is no alteration of kind %d", (int)step->kind);
    tarn_status status = apply(evolution, step, version, err);
    if (status != TARN_OK)
        tarn_error_prefix(err, "cannot %s \"%.200s\"", verbs[step->kind],
                          *step->column ? step->column : step->name);
    return status;
}

static bool adds_constraint(const Tarn__V1__Alteration *step)
{
    return step->kind == KIND(ADD_CHECK) || step->kind == KIND(ADD_NOT_NULL);
}

static tarn_status apply_some(tarn_evolution *evolution, const Tarn__V1__Change *change,
                              bool constraints, int64_t version, tarn_error *err)
{
    for (size_t i = 0; i < change->n_alterations; i++)
        if (adds_constraint(change->alterations[i]) == constraints)
            TARN_TRY(apply_and_explain(evolution, change->alterations[i], version, err));
    return TARN_OK;
}

/* A writer has folded the rows of each key by the operators of its draft. */
static tarn_status merge_draft(tarn_evolution *evolution, const Tarn__V1__Definition *message,
                               tarn_error *err)
{
    const tarn_definition *table = &evolution->definition;
    tarn_definition draft;
    tarn_schema_index index;

    TARN_TRY(tarn_wire_definition_decode(evolution->arena, message, &draft, err));
    TARN_TRY(tarn_schema_index_build(evolution->arena, &draft.schema, &index, err));
    for (size_t i = 0; i < table->schema.child_count; i++) {
        const tarn_field *column = &table->schema.children[i];
        const tarn_field *same = tarn_schema_index_find_id(&index, column->id);

        if (same && draft.operators[same - draft.schema.children] != table->operators[i])
            return tarn_fail(err, TARN_CONFLICT,
                             "\"%.200s\" was given the operator %s while this write was adding it; "
                             "nothing was changed, so run it again",
                             column->name, tarn_merge_operator_name(table->operators[i]));
    }
    return tarn_evolve_merge_draft(evolution, &draft.schema, err);
}

tarn_status tarn_wire_alter(tarn_evolution *evolution, const tarn_definition *before,
                            const Tarn__V1__Change *change, int64_t version, tarn_error *err)
{
    if (change->n_alterations + change->n_drafts > TARN_ALTERATIONS_MAX)
        return tarn_fail(err, TARN_TOO_LARGE, "one version takes at most %d schema changes",
                         TARN_ALTERATIONS_MAX);
    for (size_t i = 0; i < change->n_drafts; i++)
        TARN_TRY(merge_draft(evolution, change->drafts[i], err));
    /* New constraints come last, when the columns have the names that they will keep. */
    TARN_TRY(apply_some(evolution, change, false, version, err));
    TARN_TRY(tarn_evolution_finish(evolution, err));
    TARN_TRY(tarn_constraint_follow(evolution, &before->schema, err));
    TARN_TRY(apply_some(evolution, change, true, version, err));
    return tarn_builder_check(&evolution->story, err);
}
