#include "server/catalog/pruner.h"

#include "common/wire/bounds.h"
#include "common/wire/message.h"

tarn_status tarn_pruner_init(tarn_pruner *pruner, tarn_arena *arena,
                             const tarn_definition *definition, const tarn_expr *filter,
                             tarn_error *err)
{
    *pruner = (tarn_pruner){.definition = definition, .filter = filter};
    if (definition->key_count == 0)
        return TARN_OK;

    bool *is_key = TARN_ARENA_NEW(arena, bool, definition->schema.child_count);
    pruner->buckets = TARN_ARENA_NEW(arena, bool, definition->bucket_count);
    if (!is_key || !pruner->buckets)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < definition->key_count; i++)
        is_key[definition->key[i]] = true;
    TARN_TRY(tarn_expr_restrict(arena, filter, is_key, &pruner->key_filter, err));
    TARN_TRY(tarn_prune_keys(arena, filter, definition, &pruner->keys, err));
    for (size_t i = 0; pruner->keys.is_finite && i < pruner->keys.count; i++)
        pruner->buckets[tarn_order_bucket(pruner->keys.values[i], definition->bucket_count)] = true;
    return TARN_OK;
}

static bool may_hold_a_key(const tarn_pruner *pruner, const Tarn__V1__PlannedFile *file)
{
    const tarn_points *keys = &pruner->keys;
    size_t first = 0;

    if (!keys->is_finite)
        return true;
    if (file->bucket_count == pruner->definition->bucket_count && !pruner->buckets[file->bucket])
        return false;
    for (size_t end = keys->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (tarn_bytes_compare(keys->values[middle], tarn_wire_bytes(file->key_lower)) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first < keys->count &&
           (file->key_upper.len == 0 ||
            tarn_bytes_compare(keys->values[first], tarn_wire_bytes(file->key_upper)) <= 0);
}

typedef struct {
    const tarn_schema *schema;
    tarn_bytes packed;
} file_bounds;

static void look_up_bounds(void *context, size_t column, tarn_bounds *out)
{
    const file_bounds *file = context;

    *out = tarn_wire_bounds_find(file->packed, &file->schema->children[column]);
}

tarn_status tarn_pruner_keeps(tarn_pruner *pruner, const Tarn__V1__PlannedFile *file,
                              tarn_bytes bounds, bool stands_alone, bool *out, tarn_error *err)
{
    tarn_bytes partition = tarn_wire_bytes(file->partition);
    const tarn_expr *filter = stands_alone ? pruner->filter : pruner->key_filter;
    file_bounds context = {&pruner->definition->schema, bounds};

    if (!pruner->has_partition || !tarn_bytes_equal(partition, pruner->partition)) {
        TARN_TRY(tarn_prune_partition(pruner->filter, pruner->definition, partition,
                                      &pruner->partition_match, err));
        pruner->partition = partition;
        pruner->has_partition = true;
    }
    *out = pruner->partition_match != TARN_MATCH_NONE && may_hold_a_key(pruner, file) &&
           (!filter || tarn_prune_may_match(filter, look_up_bounds, &context));
    return TARN_OK;
}
