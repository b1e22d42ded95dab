#include "client/table/write/checks.h"

#include "client/arrow/select.h"
#include "client/compute/evaluate.h"
#include "common/expr/node.h"

#include <stdlib.h>

typedef struct tarn_tie {
    size_t *columns;
    size_t count;
} tie;

static const char *name_of(const tarn_check *check, size_t column)
{
    return check->definition->schema.children[column].name;
}

/* A minimum or a maximum is one of the values given, but not from the same row as its neighbours.
 */
static tarn_status check_operator(const tarn_check *check, size_t column, bool is_tied,
                                  tarn_error *err)
{
    tarn_merge_operator merge = check->definition->operators[column];
    bool computes = merge == TARN_MERGE_SUM || merge == TARN_MERGE_CONCAT;

    if (!computes && !(is_tied && (merge == TARN_MERGE_MIN || merge == TARN_MERGE_MAX)))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "column '%s' is merged by %s, so an upsert cannot know %s",
                     name_of(check, column), tarn_merge_operator_name(merge),
                     computes ? "what it will read as"
                              : "which values of the other columns it will be read with");
}

static tarn_status bind_part(tarn_arena *arena, tarn_check *check, const tarn_expr *part,
                             bool *reads, tarn_error *err)
{
    const tarn_definition *definition = check->definition;
    size_t column_count = definition->schema.child_count;
    size_t count = 0;

    memset(reads, false, column_count);
    tarn_expr_mark_columns(part, reads);
    for (size_t k = 0; k < definition->key_count; k++)
        reads[definition->key[k]] = false;
    for (size_t column = 0; column < column_count; column++)
        count += reads[column];

    tie tied = {.columns = TARN_ARENA_NEW(arena, size_t, count)};
    if (!tied.columns)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < column_count; column++) {
        if (!reads[column])
            continue;
        TARN_TRY(check_operator(check, column, count > 1, err));
        tied.columns[tied.count++] = column;
    }
    if (count > 1)
        check->ties[check->tie_count++] = tied;
    return TARN_OK;
}

static tarn_status bind_check(tarn_arena *arena, tarn_check *check, tarn_error *err)
{
    const tarn_definition *definition = check->definition;

    TARN_TRY(tarn_expr_compile_filter(arena, &definition->schema, check->constraint->condition,
                                      &check->condition, err));
    bool is_joined = check->condition->kind == TARN_EXPR_AND;
    size_t part_count = is_joined ? check->condition->arg_count : 1;
    check->reads = TARN_ARENA_NEW(arena, bool, definition->schema.child_count);
    check->ties = TARN_ARENA_NEW(arena, tie, part_count);
    if (!check->reads || !check->ties)
        return tarn_fail_no_memory(err);
    /* Whole rows compete by their sequence, and no operator turns values into a NULL. */
    bool merges = definition->key_count > 0 && definition->sequence == TARN_NO_COLUMN &&
                  !check->constraint->is_not_null;
    for (size_t i = 0; merges && i < part_count; i++)
        TARN_TRY(bind_part(arena, check, is_joined ? check->condition->args[i] : check->condition,
                           check->reads, err));
    tarn_expr_mark_columns(check->condition, check->reads);
    return TARN_OK;
}

tarn_status tarn_check_bind(tarn_arena *arena, const tarn_definition *definition,
                            const tarn_constraint *constraint, tarn_check *out, tarn_error *err)
{
    *out = (tarn_check){.definition = definition, .constraint = constraint};
    tarn_status status = bind_check(arena, out, err);
    if (status != TARN_OK)
        tarn_error_prefix(err, "constraint '%s' cannot be checked", constraint->name);
    return status;
}

tarn_status tarn_checks_bind(tarn_arena *arena, const tarn_definition *definition, tarn_checks *out,
                             tarn_error *err)
{
    *out = (tarn_checks){.items = TARN_ARENA_NEW(arena, tarn_check, definition->constraint_count)};
    if (!out->items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < definition->constraint_count; i++) {
        const tarn_constraint *constraint = &definition->constraints[i];
        if (!constraint->is_not_null || constraint->is_pending)
            TARN_TRY(
                tarn_check_bind(arena, definition, constraint, &out->items[out->count++], err));
    }
    return TARN_OK;
}

/* One check on one stored batch. */
typedef struct {
    const tarn_check *check;
    const tarn_batch *rows;
    const tarn_column *ops; /* these two may be NULL */
    const tarn_column *absent;
} inspection;

static bool carries(const inspection *self, size_t row, size_t column)
{
    int32_t id = self->check->definition->schema.children[column].id;

    return self->rows->children[column] &&
           !(self->absent && tarn_absent_has(tarn_column_bytes(self->absent, row), id));
}

/* Whether a put's value takes the place of the one beneath it. */
static bool sets(const inspection *self, size_t row, size_t column)
{
    return carries(self, row, column) &&
           (self->check->definition->operators[column] == TARN_MERGE_LAST ||
            tarn_column_is_valid(self->rows->children[column], row));
}

static tarn_status enforce_tie(const inspection *self, tie tied, tarn_referee *referee,
                               tarn_error *err)
{
    const tarn_constraint *constraint = self->check->constraint;
    tarn_error reason;

    for (size_t row = 0; row < self->rows->length; row++) {
        bool sets_first = sets(self, row, tied.columns[0]);
        size_t i = 1;
        while (i < tied.count && sets(self, row, tied.columns[i]) == sets_first)
            i++;
        if (i == tied.count || tarn_op_at(self->ops, row) != TARN_OP_PUT)
            continue;
        tarn_error_set(&reason, TARN_INVALID,
                       "constraint '%s' (%.200s) cannot be checked on a row that sets '%s' but not "
                       "'%s'; give both, or use an update",
                       constraint->name, constraint->condition,
                       name_of(self->check, tied.columns[sets_first ? 0 : i]),
                       name_of(self->check, tied.columns[sets_first ? i : 0]));
        TARN_TRY(referee->refuse(referee, row, reason.message, err));
    }
    return TARN_OK;
}

/* The columns that the check reads, in the rows at `places`, with NULL for what they leave out. */
static tarn_status as_new_rows(const inspection *self, const uint32_t *places, size_t count,
                               uint32_t *picks, tarn_batch **out, tarn_error *err)
{
    const tarn_schema *schema = &self->check->definition->schema;
    tarn_batch *rows = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_column_new(schema, count, &rows, err));
    for (size_t column = 0; column < schema->child_count; column++) {
        const tarn_column *values = self->rows->children[column];
        tarn_column **slot = &rows->children[column];
        if (!self->check->reads[column])
            continue;
        if (!values) {
            TARN_TRY_DONE(tarn_column_new_nulls(&schema->children[column].type, count, slot, err));
        } else if (!self->absent && count == values->length) {
            *slot = tarn_column_retain(values);
        } else {
            for (size_t i = 0; i < count; i++)
                picks[i] = carries(self, places[i], column) ? places[i] : TARN_NULL_ROW;
            TARN_TRY_DONE(tarn_column_take_or_null(values, picks, count, slot, err));
        }
    }
done:
    return tarn_column_yield(rows, status, out);
}

static tarn_status fail_broken(const tarn_check *check, const tarn_batch *rows, size_t row,
                               const tarn_error *cause, tarn_error *err)
{
    tarn_builder values = {0};

    tarn_row_describe(rows, row, check->reads, rows->child_count, &values);
    tarn_error_set(err, TARN_INVALID, "constraint '%s' (%.200s) is broken%s%s%s%s",
                   check->constraint->name, check->constraint->condition, values.len ? " by " : "",
                   tarn_builder_string(&values), cause ? ": " : "", cause ? cause->message : "");
    tarn_builder_free(&values);
    return TARN_INVALID;
}

static tarn_status try_condition(const void *context, const tarn_batch *rows, tarn_error *err)
{
    const tarn_check *check = context;
    tarn_column *truths = NULL;
    tarn_error cause;
    tarn_status status =
        tarn_evaluate(check->condition, rows->children, rows->length, &truths, &cause);

    if (status != TARN_OK)
        return status == TARN_INVALID ? fail_broken(check, rows, 0, &cause, err)
                                      : tarn_error_copy(err, &cause);
    for (size_t row = 0; status == TARN_OK && row < rows->length; row++) {
        if (!((const uint8_t *)truths->values)[row] && tarn_column_is_valid(truths, row))
            status = rows->length == 1 ? fail_broken(check, rows, row, NULL, err) : TARN_INVALID;
    }
    tarn_column_release(truths);
    return status;
}

static tarn_status enforce_condition(const inspection *self, tarn_referee *referee, tarn_error *err)
{
    size_t length = self->rows->length;
    uint32_t *places = malloc(2 * length * sizeof *places);
    size_t count = 0;
    tarn_batch *rows = NULL;

    if (!places)
        return tarn_fail_no_memory(err);
    for (uint32_t row = 0; row < length; row++) {
        places[count] = row;
        count += tarn_op_at(self->ops, row) != TARN_OP_DELETE;
    }
    tarn_status status = as_new_rows(self, places, count, places + length, &rows, err);
    if (status == TARN_OK)
        status =
            tarn_referee_try(referee, &(tarn_trial){try_condition, self->check, places}, rows, err);
    tarn_column_release(rows);
    free(places);
    return status;
}

tarn_status tarn_checks_enforce(const tarn_checks *checks, const tarn_batch *rows, bool are_puts,
                                tarn_referee *referee, tarn_error *err)
{
    for (size_t i = 0; i < checks->count; i++) {
        const tarn_check *check = &checks->items[i];
        tarn_column *const *hidden = rows->children + check->definition->schema.child_count;
        inspection self = {check, rows, hidden[0], hidden[1]};
        for (size_t t = 0; are_puts && t < check->tie_count; t++)
            TARN_TRY(enforce_tie(&self, check->ties[t], referee, err));
        TARN_TRY(enforce_condition(&self, referee, err));
    }
    return TARN_OK;
}

void tarn_checks_explain_lack(const tarn_definition *definition, size_t column, bool is_absent,
                              tarn_error *reason)
{
    const tarn_field *field = &definition->schema.children[column];
    const char *lack = is_absent ? "missing" : "NULL";

    if (tarn_definition_is_key(definition, column))
        tarn_error_set(reason, TARN_INVALID, "key column '%s' is %s", field->name, lack);
    else if (column == definition->sequence)
        tarn_error_set(reason, TARN_INVALID, "sequence column '%s' is %s", field->name, lack);
    else if (field->nullable)
        tarn_error_set(reason, TARN_INVALID,
                       "column '%s' is missing, and a table with a sequence takes whole rows",
                       field->name);
    else
        tarn_error_set(reason, TARN_INVALID, "column '%s' is %s, but the table says NOT NULL",
                       field->name, lack);
}
