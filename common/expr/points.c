/* The part of prune.h that lists the values and keys a filter can pass. */
#include "common/expr/prune.h"

#include "common/expr/domain.h"

#include <stdlib.h>

/* Lists for several key columns multiply. A list as long as the filter's own is always allowed. */
#define PRODUCT_MAX_KEYS 100000

static tarn_status list_points(tarn_arena *arena, const tarn_set *set, tarn_points *out,
                               tarn_error *err)
{
    tarn_points points = {.is_finite = true, .count = set->cut_count / 2};

    points.values = TARN_ARENA_NEW(arena, tarn_bytes, points.count);
    if (!points.values)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < points.count; i++)
        points.values[i] = set->cuts[2 * i];
    *out = points;
    return TARN_OK;
}

tarn_status tarn_prune_points(tarn_arena *arena, const tarn_expr *filter, size_t column,
                              tarn_points *out, tarn_error *err)
{
    tarn_domain domain;

    TARN_TRY(tarn_domain_of(arena, filter, column, &domain, err));
    if (!domain.has_null && tarn_set_is_list(&domain.values))
        return list_points(arena, &domain.values, out, err);
    *out = (tarn_points){0};
    return TARN_OK;
}

/* Gathers keys, in no order and with repeats. */
typedef struct {
    tarn_arena *arena;
    const tarn_definition *definition;
    tarn_bytes *keys;
    size_t count;
    size_t capacity;
    size_t product_budget;
    tarn_builder key;
    tarn_error *err;
} key_list;

static const tarn_type *key_type(const key_list *list, size_t index)
{
    return &list->definition->schema.children[list->definition->key[index]].type;
}

static tarn_status add_key(key_list *list, const tarn_value *values)
{
    size_t width = list->definition->key_count;

    list->key.len = 0;
    for (size_t i = 0; i < width; i++)
        tarn_order_append(key_type(list, i), &values[i], i + 1 < width, &list->key);
    TARN_TRY(tarn_builder_check(&list->key, list->err));
    TARN_TRY(tarn_array_reserve(&list->keys, list->count, &list->capacity, sizeof *list->keys,
                                list->err));
    const uint8_t *copy = tarn_arena_copy(list->arena, list->key.data, list->key.len);
    if (!copy)
        return tarn_fail_no_memory(list->err);
    list->keys[list->count++] = (tarn_bytes){copy, list->key.len};
    return TARN_OK;
}

/* Sets *found only if the row holds every key column. */
static tarn_status add_rows(key_list *list, const tarn_expr *rows, bool *found)
{
    const tarn_definition *definition = list->definition;
    size_t places[TARN_KEY_MAX_COLUMNS];

    for (size_t k = 0; k < definition->key_count; k++) {
        size_t i = 0;
        while (i < rows->arg_count && (rows->args[i]->kind != TARN_EXPR_COLUMN ||
                                       rows->args[i]->index != definition->key[k]))
            i++;
        if (i == rows->arg_count)
            return TARN_OK;
        places[k] = i;
    }
    for (size_t cut = 0; cut < rows->set.cut_count; cut += 2) {
        tarn_cursor cursor = tarn_cursor_over(rows->set.cuts[cut]);
        tarn_value row[TARN_EXPR_MAX_ARGUMENTS];
        tarn_value key[TARN_KEY_MAX_COLUMNS];
        bool is_possible = true;
        for (size_t i = 0; i < rows->arg_count && is_possible; i++) {
            tarn_status status =
                tarn_order_read(list->arena, rows->args[i]->type, &cursor, true, &row[i], NULL);
            if (status == TARN_NO_MEMORY)
                return tarn_fail_no_memory(list->err);
            is_possible = status == TARN_OK;
        }
        for (size_t k = 0; k < definition->key_count && is_possible; k++)
            key[k] = row[places[k]];
        if (is_possible)
            TARN_TRY(add_key(list, key));
    }
    *found = true;
    return TARN_OK;
}

static tarn_status add_product(key_list *list, const tarn_expr *node, bool *found)
{
    size_t width = list->definition->key_count;
    tarn_set lists[TARN_KEY_MAX_COLUMNS];
    size_t product = 1;
    size_t longest = 0;

    for (size_t k = 0; k < width; k++) {
        tarn_domain domain;
        TARN_TRY(tarn_domain_of(list->arena, node, list->definition->key[k], &domain, list->err));
        lists[k] = domain.values;
        if (!tarn_set_is_list(&lists[k]) ||
            __builtin_mul_overflow(product, lists[k].cut_count / 2, &product))
            return TARN_OK;
        longest = TARN_MAX(longest, lists[k].cut_count / 2);
    }
    if (product > longest + list->product_budget)
        return TARN_OK;
    list->product_budget -= product - TARN_MIN(longest, product);
    for (size_t n = 0; n < product; n++) {
        tarn_value key[TARN_KEY_MAX_COLUMNS];
        bool is_possible = true;
        for (size_t k = 0, rest = n; k < width && is_possible; rest /= lists[k++].cut_count / 2) {
            tarn_bytes bytes = lists[k].cuts[2 * (rest % (lists[k].cut_count / 2))];
            is_possible = tarn_order_is_value(key_type(list, k), bytes);
            key[k] = is_possible ? tarn_order_decode(key_type(list, k), bytes) : (tarn_value){0};
        }
        if (is_possible)
            TARN_TRY(add_key(list, key));
    }
    *found = true;
    return TARN_OK;
}

/* Adds nothing unless it sets *found. */
static tarn_status add_keys(key_list *list, const tarn_expr *node, bool *found)
{
    size_t before = list->count;

    *found = false;
    if (node->kind == TARN_EXPR_IN_ROWS)
        return add_rows(list, node, found);
    if (node->kind == TARN_EXPR_OR) {
        *found = true;
        for (size_t i = 0; i < node->arg_count && *found; i++)
            TARN_TRY(add_keys(list, node->args[i], found));
        list->count = *found ? list->count : before;
        return TARN_OK;
    }
    /* Whole keys, where there are any, say more than the product of their columns. */
    for (size_t i = 0; node->kind == TARN_EXPR_AND && i < node->arg_count && !*found; i++)
        if (node->args[i]->kind >= TARN_EXPR_IN_ROWS && list->definition->key_count > 1)
            TARN_TRY(add_keys(list, node->args[i], found));
    return *found ? TARN_OK : add_product(list, node, found);
}

tarn_status tarn_prune_keys(tarn_arena *arena, const tarn_expr *filter,
                            const tarn_definition *definition, tarn_points *out, tarn_error *err)
{
    key_list list = {
        .arena = arena, .definition = definition, .product_budget = PRODUCT_MAX_KEYS, .err = err};
    tarn_status status = TARN_OK;
    tarn_set set = {0};
    bool found = false;

    if (filter && definition->key_count > 0)
        TARN_TRY_DONE(add_keys(&list, filter, &found));
    if (list.count > 0)
        TARN_TRY_DONE(tarn_set_of_points(arena, list.keys, list.count, &set, err));
    TARN_TRY_DONE(list_points(arena, &set, out, err));
    out->is_finite = found;
done:
    tarn_builder_free(&list.key);
    free(list.keys);
    return status;
}
