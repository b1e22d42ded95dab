/* The part of prune.h that judges a filter against bounds. */
#include "common/expr/prune.h"

#include "common/expr/node.h"
#include "common/types/calendar.h"

#include <math.h>

/* The truths that a condition may have in some rows. For no rows, `least` is above `most`. */
typedef struct {
    tarn_truth least;
    tarn_truth most;
} outcomes;

static const outcomes any_outcome = {TARN_FALSE, TARN_TRUE};

static void allow(outcomes *result, tarn_truth truth)
{
    result->least = TARN_MIN(result->least, truth);
    result->most = TARN_MAX(result->most, truth);
}

static void allow_values(outcomes *result, const tarn_expr *test, const tarn_bounds *bounds)
{
    const tarn_set *set = &test->set;
    size_t low = tarn_set_rank(set, bounds->has_lower ? bounds->lower : (tarn_bytes){0});
    size_t high = bounds->has_upper ? tarn_set_rank(set, bounds->upper) : set->cut_count;

    if (low != high)
        *result = any_outcome;
    allow(result, low % 2 != set->starts_inside ? TARN_TRUE : TARN_FALSE);
    if (bounds->may_hide_nan && tarn_type_is_float(test->args[0]->type)) {
        uint8_t nan[sizeof(uint64_t)];
        tarn_order_store_word(tarn_order_of_real(NAN), nan);
        allow(result,
              tarn_set_contains(set, (tarn_bytes){nan, sizeof nan}) ? TARN_TRUE : TARN_FALSE);
    }
}

static outcomes judge_test(const tarn_expr *test, tarn_bounds_lookup lookup, void *context)
{
    outcomes result = {TARN_TRUE, TARN_FALSE};
    tarn_bounds bounds = {0};

    lookup(context, test->args[0]->index, &bounds);
    if (!bounds.no_nulls)
        allow(&result, test->kind == TARN_EXPR_IS_NULL ? TARN_TRUE : TARN_UNKNOWN);
    if (!bounds.only_nulls && test->kind == TARN_EXPR_IS_NULL)
        allow(&result, TARN_FALSE);
    else if (!bounds.only_nulls)
        allow_values(&result, test, &bounds);
    return result;
}

static outcomes judge(const tarn_expr *node, tarn_bounds_lookup lookup, void *context)
{
    if (tarn_expr_tests_column(node))
        return judge_test(node, lookup, context);
    if (node->kind == TARN_EXPR_LITERAL)
        return (outcomes){tarn_truth_of(&node->value), tarn_truth_of(&node->value)};
    if (node->kind < TARN_EXPR_NOT)
        return any_outcome;

    outcomes result = judge(node->args[0], lookup, context);
    if (node->kind == TARN_EXPR_NOT)
        return (outcomes){TARN_TRUE - result.most, TARN_TRUE - result.least};
    bool is_and = node->kind == TARN_EXPR_AND;
    for (size_t i = 1; i < node->arg_count; i++) {
        if (is_and ? result.most == TARN_FALSE : result.least == TARN_TRUE)
            break;
        outcomes next = judge(node->args[i], lookup, context);
        result.least =
            is_and ? TARN_MIN(result.least, next.least) : TARN_MAX(result.least, next.least);
        result.most = is_and ? TARN_MIN(result.most, next.most) : TARN_MAX(result.most, next.most);
    }
    return result;
}

bool tarn_prune_may_match(const tarn_expr *filter, tarn_bounds_lookup lookup, void *context)
{
    return judge(filter, lookup, context).most == TARN_TRUE;
}

/* What a partition says of the source column of each of its parts. */
typedef struct {
    const tarn_definition *definition;
    tarn_bounds bounds[TARN_PARTITION_MAX_PARTS];
    uint8_t numbers[TARN_PARTITION_MAX_PARTS][2][TARN_ORDER_NUMBER_MAX_BYTES];
    uint8_t text[TARN_PARTITION_MAX_BYTES + TARN_PARTITION_MAX_PARTS];
    size_t text_len;
} partition_bounds;

static tarn_int128 period_start(tarn_transform transform, const tarn_type *type, int64_t period)
{
    int64_t per_day = tarn_ticks_per_day(type);

    if (transform == TARN_TRANSFORM_HOUR)
        return (tarn_int128)period * (per_day / 24);
    if (transform != TARN_TRANSFORM_DAY)
        period = tarn_months_to_days(transform == TARN_TRANSFORM_YEAR ? 12 * period : period);
    return (tarn_int128)period * per_day;
}

/* All that begins with a prefix is below the prefix and FF, in text; in binary, below the next. */
static void bound_prefix(partition_bounds *known, const tarn_type *type, tarn_bounds *bounds)
{
    uint8_t *upper = known->text + known->text_len;
    size_t len = bounds->lower.len;

    memcpy(upper, bounds->lower.data, len);
    known->text_len += len + 1;
    if (tarn_type_is_text(type)) {
        upper[len++] = UINT8_MAX;
    } else {
        while (len > 0 && ++upper[len - 1] == 0)
            len--;
    }
    bounds->has_upper = len > 0;
    bounds->upper = (tarn_bytes){upper, len};
}

static void bound_part(partition_bounds *known, size_t part, const tarn_value *value)
{
    const tarn_partition_part *spec = &known->definition->parts[part];
    const tarn_type *type = &known->definition->schema.children[spec->column].type;
    bool truncates = spec->transform == TARN_TRANSFORM_TRUNCATE;
    tarn_value first = *value;
    tarn_value last = *value;

    if (value->is_null) {
        known->bounds[part] = (tarn_bounds){.only_nulls = true};
        return;
    }
    if (spec->transform != TARN_TRANSFORM_IDENTITY && !tarn_type_is_bytes(type)) {
        if (truncates) {
            last.integer += spec->width - 1;
        } else {
            first.integer = period_start(spec->transform, type, (int64_t)value->integer);
            last.integer = period_start(spec->transform, type, (int64_t)value->integer + 1) - 1;
        }
        tarn_int128 greatest = type->kind == TARN_TYPE_UINT64 ? UINT64_MAX : INT64_MAX;
        if (type->kind != TARN_TYPE_DECIMAL) {
            first.integer = TARN_MAX(first.integer, INT64_MIN);
            last.integer = TARN_MIN(last.integer, greatest);
        }
    }
    known->bounds[part] =
        (tarn_bounds){.no_nulls = true,
                      .has_lower = true,
                      .has_upper = true,
                      .lower = tarn_order_encode(type, &first, known->numbers[part][0]),
                      .upper = tarn_order_encode(type, &last, known->numbers[part][1])};
    if (truncates && tarn_type_is_bytes(type) && value->bytes.len >= spec->width)
        bound_prefix(known, type, &known->bounds[part]);
}

/* A column may be the source of several parts. */
static void look_up_partition(void *context, size_t column, tarn_bounds *out)
{
    const partition_bounds *known = context;

    for (size_t part = 0; part < known->definition->part_count; part++) {
        const tarn_bounds *bounds = &known->bounds[part];
        if (known->definition->parts[part].column != column)
            continue;
        out->no_nulls = bounds->no_nulls;
        out->only_nulls = bounds->only_nulls;
        if (bounds->has_lower && tarn_bytes_compare(bounds->lower, out->lower) >= 0) {
            out->has_lower = true;
            out->lower = bounds->lower;
        }
        if (bounds->has_upper &&
            (!out->has_upper || tarn_bytes_compare(bounds->upper, out->upper) < 0)) {
            out->has_upper = true;
            out->upper = bounds->upper;
        }
    }
}

tarn_status tarn_prune_partition(const tarn_expr *filter, const tarn_definition *definition,
                                 tarn_bytes partition, tarn_match *out, tarn_error *err)
{
    tarn_partition_values parts;
    partition_bounds known;

    TARN_TRY(tarn_partition_read(definition, partition, &parts, err));
    known.definition = definition;
    known.text_len = 0;
    for (size_t part = 0; part < definition->part_count; part++)
        bound_part(&known, part, &parts.values[part]);

    outcomes result =
        filter ? judge(filter, look_up_partition, &known) : (outcomes){TARN_TRUE, TARN_TRUE};
    *out = result.most != TARN_TRUE    ? TARN_MATCH_NONE
           : result.least == TARN_TRUE ? TARN_MATCH_ALL
                                       : TARN_MATCH_SOME;
    return TARN_OK;
}
