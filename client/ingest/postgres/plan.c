#include "client/ingest/postgres/plan.h"

#include "client/ingest/postgres/catalog.h"
#include "common/base/arithmetic.h"

const mirror_column *mirror_plan_successor(const mirror_column *column, const mirror_table *after)
{
    const mirror_column *next = mirror_table_column(after, column->number);

    return next && mirror_type_fits(&column->type, &next->type) ? next : NULL;
}

static bool has_another_key(const mirror_table *before, const mirror_table *after)
{
    for (size_t i = 0; i < before->column_count; i++) {
        const mirror_column *next = mirror_plan_successor(&before->columns[i], after);
        if (before->columns[i].is_key != (next && next->is_key))
            return true;
    }
    for (size_t i = 0; i < after->column_count; i++)
        if (after->columns[i].is_key && !mirror_table_column(before, after->columns[i].number))
            return true;
    return false;
}

bool mirror_plan_needs_new_table(const mirror_table *before, const mirror_table *after)
{
    if (!before || before->lake_id == 0 || has_another_key(before, after))
        return true;
    /* A table cannot lose its last column. */
    for (size_t i = 0; i < before->column_count; i++)
        if (mirror_plan_successor(&before->columns[i], after))
            return false;
    return true;
}

/* Whether the values that a column had print as they did. */
static bool reads_alike(const mirror_column *before, const mirror_column *after)
{
    return before->type.base == after->type.base && before->type.is_array == after->type.is_array &&
           mirror_type_fits(&before->type, &after->type) &&
           before->labels_len <= after->labels_len &&
           before->labels_hash == mirror_labels_hash(after->labels, before->labels_len);
}

static const char *columns_reason(const mirror_table *before, const mirror_table *after)
{
    bool is_rewritten = !after->is_partitioned && before->parts[0].file != after->parts[0].file;
    size_t added = 0;

    for (size_t i = 0; i < after->column_count; i++) {
        const mirror_column *column = &after->columns[i];
        const mirror_column *was = mirror_table_column(before, column->number);
        if (was && !reads_alike(was, column))
            return "a column's type has changed";
        if (is_rewritten && (!was || was->altered_by != column->altered_by))
            return "ALTER TABLE has rewritten it";
        if (!was && (column->fills_old_rows || column->number <= before->last_number))
            return "a column has come with values";
        added += !was;
    }

    bool has_dropped = after->column_count - added < before->column_count;
    if ((added > 0 && has_dropped) || before->last_number + added != after->last_number)
        return "columns have been both added and dropped";
    return NULL;
}

static const char *partitions_reason(const mirror_table *before, const mirror_table *after)
{
    for (size_t i = 0; i < before->part_count; i++) {
        const mirror_part *part = mirror_table_part(after, before->parts[i].oid);
        if (!part || part->attachment != before->parts[i].attachment)
            return "a partition has been dropped or detached";
        if (part->file != before->parts[i].file)
            return "a partition has been truncated or rewritten";
    }
    for (size_t i = 0; i < after->part_count; i++)
        if (!after->parts[i].is_empty && !mirror_table_part(before, after->parts[i].oid))
            return "a partition has come with rows";
    return NULL;
}

static const char *definition_reason(const mirror_table *before, const mirror_table *after)
{
    /* Under FULL, the stream would not show that the key was gone for a while. */
    bool hides_key = before->identity == 'f' || after->identity == 'f';

    if (has_another_key(before, after) || (hides_key && before->primary_key != after->primary_key))
        return "its key has changed";
    if (before->is_watched != after->is_watched)
        return "its replica identity has changed";
    if (before->membership != after->membership)
        return "its publication has been altered";

    const char *reason = columns_reason(before, after);
    return reason || !after->is_partitioned ? reason : partitions_reason(before, after);
}

const char *mirror_plan_copy_reason(const mirror_table *before, const mirror_table *after)
{
    if (!before)
        return "it is new";
    if (before->stale_reason)
        return before->stale_reason;
    if (before->lake_id == 0)
        return "the lake's table has been dropped";

    const char *reason = definition_reason(before, after);
    if (!reason && before->activity != after->activity)
        return "rows may have been updated or deleted, and it has no replica identity";
    return reason;
}

static bool has_same_columns(const mirror_table *before, const mirror_table *after)
{
    if (before->column_count != after->column_count)
        return false;
    for (size_t i = 0; i < after->column_count; i++)
        if (strcmp(before->columns[i].name, after->columns[i].name) != 0 ||
            before->columns[i].type.precision != after->columns[i].type.precision)
            return false;
    return true;
}

mirror_difference mirror_plan_compare_table(const mirror_table *before, const mirror_table *after)
{
    if (!before)
        return MIRROR_CAN_WAIT;
    if (!after || definition_reason(before, after) || !has_same_columns(before, after) ||
        before->part_count != after->part_count || before->identity != after->identity ||
        strcmp(before->space, after->space) != 0 || strcmp(before->name, after->name) != 0)
        return MIRROR_URGENT;
    return before->activity == after->activity ? MIRROR_SAME : MIRROR_CAN_WAIT;
}

mirror_difference mirror_plan_compare(const mirror_tables *before, const mirror_tables *after)
{
    mirror_difference most = after->count > before->count ? MIRROR_CAN_WAIT : MIRROR_SAME;

    for (size_t i = 0; i < before->count; i++) {
        const mirror_table *table = &before->items[i];
        mirror_difference difference =
            mirror_plan_compare_table(table, mirror_tables_find(after, table->oid));
        most = TARN_MAX(most, difference);
    }
    return most;
}

void mirror_plan_absorb(mirror_tables *before, const mirror_tables *after)
{
    for (size_t i = 0; i < before->count; i++) {
        mirror_table *table = &before->items[i];
        const mirror_table *now = mirror_tables_find(after, table->oid);
        table->primary_key = now->primary_key;
        for (size_t j = 0; j < table->part_count; j++)
            table->parts[j].file = now->parts[j].file;
        for (size_t j = 0; j < table->column_count; j++) {
            table->columns[j].altered_by = now->columns[j].altered_by;
            table->columns[j].labels_len = now->columns[j].labels_len;
            table->columns[j].labels_hash = now->columns[j].labels_hash;
        }
    }
}
