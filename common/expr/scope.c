/*
 * The part of prune.h that turns a filter into ranges of partitions. While the filter holds the
 * leading parts to single values, ranges narrow on the next part, as in a search of an index.
 */
#include "common/expr/prune.h"

#include "common/expr/domain.h"

#include <stdlib.h>

/* Lists for several parts multiply. Past this, ranges stop narrowing. */
#define NARROWED_MAX_RANGES 10000

typedef struct {
    tarn_arena *arena;
    const tarn_definition *definition;
    tarn_domain domains[TARN_PARTITION_MAX_PARTS];
    tarn_builder prefix; /* the parts that are fixed so far */
    tarn_set *ranges;    /* one in each */
    size_t count;
    size_t capacity;
    tarn_error *err;
} scope_builder;

/* Takes what follows the first `kept` bytes off the prefix, and returns a copy of the whole. */
static tarn_status take_bound(scope_builder *s, size_t kept, tarn_bytes *out)
{
    TARN_TRY(tarn_builder_check(&s->prefix, s->err));
    *out = (tarn_bytes){tarn_arena_copy(s->arena, s->prefix.data, s->prefix.len), s->prefix.len};
    s->prefix.len = kept;
    return out->data ? TARN_OK : tarn_fail_no_memory(s->err);
}

/* The same for the bound past every partition with that prefix: no part begins with FF. */
static tarn_status take_bound_past(scope_builder *s, size_t kept, tarn_bytes *out)
{
    tarn_builder_byte(&s->prefix, UINT8_MAX);
    return take_bound(s, kept, out);
}

static tarn_status add_range(scope_builder *s, const tarn_bytes bounds[2])
{
    if (tarn_bytes_compare(bounds[0], bounds[1]) >= 0)
        return TARN_OK;
    TARN_TRY(tarn_array_reserve(&s->ranges, s->count, &s->capacity, sizeof *s->ranges, s->err));
    return tarn_set_of_cuts(s->arena, bounds, 2, &s->ranges[s->count++], s->err);
}

static tarn_status add_parts(scope_builder *s, size_t part);

/* Adds the partitions that have the prefix, and takes it back to `kept` bytes. */
static tarn_status add_prefix(scope_builder *s, size_t next_part, size_t kept)
{
    tarn_bytes bounds[2];

    if (next_part < s->definition->part_count &&
        (next_part == 0 ||
         s->count + tarn_set_range_count(&s->domains[next_part].values) <= NARROWED_MAX_RANGES)) {
        tarn_status status = add_parts(s, next_part);
        s->prefix.len = kept;
        return status;
    }
    TARN_TRY(take_bound(s, s->prefix.len, &bounds[0]));
    TARN_TRY(take_bound_past(s, kept, &bounds[1]));
    return add_range(s, bounds);
}

/* The ends of a range of source values. A missing one is null. */
typedef struct {
    tarn_value first;
    tarn_value last;
    bool excludes_last;
} source_range;

static source_range source_range_of(const tarn_type *type, tarn_set_range range)
{
    source_range result = {.first.is_null = range.from.len == 0, .last.is_null = range.is_endless};
    size_t width = tarn_order_width(type);

    if (tarn_type_holds_bytes(type) || tarn_type_is_float(type)) {
        bool is_past = range.to.len > width && range.to.data[range.to.len - 1] == 0;
        result.excludes_last = !is_past;
        if (!result.first.is_null)
            result.first = tarn_order_decode(type, range.from);
        if (!result.last.is_null)
            result.last =
                tarn_order_decode(type, (tarn_bytes){range.to.data, range.to.len - is_past});
        return result;
    }
    /* The type's own range does not count: the column may be widened before the scope is used. */
    tarn_type widest = *tarn_type_simple(TARN_TYPE_INT64);
    if (type->kind == TARN_TYPE_UINT64 || type->kind == TARN_TYPE_DECIMAL)
        widest = (tarn_type){.kind = type->kind, .precision = TARN_DECIMAL_MAX_PRECISION};
    if (!tarn_set_range_integers(&widest, range, &result.first.integer, &result.last.integer))
        return (source_range){.excludes_last = true};
    return result;
}

static tarn_status add_values(scope_builder *s, size_t part, tarn_set_range values)
{
    const tarn_partition_part *spec = &s->definition->parts[part];
    const tarn_type *type = &s->definition->schema.children[spec->column].type;
    source_range range = source_range_of(type, values);
    size_t kept = s->prefix.len;
    tarn_bytes bounds[2];

    /* A value of the wrong length for a fixed binary would run into the next part. */
    if (tarn_type_holds_bytes(type) && !tarn_type_is_bytes(type)) {
        range.first.is_null |= range.first.bytes.len != tarn_type_width(type);
        range.last.is_null |= range.last.bytes.len != tarn_type_width(type);
    }
    if (range.excludes_last && !range.first.is_null && !range.last.is_null &&
        tarn_value_compare(type, &range.first, &range.last) >= 0)
        return TARN_OK;

    if (range.first.is_null)
        tarn_builder_byte(&s->prefix, TARN_ORDER_PRESENT);
    else
        tarn_partition_append(s->definition, part, &range.first, &s->prefix);
    TARN_TRY(take_bound(s, kept, &bounds[0]));
    if (range.last.is_null) {
        TARN_TRY(take_bound_past(s, kept, &bounds[1]));
        return add_range(s, bounds);
    }

    tarn_value last = tarn_partition_transform(s->definition, part, &range.last);
    bool is_shortened = tarn_type_is_bytes(type) && last.bytes.len < range.last.bytes.len;
    tarn_partition_append(s->definition, part, &range.last, &s->prefix);
    if (tarn_bytes_equal(bounds[0], tarn_builder_bytes(&s->prefix)))
        return add_prefix(s, part + 1, kept);
    if (range.excludes_last && !is_shortened)
        TARN_TRY(take_bound(s, kept, &bounds[1]));
    else
        TARN_TRY(take_bound_past(s, kept, &bounds[1]));
    return add_range(s, bounds);
}

static tarn_status add_parts(scope_builder *s, size_t part)
{
    const tarn_domain *domain = &s->domains[part];
    size_t kept = s->prefix.len;

    if (domain->has_null && domain->values.starts_inside && domain->values.cut_count == 0)
        return add_prefix(s, s->definition->part_count, kept);
    if (domain->has_null) {
        tarn_builder_byte(&s->prefix, TARN_ORDER_NULL);
        TARN_TRY(add_prefix(s, part + 1, kept));
    }
    for (size_t i = 0; i < tarn_set_range_count(&domain->values); i++)
        TARN_TRY(add_values(s, part, tarn_set_range_at(&domain->values, i)));
    return TARN_OK;
}

static tarn_status add_filter(scope_builder *s, const tarn_expr *filter)
{
    if (filter && filter->kind == TARN_EXPR_OR) {
        for (size_t i = 0; i < filter->arg_count; i++)
            TARN_TRY(add_filter(s, filter->args[i]));
        return TARN_OK;
    }
    for (size_t part = 0; filter && part < s->definition->part_count; part++)
        TARN_TRY(tarn_domain_of(s->arena, filter, s->definition->parts[part].column,
                                &s->domains[part], s->err));
    return add_prefix(s, filter ? 0 : s->definition->part_count, 0);
}

tarn_status tarn_prune_scope(tarn_arena *arena, const tarn_expr *filter,
                             const tarn_definition *definition, tarn_scope *out, tarn_error *err)
{
    static const uint8_t past_all[] = {UINT8_MAX};
    scope_builder s = {.arena = arena, .definition = definition, .err = err};
    tarn_status status = TARN_OK;
    tarn_set all = {0};

    TARN_TRY_DONE(add_filter(&s, filter));
    if (s.count > 0)
        TARN_TRY_DONE(tarn_set_combine(arena, s.ranges, s.count, false, &all, err));
    tarn_scope scope = {.count = all.cut_count / 2};
    scope.ranges = TARN_ARENA_NEW(arena, tarn_partition_range, scope.count);
    if (!scope.ranges) {
        status = tarn_fail_no_memory(err);
        goto done;
    }
    for (size_t i = 0; i < scope.count; i++) {
        scope.ranges[i] = (tarn_partition_range){all.cuts[2 * i], all.cuts[2 * i + 1]};
        if (tarn_bytes_equal(scope.ranges[i].upper, (tarn_bytes){past_all, sizeof past_all}))
            scope.ranges[i].upper.len = 0;
    }
    *out = scope;
done:
    tarn_builder_free(&s.prefix);
    free(s.ranges);
    return status;
}
