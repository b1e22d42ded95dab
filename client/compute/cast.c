#include "client/compute/cast.h"

#include "client/arrow/appender.h"
#include "client/arrow/select.h"
#include "client/compute/cast_numbers.h"
#include "common/types/convert.h"
#include "common/types/schema_index.h"

typedef struct {
    tarn_arena scratch;
    tarn_cast_matching matching;
    size_t bad_row; /* in the column that failed; each enclosing list turns it into its own */
    tarn_error *err;
} caster;

static bool pairs_in_order(const caster *c, const tarn_type *from, const tarn_type *to)
{
    if (from->child_count != to->child_count)
        return false;
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *source = &from->children[i];
        bool by_id = c->matching == TARN_CAST_BY_ID && source->id != 0;
        if (by_id ? source->id != to->children[i].id
                  : strcmp(source->name, to->children[i].name) != 0)
            return false;
    }
    return true;
}

static const tarn_field *find_source(const caster *c, const tarn_schema_index *index,
                                     const tarn_field *target)
{
    if (c->matching == TARN_CAST_BY_NAME)
        return tarn_schema_index_find(index, target->name);
    const tarn_field *source = tarn_schema_index_find_id(index, target->id);
    if (source)
        return source;
    /* Files that others wrote may have no ids. */
    source = tarn_schema_index_find(index, target->name);
    return source && source->id == 0 ? source : NULL;
}

/*
 * For each field of `to`, that of `from`, or NULL. *out is itself NULL if they pair up in order,
 * as a map's key and value do whatever they are called.
 */
static tarn_status match_fields(caster *c, const tarn_type *from, const tarn_type *to,
                                bool is_entries, const tarn_field ***out)
{
    tarn_schema_index index;

    *out = NULL;
    if (is_entries || pairs_in_order(c, from, to))
        return TARN_OK;
    const tarn_field **sources = TARN_ARENA_NEW(&c->scratch, const tarn_field *, to->child_count);
    const tarn_field **targets = TARN_ARENA_NEW(&c->scratch, const tarn_field *, from->child_count);
    if (!sources || !targets)
        return tarn_fail_no_memory(c->err);
    TARN_TRY(tarn_schema_index_build(&c->scratch, from, &index, c->err));
    for (size_t i = 0; i < to->child_count; i++) {
        sources[i] = find_source(c, &index, &to->children[i]);
        if (!sources[i])
            continue;
        /* Of two fields that differ only in case, the exact one gets the values. */
        const tarn_field **target = &targets[sources[i] - from->children];
        if (!*target || strcmp(sources[i]->name, to->children[i].name) == 0)
            *target = &to->children[i];
    }
    for (size_t i = 0; i < to->child_count; i++)
        if (sources[i] && targets[sources[i] - from->children] != &to->children[i])
            sources[i] = NULL;
    for (size_t i = 0; i < from->child_count && c->matching == TARN_CAST_BY_NAME; i++)
        if (!targets[i])
            return tarn_fail(c->err, TARN_INVALID, "there is no field \"%.200s\" in %s",
                             from->children[i].name, tarn_type_name(to).text);
    *out = sources;
    return TARN_OK;
}

static tarn_status in_field(const caster *c, const tarn_field *field, tarn_status status)
{
    if (status == TARN_INVALID)
        tarn_error_prefix(c->err, "field \"%.200s\"", field->name);
    return status;
}

/* Polars has no maps, and holds one as a list of these. */
static bool lists_entries(const tarn_type *list)
{
    const tarn_type *item = &list->children[0].type;

    return item->kind == TARN_TYPE_STRUCT && item->child_count == 2 &&
           strcmp(item->children[0].name, "key") == 0 &&
           strcmp(item->children[1].name, "value") == 0;
}

static tarn_status check_type(caster *c, const tarn_type *from, const tarn_type *to,
                              bool is_entries)
{
    const tarn_field **sources = NULL;

    if (from == to || tarn_convert_is_implicit(from, to))
        return TARN_OK;
    if (tarn_type_is_list(from) && tarn_type_is_list(to) &&
        (from->kind == TARN_TYPE_MAP ? to->kind == TARN_TYPE_MAP
                                     : to->kind != TARN_TYPE_MAP || lists_entries(from)))
        return check_type(c, &from->children[0].type, &to->children[0].type,
                          to->kind == TARN_TYPE_MAP);
    if (from->kind != TARN_TYPE_STRUCT || to->kind != TARN_TYPE_STRUCT)
        return tarn_fail(c->err, TARN_INVALID, "cannot store %s as %s%s", tarn_type_name(from).text,
                         tarn_type_name(to).text,
                         from->kind == to->kind ? ": only one of them has a time zone" : "");
    TARN_TRY(match_fields(c, from, to, is_entries, &sources));
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *source = sources ? sources[i] : &from->children[i];
        const tarn_field *target = &to->children[i];
        if (source)
            TARN_TRY(in_field(c, target, check_type(c, &source->type, &target->type, false)));
    }
    return TARN_OK;
}

tarn_status tarn_cast_check(const tarn_type *from, const tarn_type *to, tarn_cast_matching matching,
                            tarn_error *err)
{
    caster c = {.matching = matching, .err = err};
    tarn_status status = check_type(&c, from, to, false);

    tarn_arena_free(&c.scratch);
    return status;
}

/* Whether every value of one flat type is, bit for bit, that value of the other. */
static bool is_relabelling(const tarn_type *from, const tarn_type *to)
{
    if (tarn_type_is_bytes(from) && tarn_type_is_bytes(to))
        return from->kind == to->kind || from->kind == TARN_TYPE_JSON ||
               to->kind == TARN_TYPE_BINARY;
    if (tarn_type_is_bytes(from) || tarn_type_is_bytes(to) ||
        tarn_type_width(from) != tarn_type_width(to))
        return false;
    return tarn_type_holds_bytes(from) || tarn_type_equal(from, to) || tarn_type_widens(from, to);
}

static tarn_status cast_rows(caster *c, const tarn_column *column, const tarn_type *to,
                             tarn_column **out)
{
    tarn_appender *appender = NULL;
    tarn_builder room = {0};
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_appender_new(to, &appender, c->err));
    for (size_t row = 0; row < column->length; row++) {
        tarn_value value = tarn_column_value(column, row);
        tarn_value result = value;
        c->bad_row = row;
        room.len = 0;
        if (!value.is_null)
            TARN_TRY_DONE(
                tarn_convert(column->type, &value, to, TARN_CONVERT_EXACT, &room, &result, c->err));
        tarn_appender_value(appender, &result);
    }
    status = tarn_appender_finish(appender, out, c->err);
done:
    tarn_builder_free(&room);
    tarn_appender_free(appender);
    return status;
}

static tarn_status cast_flat(caster *c, const tarn_column *column, const tarn_type *to,
                             tarn_column **out)
{
    tarn_column *result = NULL;

    if (is_relabelling(column->type, to))
        return tarn_column_share(column, to, 0, column->length, out, c->err);
    TARN_TRY(tarn_cast_numbers(column, to, &result, c->err));
    if (!result)
        return cast_rows(c, column, to, out);
    *out = result;
    return TARN_OK;
}

/* `parent_valid` excuses the rows in which an enclosing struct is null. */
static tarn_status check_nulls(caster *c, const tarn_field *field, const tarn_column *column,
                               const uint8_t *parent_valid)
{
    if (field->nullable || tarn_column_null_count(column) == 0)
        return TARN_OK;
    for (size_t row = 0; row < column->length; row++) {
        if (!column->valid[row] && (!parent_valid || parent_valid[row])) {
            c->bad_row = row;
            return tarn_fail(c->err, TARN_INVALID, "field \"%.200s\" cannot be null", field->name);
        }
    }
    return TARN_OK;
}

static tarn_status cast_column(caster *c, const tarn_column *column, const tarn_type *to,
                               bool is_entries, tarn_column **out);

static tarn_status cast_struct(caster *c, const tarn_column *column, const tarn_type *to,
                               bool is_entries, tarn_column **out)
{
    const tarn_type *from = column->type;
    const tarn_field **sources = NULL;
    tarn_column *result = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(match_fields(c, from, to, is_entries, &sources));
    TARN_TRY(tarn_column_share(column, to, 0, column->length, &result, c->err));
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *source = sources ? sources[i] : &from->children[i];
        const tarn_field *target = &to->children[i];
        const tarn_column *child = source ? column->children[source - from->children] : NULL;
        tarn_column **slot = &result->children[i];

        if (!source)
            TARN_TRY_DONE(tarn_column_new_nulls(&target->type, column->length, slot, c->err));
        else if (child)
            TARN_TRY_DONE(in_field(c, target, cast_column(c, child, &target->type, false, slot)));
        if (*slot)
            TARN_TRY_DONE(check_nulls(c, target, *slot, column->valid));
    }
done:
    return tarn_column_yield(result, status, out);
}

static tarn_status check_sizes(caster *c, const tarn_column *column, const tarn_type *to)
{
    if (to->kind != TARN_TYPE_FIXED_LIST ||
        (column->type->kind == TARN_TYPE_FIXED_LIST && column->type->size == to->size))
        return TARN_OK;
    for (size_t row = 0; row < column->length; row++) {
        size_t size = column->offsets[row + 1] - column->offsets[row];
        if (size != to->size && tarn_column_is_valid(column, row)) {
            c->bad_row = row;
            return tarn_fail(c->err, TARN_INVALID, "a list of %zu items is not a valid %s", size,
                             tarn_type_name(to).text);
        }
    }
    return TARN_OK;
}

static tarn_status start_offsets_at_zero(tarn_column *list, tarn_error *err)
{
    if (list->offsets[0] == 0)
        return TARN_OK;
    tarn_buffer *buffer = tarn_buffer_new((list->length + 1) * sizeof(uint32_t));
    if (!buffer)
        return tarn_fail_no_memory(err);

    uint32_t *offsets = (uint32_t *)buffer->data;
    for (size_t i = 0; i <= list->length; i++)
        offsets[i] = list->offsets[i] - list->offsets[0];
    tarn_buffer_release(list->values_buffer);
    list->values_buffer = buffer;
    list->offsets = offsets;
    return TARN_OK;
}

/* Items outside a slice are left out: they are not this column's to refuse. */
static tarn_status cast_list(caster *c, const tarn_column *column, const tarn_type *to,
                             tarn_column **out)
{
    const tarn_field *item = &to->children[0];
    size_t first = column->offsets[0];
    tarn_column *result = NULL;
    tarn_column *items = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(check_sizes(c, column, to));
    TARN_TRY(tarn_column_share(column, to, 0, column->length, &result, c->err));
    TARN_TRY_DONE(start_offsets_at_zero(result, c->err));
    TARN_TRY_DONE(tarn_column_slice(column->children[0], first, result->offsets[column->length],
                                    &items, c->err));
    status = cast_column(c, items, &item->type, to->kind == TARN_TYPE_MAP, &result->children[0]);
    if (status == TARN_OK)
        status = check_nulls(c, item, result->children[0], NULL);
    if (status == TARN_INVALID) {
        size_t row = 0;
        while (row + 1 < column->length && result->offsets[row + 1] <= c->bad_row)
            row++;
        c->bad_row = row;
    }
done:
    tarn_column_release(items);
    return tarn_column_yield(result, status, out);
}

static tarn_status cast_column(caster *c, const tarn_column *column, const tarn_type *to,
                               bool is_entries, tarn_column **out)
{
    if (column->type == to) {
        *out = tarn_column_retain(column);
        return TARN_OK;
    }
    if (column->type->kind == TARN_TYPE_NULL)
        return tarn_column_new_nulls(to, column->length, out, c->err);
    if (to->kind == TARN_TYPE_STRUCT)
        return cast_struct(c, column, to, is_entries, out);
    return tarn_type_is_list(to) ? cast_list(c, column, to, out) : cast_flat(c, column, to, out);
}

tarn_status tarn_cast(const tarn_column *column, const tarn_type *to, tarn_cast_matching matching,
                      tarn_column **out, size_t *bad_row, tarn_error *err)
{
    caster c = {.matching = matching, .err = err};
    tarn_status status = check_type(&c, column->type, to, false);

    if (status == TARN_OK)
        status = cast_column(&c, column, to, false, out);
    if (status != TARN_OK && bad_row)
        *bad_row = c.bad_row;
    tarn_arena_free(&c.scratch);
    return status;
}
