#include "client/table/write/input.h"

#include "client/arrow/select.h"
#include "client/compute/cast.h"
#include "client/compute/evaluate.h"
#include "client/table/write/checks.h"
#include "client/table/write/mapping.h"
#include "client/table/write/triage.h"
#include "common/base/ascii.h"

#include <stdlib.h>

#define PARALLEL_VALUES 65536

typedef struct {
    tarn_input base;
    tarn_input_options options;
    const tarn_stored *stored;
    tarn_stream *source;
    tarn_arena arena;
    tarn_mapping mapping;
    tarn_checks checks;
    tarn_triage triage;
    size_t cast_count; /* columns whose types differ */
    /* The batch at hand. */
    const tarn_batch *given;
    tarn_batch *batch;
} conformer;

static tarn_status refuse(conformer *self, size_t row, const tarn_error *reason, tarn_error *err)
{
    return self->triage.referee.refuse(&self->triage.referee, row, reason->message, err);
}

/* Leaves the column NULL if some value does not fit. */
static tarn_status cast_column(void *context, size_t column, tarn_error *err)
{
    const conformer *self = context;
    const tarn_type *type = &self->stored->schema.children[column].type;
    size_t source = self->mapping.sources[column];
    tarn_column **out = &self->batch->children[column];
    tarn_error failure;

    if (!self->base.has[column])
        return TARN_OK;
    if (source == TARN_NO_COLUMN)
        return tarn_column_new_nulls(type, self->batch->length, out, err);
    tarn_status status =
        tarn_cast(self->given->children[source], type, TARN_CAST_BY_NAME, out, NULL, &failure);
    return status == TARN_OK || status == TARN_INVALID ? TARN_OK : tarn_error_copy(err, &failure);
}

static tarn_status try_cast(const void *context, const tarn_column *values, tarn_error *err)
{
    const tarn_field *field = context;
    tarn_column *cast = NULL;
    tarn_status status = tarn_cast(values, &field->type, TARN_CAST_BY_NAME, &cast, NULL, err);

    tarn_column_release(cast);
    if (status == TARN_INVALID && tarn_type_widens(&field->type, values->type)) {
        tarn_error cause = *err;
        tarn_error_set(err, status, "%s; with --evolve, the column widens to %s", cause.message,
                       tarn_type_name(values->type).text);
    }
    if (status != TARN_OK)
        tarn_error_prefix(err, "column '%s'", field->name);
    return status;
}

static tarn_status cast_what_fits(conformer *self, size_t column, tarn_error *err)
{
    const tarn_field *field = &self->stored->schema.children[column];
    const tarn_column *given = self->given->children[self->mapping.sources[column]];
    tarn_column *fitting = NULL;

    TARN_TRY(
        tarn_referee_try(&self->triage.referee, &(tarn_trial){try_cast, field, NULL}, given, err));
    TARN_TRY(tarn_triage_blank(&self->triage, given, &fitting, err));
    tarn_status status = tarn_cast(fitting, &field->type, TARN_CAST_BY_NAME,
                                   &self->batch->children[column], NULL, err);
    tarn_column_release(fitting);
    return status;
}

/* An update's old row is deleted first, so that a changelog also replays into a sum. */
static tarn_status parse_change(tarn_bytes text, uint8_t *op, tarn_error *err)
{
    if (text.len == 0 || tarn_ascii_spells(text, "insert") || tarn_ascii_spells(text, "upsert") ||
        tarn_ascii_spells(text, "update_after"))
        *op = TARN_OP_PUT;
    else if (tarn_ascii_spells(text, "delete") || tarn_ascii_spells(text, "update_before"))
        *op = TARN_OP_DELETE;
    else
        return tarn_fail(err, TARN_INVALID,
                         TARN_INPUT_CHANGE " is '%.*s', not insert, upsert, update_before, "
                                           "update_after or delete",
                         (int)TARN_MIN(text.len, sizeof(tarn_short_text)), (const char *)text.data);
    return TARN_OK;
}

static tarn_status mark_deletes(conformer *self, tarn_error *err)
{
    const tarn_stored *stored = self->stored;
    bool deletes_all = self->options.mode == TARN_WRITE_DELETE_KEYS;
    tarn_column **ops = &self->batch->children[stored->op];
    tarn_error reason;

    if (!deletes_all && self->mapping.change == TARN_NO_COLUMN)
        return TARN_OK;
    TARN_TRY(
        tarn_column_new(&stored->schema.children[stored->op].type, self->batch->length, ops, err));
    memset((*ops)->values, TARN_OP_DELETE, self->batch->length);
    for (size_t row = 0; !deletes_all && row < self->batch->length; row++) {
        tarn_bytes change = tarn_column_bytes(self->given->children[self->mapping.change], row);
        if (parse_change(change, (uint8_t *)(*ops)->values + row, &reason) != TARN_OK)
            TARN_TRY(refuse(self, row, &reason, err));
    }
    return TARN_OK;
}

static tarn_status name_absent(const conformer *self, tarn_bytes name, uint8_t *bitmap,
                               tarn_error *err)
{
    char text[TARN_FIELD_NAME_MAX_BYTES + 1] = "";

    memcpy(text, name.data, TARN_MIN(name.len, TARN_FIELD_NAME_MAX_BYTES));
    const tarn_field *field = tarn_schema_index_find(&self->mapping.columns, text);
    if (!field || strlen(text) != name.len)
        return tarn_fail(err, TARN_INVALID, TARN_INPUT_ABSENT " names '%s', which is not a column",
                         text);
    tarn_absent_add(bitmap, field->id);
    return TARN_OK;
}

static bool repeats_names(const tarn_column *lists, size_t row)
{
    const uint32_t *at = lists->offsets + row;

    if (row == 0 || at[1] - at[0] != at[0] - at[-1])
        return false;
    for (uint32_t i = 0; i < at[1] - at[0]; i++) {
        if (!tarn_bytes_equal(tarn_column_bytes(lists->children[0], at[0] + i),
                              tarn_column_bytes(lists->children[0], at[-1] + i)))
            return false;
    }
    return true;
}

static tarn_status mark_absent(conformer *self, tarn_error *err)
{
    const tarn_column *lists = self->given->children[self->mapping.absent];
    const tarn_column *names = lists->children[0];
    size_t len = tarn_stored_absent_bytes(self->stored);
    tarn_absent_builder builder = {0};
    tarn_status naming = TARN_OK;
    tarn_error reason;
    tarn_status status = TARN_OK;

    if (names->type->kind == TARN_TYPE_NULL || lists->offsets[0] == lists->offsets[lists->length])
        return TARN_OK;
    uint8_t *bitmap = malloc(len);
    if (!bitmap)
        return tarn_fail_no_memory(err);
    for (size_t row = 0; status == TARN_OK && row < lists->length; row++) {
        if (!repeats_names(lists, row)) {
            memset(bitmap, 0, len);
            naming = TARN_OK;
            for (size_t i = lists->offsets[row]; naming == TARN_OK && i < lists->offsets[row + 1];
                 i++)
                naming = name_absent(self, tarn_column_bytes(names, i), bitmap, &reason);
        }
        if (naming != TARN_OK)
            status = refuse(self, row, &reason, err);
        tarn_absent_append(&builder, (tarn_bytes){bitmap, len});
    }
    free(bitmap);
    tarn_status finished = tarn_absent_finish(
        &builder, &self->batch->children[self->stored->absent], status == TARN_OK ? err : NULL);
    return status == TARN_OK ? finished : status;
}

/* Filters and bounds see a lone file's values as stored, so what a row lacks must be NULL there. */
static tarn_status clear_absent(conformer *self, size_t column, uint32_t *picks, tarn_error *err)
{
    const tarn_column *absent = self->batch->children[self->stored->absent];
    int32_t id = self->stored->schema.children[column].id;
    tarn_column *values = self->batch->children[column];
    bool hides_values = false;

    for (uint32_t row = 0; values && row < values->length; row++) {
        bool lacks = tarn_absent_has(tarn_column_bytes(absent, row), id);
        picks[row] = lacks ? TARN_NULL_ROW : row;
        hides_values |= lacks && tarn_column_is_valid(values, row);
    }
    if (!hides_values)
        return TARN_OK;
    TARN_TRY(tarn_column_take_or_null(values, picks, values->length, &self->batch->children[column],
                                      err));
    tarn_column_release(values);
    return TARN_OK;
}

static tarn_status clear_all_absent(conformer *self, tarn_error *err)
{
    uint32_t *picks = malloc(self->batch->length * sizeof *picks);
    tarn_status status = picks ? TARN_OK : tarn_fail_no_memory(err);

    for (size_t column = 0; status == TARN_OK && column < self->stored->op; column++)
        status = clear_absent(self, column, picks, err);
    free(picks);
    return status;
}

/* A put may be a key's first row, so it must carry whatever cannot be NULL. */
static tarn_status check_column(conformer *self, size_t column, tarn_error *err)
{
    const tarn_definition *definition = self->stored->definition;
    const tarn_field *field = &definition->schema.children[column];
    const tarn_column *values = self->batch->children[column];
    const tarn_column *ops = self->batch->children[self->stored->op];
    const tarn_column *absent = self->batch->children[self->stored->absent];
    bool leads = tarn_stored_leads(self->stored, column);
    bool needs_value = leads || !field->nullable;
    bool is_given = self->mapping.sources[column] != TARN_NO_COLUMN;
    tarn_error reason;

    if (!needs_value && definition->sequence == TARN_NO_COLUMN)
        return TARN_OK;
    if (is_given && !absent && (!needs_value || tarn_column_null_count(values) == 0))
        return TARN_OK;
    for (size_t row = 0; row < self->batch->length; row++) {
        if (!leads && ops && ((const uint8_t *)ops->values)[row] == TARN_OP_DELETE)
            continue;
        bool is_absent =
            !is_given || (absent && tarn_absent_has(tarn_column_bytes(absent, row), field->id));
        if (is_absent || (needs_value && !tarn_column_is_valid(values, row))) {
            tarn_checks_explain_lack(definition, column, is_absent, &reason);
            TARN_TRY(refuse(self, row, &reason, err));
        }
    }
    return TARN_OK;
}

static tarn_status try_filter(const void *filter, const tarn_batch *rows, tarn_error *err)
{
    uint32_t *passing = malloc(rows->length * sizeof *passing);
    size_t count = 0;

    if (!passing)
        return tarn_fail_no_memory(err);
    tarn_status status =
        tarn_evaluate_filter(filter, rows->children, rows->length, passing, &count, err);
    free(passing);
    if (status != TARN_OK || count == rows->length)
        return status;
    return tarn_fail(err, TARN_INVALID, "it is outside the filter of the rows being overwritten");
}

static tarn_status conform(conformer *self, tarn_error *err)
{
    tarn_referee *referee = &self->triage.referee;
    bool is_large =
        self->cast_count > 1 && self->cast_count * self->batch->length >= PARALLEL_VALUES;

    TARN_TRY(tarn_pool_run(is_large ? self->options.pool : NULL, cast_column, self,
                           self->stored->op, err));
    for (size_t column = 0; column < self->stored->op; column++) {
        if (self->base.has[column] && !self->batch->children[column])
            TARN_TRY(cast_what_fits(self, column, err));
    }
    TARN_TRY(mark_deletes(self, err));
    if (self->mapping.absent != TARN_NO_COLUMN)
        TARN_TRY(mark_absent(self, err));
    if (self->batch->children[self->stored->absent])
        TARN_TRY(clear_all_absent(self, err));
    for (size_t column = 0; column < self->stored->op; column++)
        TARN_TRY(check_column(self, column, err));
    TARN_TRY(tarn_checks_enforce(&self->checks, self->batch, true, referee, err));
    if (!self->options.must_pass)
        return TARN_OK;
    return tarn_referee_try(referee, &(tarn_trial){try_filter, self->options.must_pass, NULL},
                            self->batch, err);
}

/* *out is NULL if no row is good. */
static tarn_status take_good_rows(conformer *self, const tarn_batch *given, tarn_batch **out,
                                  tarn_error *err)
{
    tarn_status status = TARN_OK;

    self->given = given;
    self->batch = NULL;
    TARN_TRY_DONE(tarn_triage_begin(&self->triage, given, err));
    TARN_TRY_DONE(tarn_column_new(&self->stored->schema, given->length, &self->batch, err));
    TARN_TRY_DONE(conform(self, err));
    status = tarn_triage_sift(&self->triage, self->batch, out, err);
done:
    tarn_triage_end(&self->triage);
    tarn_column_release(self->batch);
    return status;
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    conformer *self = (conformer *)stream;

    for (*out = NULL; !*out;) {
        tarn_batch *given = NULL;
        TARN_TRY(tarn_interrupt_check(self->options.interrupt, err));
        TARN_TRY(self->source->next(self->source, &given, err));
        if (!given)
            return TARN_OK;
        tarn_status status = take_good_rows(self, given, out, err);
        tarn_column_release(given);
        TARN_TRY(status);
    }
    self->base.rows += (*out)->length;
    return TARN_OK;
}

static void close_input(tarn_stream *stream)
{
    tarn_arena_free(&((conformer *)stream)->arena);
    free(stream);
}

/* Only an upsert can leave a column out. Elsewhere a missing column is NULL. */
static tarn_status choose_columns(conformer *self, tarn_error *err)
{
    const tarn_table_state *table = self->options.table;
    bool fills = !tarn_table_is_keyed(table) || self->options.mode == TARN_WRITE_OVERWRITE;
    bool *has = TARN_ARENA_NEW(&self->arena, bool, table->stored.op);

    if (!has)
        return tarn_fail_no_memory(err);
    for (size_t column = 0; column < table->stored.op; column++) {
        size_t source = self->mapping.sources[column];
        has[column] = fills || source != TARN_NO_COLUMN;
        self->cast_count += source != TARN_NO_COLUMN &&
                            !tarn_type_equal(&self->source->schema->children[source].type,
                                             &table->stored.schema.children[column].type);
    }
    self->base.has = has;
    return TARN_OK;
}

static tarn_status prepare(conformer *self, tarn_error *err)
{
    const tarn_input_options *options = &self->options;

    TARN_TRY(tarn_mapping_make(&self->arena, options->table, options->mode, self->source->schema,
                               &self->mapping, err));
    TARN_TRY(choose_columns(self, err));
    TARN_TRY(tarn_checks_bind(&self->arena, &options->table->definition, &self->checks, err));
    return tarn_triage_init(&self->arena, options->rejects, self->mapping.source, &self->triage,
                            err);
}

tarn_status tarn_input_open(const tarn_input_options *options, tarn_stream *source,
                            tarn_input **out, tarn_error *err)
{
    conformer *self = calloc(1, sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    self->options = *options;
    self->stored = &options->table->stored;
    self->source = source;
    self->base.stream = (tarn_stream){&self->stored->schema, next_batch, close_input};
    tarn_status status = prepare(self, err);
    if (status == TARN_OK)
        *out = &self->base;
    else
        close_input(&self->base.stream);
    return status;
}

void tarn_input_close(tarn_input *input)
{
    if (input)
        close_input(&input->stream);
}
