#include "common/types/schema_index.h"

#include "common/base/ascii.h"

#include <stdlib.h>

/* Names that differ only in case end up side by side. */
static int compare_names(const void *a, const void *b)
{
    const char *left = (*(const tarn_field *const *)a)->name;
    const char *right = (*(const tarn_field *const *)b)->name;
    int order = tarn_ascii_compare_caseless(left, right);

    return order ? order : strcmp(left, right);
}

static int compare_names_caseless(const void *a, const void *b)
{
    return tarn_ascii_compare_caseless((*(const tarn_field *const *)a)->name,
                                       (*(const tarn_field *const *)b)->name);
}

static int compare_ids(const void *a, const void *b)
{
    int32_t left = (*(const tarn_field *const *)a)->id;
    int32_t right = (*(const tarn_field *const *)b)->id;

    return (left > right) - (left < right);
}

tarn_status tarn_schema_index_build(tarn_arena *arena, const tarn_schema *schema,
                                    tarn_schema_index *out, tarn_error *err)
{
    size_t count = schema->child_count;
    const tarn_field **by_name = TARN_ARENA_NEW(arena, const tarn_field *, count);
    const tarn_field **by_id = TARN_ARENA_NEW(arena, const tarn_field *, count);

    if (!by_name || !by_id)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        by_name[i] = by_id[i] = &schema->children[i];
    qsort(by_name, count, sizeof(const tarn_field *), compare_names);
    qsort(by_id, count, sizeof(const tarn_field *), compare_ids);
    *out = (tarn_schema_index){.count = count, .by_name = by_name, .by_id = by_id};
    return TARN_OK;
}

static const tarn_field **search(const tarn_field **fields, size_t count, const tarn_field *key,
                                 int (*compare)(const void *, const void *))
{
    return bsearch(&key, fields, count, sizeof(const tarn_field *), compare);
}

const tarn_field *tarn_schema_index_find(const tarn_schema_index *index, const char *name)
{
    const tarn_field key = {.name = name};
    const tarn_field **first = index->by_name;
    const tarn_field **found = search(first, index->count, &key, compare_names);

    if (found)
        return *found;
    found = search(first, index->count, &key, compare_names_caseless);
    if (!found || (found > first && compare_names_caseless(found - 1, found) == 0) ||
        (found + 1 < first + index->count && compare_names_caseless(found, found + 1) == 0))
        return NULL;
    return *found;
}

const tarn_field *tarn_schema_index_find_id(const tarn_schema_index *index, int32_t id)
{
    const tarn_field key = {.id = id};
    const tarn_field **found = id ? search(index->by_id, index->count, &key, compare_ids) : NULL;

    return found ? *found : NULL;
}

const char *tarn_schema_index_duplicate(const tarn_schema_index *index)
{
    for (size_t i = 1; i < index->count; i++)
        if (strcmp(index->by_name[i - 1]->name, index->by_name[i]->name) == 0)
            return index->by_name[i]->name;
    return NULL;
}
