#include "client/table/changes/entries.h"

#include "client/arrow/appender.h"
#include "client/arrow/select.h"
#include "client/compute/sameness.h"

/* Entries on their way to being a batch: rows of one or two batches that are laid end to end. */
typedef struct {
    const tarn_changelog *log;
    tarn_arena arena;
    uint32_t *rows;
    uint32_t *effects;
    int64_t *versions;
    size_t count;
} entry_list;

static tarn_status start_list(entry_list *list, size_t most, tarn_error *err)
{
    list->rows = TARN_ARENA_NEW(&list->arena, uint32_t, most);
    list->effects = TARN_ARENA_NEW(&list->arena, uint32_t, most);
    list->versions = TARN_ARENA_NEW(&list->arena, int64_t, most);
    return list->rows && list->effects && list->versions ? TARN_OK : tarn_fail_no_memory(err);
}

static void add_entry(entry_list *list, size_t row, tarn_effect effect, int64_t version)
{
    list->rows[list->count] = (uint32_t)row;
    list->effects[list->count] = effect;
    list->versions[list->count++] = version;
}

static tarn_status name_effects(const entry_list *list, tarn_column **out, tarn_error *err)
{
    static const char *const FULL[] = {"insert", "update_before", "update_after", "delete"};
    static const char *const RAW[] = {"upsert", "delete", "upsert", "delete"};
    const char *const *words = list->log->absent == TARN_NO_COLUMN ? FULL : RAW;
    tarn_appender *appender = NULL;
    tarn_column *names = NULL;

    TARN_TRY(tarn_appender_new(tarn_type_simple(TARN_TYPE_STRING), &appender, err));
    for (size_t i = 0; i < TARN_COUNT(FULL); i++)
        tarn_appender_value(appender, &(tarn_value){.bytes = tarn_bytes_of(words[i])});
    tarn_status status = tarn_appender_finish(appender, &names, err);
    if (status == TARN_OK)
        status = tarn_column_take(names, list->effects, list->count, out, err);
    tarn_column_release(names);
    tarn_appender_free(appender);
    return status;
}

static tarn_status name_absent(const tarn_changelog *log, const tarn_batch *rows, tarn_column **out,
                               tarn_error *err)
{
    const tarn_stored *stored = &log->of_table.table->stored;
    const tarn_type *type = &log->of_view.schema.children[log->absent].type;
    const tarn_column *bitmaps = rows->children[stored->absent];
    tarn_appender *lists = NULL;

    if (!bitmaps)
        return tarn_column_new_nulls(type, rows->length, out, err);
    TARN_TRY(tarn_appender_new(type, &lists, err));
    for (size_t row = 0; row < rows->length; row++) {
        tarn_bytes bitmap = tarn_column_bytes(bitmaps, row);
        bool lacks = false;
        for (size_t column = 0; bitmap.len > 0 && column < stored->op; column++) {
            const tarn_field *field = &stored->schema.children[column];
            if (!tarn_absent_has(bitmap, field->id))
                continue;
            tarn_appender_value(tarn_appender_child(lists, 0),
                                &(tarn_value){.bytes = tarn_bytes_of(field->name)});
            lacks = true;
        }
        (lacks ? tarn_appender_end_row : tarn_appender_null)(lists);
    }
    tarn_status status = tarn_appender_finish(lists, out, err);
    tarn_appender_free(lists);
    return status;
}

/* `rows` is a stored batch with one row for each entry. */
static tarn_status label(const entry_list *list, const tarn_batch *rows, tarn_batch **out,
                         tarn_error *err)
{
    const tarn_changelog *log = list->log;
    tarn_batch *batch = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_column_new(&log->of_view.schema, list->count, &batch, err));
    tarn_column **columns = batch->children;
    for (size_t column = 0; column < log->change; column++)
        columns[column] = tarn_column_retain(rows->children[column]);
    TARN_TRY_DONE(name_effects(list, &columns[log->change], err));
    TARN_TRY_DONE(tarn_column_new(tarn_type_simple(TARN_TYPE_INT64), list->count,
                                  &columns[log->version], err));
    memcpy(columns[log->version]->values, list->versions, list->count * sizeof(int64_t));
    if (log->absent != TARN_NO_COLUMN)
        status = name_absent(log, rows, &columns[log->absent], err);
done:
    return tarn_column_yield(batch, status, out);
}

tarn_status tarn_entries_of(const tarn_changelog *log, const tarn_batch *rows, tarn_effect effect,
                            int64_t version, tarn_batch **out, tarn_error *err)
{
    entry_list list = {.log = log};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(start_list(&list, rows->length, err));
    for (size_t row = 0; row < rows->length; row++)
        add_entry(&list, row, effect, version);
    status = label(&list, rows, out, err);
done:
    tarn_arena_free(&list.arena);
    return status;
}

static tarn_op op_of(const tarn_changelog *log, const tarn_batch *rows, size_t row)
{
    return tarn_op_at(rows->children[log->of_table.table->stored.op], row);
}

/* Without operators, an upsert of a whole row needs no delete before it. */
static bool gives_old_rows(const tarn_changelog *log)
{
    return !log->is_raw || log->has_operators;
}

tarn_status tarn_entries_of_writes(const tarn_changelog *log, const tarn_batch *rows,
                                   int64_t version, tarn_batch **out, tarn_error *err)
{
    entry_list list = {.log = log};
    tarn_batch *doubled = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(start_list(&list, 2 * rows->length, err));
    for (size_t row = 0; row < rows->length; row++) {
        tarn_op op = op_of(log, rows, row);
        if (op == TARN_OP_DELETE || (op == TARN_OP_REPLACE && gives_old_rows(log)))
            add_entry(&list, row, TARN_EFFECT_DELETE, version);
        if (op != TARN_OP_DELETE)
            add_entry(&list, row, TARN_EFFECT_INSERT, version);
    }
    if (list.count > rows->length)
        TARN_TRY_DONE(tarn_column_take(rows, list.rows, list.count, &doubled, err));
    status = label(&list, doubled ? doubled : rows, out, err);
done:
    tarn_column_release(doubled);
    tarn_arena_free(&list.arena);
    return status;
}

static bool is_there(const tarn_changelog *log, const tarn_batch *rows, uint32_t row)
{
    return row != TARN_NULL_ROW && op_of(log, rows, row) != TARN_OP_DELETE;
}

/* Lists, in order, the pairs of two rows that are the same in every column. */
static tarn_status find_unchanged(entry_list *list, const tarn_batch *const sides[2],
                                  const tarn_row_pair *pairs, size_t count, tarn_row_matches *out,
                                  tarn_error *err)
{
    const tarn_changelog *log = list->log;
    tarn_row_matches same = {TARN_ARENA_NEW(&list->arena, tarn_row_match, count), 0};

    if (!same.items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (is_there(log, sides[0], pairs[i].before) && is_there(log, sides[1], pairs[i].after))
            same.items[same.count++] = (tarn_row_match){pairs[i].before, pairs[i].after};
    }
    for (size_t column = 0; same.count > 0 && column < log->change; column++) {
        if (!tarn_definition_is_key(&log->of_table.table->definition, column))
            tarn_sameness_keep(sides[0]->children[column], sides[1]->children[column], &same);
    }
    *out = same;
    return TARN_OK;
}

static void list_differences(entry_list *list, const tarn_batch *const sides[2],
                             const tarn_row_pair *pairs, size_t count, tarn_row_matches same)
{
    size_t after_start = sides[0] ? sides[0]->length : 0;
    size_t skipped = 0;

    for (const tarn_row_pair *pair = pairs; pair < pairs + count; pair++) {
        if (skipped < same.count && same.items[skipped].right == pair->after) {
            skipped++;
            continue;
        }
        bool was = is_there(list->log, sides[0], pair->before);
        bool is = is_there(list->log, sides[1], pair->after);
        if (was && (!is || gives_old_rows(list->log)))
            add_entry(list, pair->before, is ? TARN_EFFECT_UPDATE_BEFORE : TARN_EFFECT_DELETE,
                      pair->version);
        if (is)
            add_entry(list, after_start + pair->after,
                      was ? TARN_EFFECT_UPDATE_AFTER : TARN_EFFECT_INSERT, pair->version);
    }
}

/* The entries' rows get text of their own, since they may be few of the rows of many pages. */
static tarn_status gather(entry_list *list, const tarn_batch *const sides[2], tarn_batch **out,
                          tarn_error *err)
{
    const tarn_batch *parts[2] = {sides[0] ? sides[0] : sides[1], sides[0] ? sides[1] : NULL};
    size_t length = parts[0]->length + (parts[1] ? parts[1]->length : 0);
    uint32_t *owners = TARN_ARENA_NEW(&list->arena, uint32_t, length);
    tarn_batch *rows = NULL;
    tarn_status status = TARN_OK;

    if (!owners)
        return tarn_fail_no_memory(err);
    for (size_t row = parts[0]->length; row < length; row++)
        owners[row] = 1;
    TARN_TRY(tarn_column_new(parts[0]->type, list->count, &rows, err));
    for (size_t column = 0; status == TARN_OK && column < list->log->change; column++) {
        tarn_column *values[2] = {parts[0]->children[column],
                                  parts[1] ? parts[1]->children[column] : NULL};
        tarn_column *taken = NULL;
        status = tarn_column_take_across(values, parts[1] ? 2 : 1, owners, list->rows, list->count,
                                         &taken, err);
        if (status == TARN_OK)
            status = tarn_column_compact(taken, &rows->children[column], err);
        tarn_column_release(taken);
    }
    return tarn_column_yield(rows, status, out);
}

tarn_status tarn_entries_of_pairs(const tarn_changelog *log, const tarn_batch *before,
                                  const tarn_batch *after, const tarn_row_pair *pairs, size_t count,
                                  tarn_batch **out, tarn_error *err)
{
    const tarn_batch *const sides[2] = {before, after};
    entry_list list = {.log = log};
    tarn_row_matches same;
    tarn_batch *rows = NULL;
    tarn_status status = TARN_OK;

    *out = NULL;
    TARN_TRY_DONE(start_list(&list, 2 * count, err));
    TARN_TRY_DONE(find_unchanged(&list, sides, pairs, count, &same, err));
    list_differences(&list, sides, pairs, count, same);
    if (list.count > 0) {
        TARN_TRY_DONE(gather(&list, sides, &rows, err));
        status = label(&list, rows, out, err);
    }
done:
    tarn_column_release(rows);
    tarn_arena_free(&list.arena);
    return status;
}
