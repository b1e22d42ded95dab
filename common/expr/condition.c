#include "common/expr/condition.h"

#include "common/base/utf8.h"
#include "common/types/convert.h"

#include <math.h>
#include <stdlib.h>

/* These keep the work of nested parentheses, and of inverting a function, linear. */
#define MERGED_MAX_CUTS 64
#define SPLICED_MAX_ARGS 16
#define INVERTED_MAX_CUTS 4096

#define BOOL_TYPE tarn_type_simple(TARN_TYPE_BOOL)

static tarn_node condition(tarn_binder *b, tarn_expr_kind kind, const tarn_node *args, size_t count,
                           tarn_set set)
{
    return tarn_bind_node(
        b,
        (tarn_expr){.kind = kind, .type = BOOL_TYPE, .arg_count = count, .args = args, .set = set});
}

/* Where a constant falls among a type's values. The cuts are the same if it equals none. */
typedef struct {
    tarn_bytes from;
    tarn_bytes past;
} position;

static position position_of(tarn_binder *b, const tarn_type *type, tarn_value floor, bool is_exact)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];
    tarn_bytes bytes = tarn_bind_copy(b, tarn_order_encode(type, &floor, room));

    return (position){is_exact ? bytes : tarn_set_past(bytes), tarn_set_past(bytes)};
}

/* Within the range of the order bytes, not the type's, so that a set outlasts a widening. */
static position locate_integer(tarn_binder *b, const tarn_type *type, tarn_int128 floor,
                               bool is_exact)
{
    const tarn_type *widest =
        type->kind == TARN_TYPE_UINT64 ? type : tarn_type_simple(TARN_TYPE_INT64);
    tarn_value value = {.integer = floor};

    if (type->kind == TARN_TYPE_DECIMAL || tarn_value_fits(widest, floor))
        return position_of(b, type, value, is_exact);
    value.integer = floor < 0 ? tarn_value_min(widest) : tarn_value_max(widest);
    tarn_bytes end = position_of(b, type, value, floor < 0).from;
    return (position){end, end};
}

/* A whole number is compared exactly. One with decimals means the nearest value of the type. */
static position locate_real(tarn_binder *b, const tarn_type *type, tarn_node constant)
{
    const tarn_type *from = constant->type;
    tarn_value value = constant->value;

    if (tarn_type_is_float(from) || from->scale > 0) {
        const tarn_value *exact = &constant->value;
        if (constant->numeral.len > 0 &&
            tarn_value_parse(NULL, type, constant->numeral, &value, NULL) == TARN_OK)
            return position_of(b, type, value, true);
        if (!tarn_type_is_float(from) &&
            tarn_convert(from, exact, type, TARN_CONVERT_ROUND, NULL, &value, NULL) != TARN_OK)
            value.real = exact->integer < 0 ? -0x1p127 : 0x1p127; /* past every float16 */
        return position_of(b, type, value, true);
    }
    tarn_int128 integer = value.integer;
    value.real = (double)integer;
    if ((tarn_int128)value.real > integer)
        value.real = nextafter(value.real, -INFINITY);
    return position_of(b, type, value, (tarn_int128)value.real == integer);
}

static bool check_comparable(tarn_binder *b, const tarn_type *x, const tarn_type *y)
{
    bool mixes_uuid = (x->kind == TARN_TYPE_UUID && tarn_type_is_text(y)) ||
                      (y->kind == TARN_TYPE_UUID && tarn_type_is_text(x));

    if (mixes_uuid ||
        !(tarn_convert_is_implicit(x, y) || (tarn_type_is_moment(x) && tarn_type_is_moment(y))))
        tarn_bind_fail(
            b, "cannot compare %s with %s%s", tarn_type_name(x).text, tarn_type_name(y).text,
            tarn_type_is_text(x) && !tarn_type_is_nested(y) ? "; text goes in single quotes" : "");
    return b->status == TARN_OK;
}

static position locate(tarn_binder *b, const tarn_type *type, tarn_node constant)
{
    constant = tarn_bind_like_peer(b, constant, type);
    if (!constant || !check_comparable(b, type, constant->type))
        return (position){0};
    if (tarn_type_holds_bytes(type))
        return position_of(b, type, constant->value, true);
    if (tarn_type_is_float(type))
        return locate_real(b, type, constant);

    bool has_digits = tarn_type_is_float(constant->type) && constant->numeral.len > 0;
    tarn_scaled scaled = has_digits
                             ? tarn_convert_scale(tarn_type_simple(TARN_TYPE_STRING),
                                                  &(tarn_value){.bytes = constant->numeral}, type)
                             : tarn_convert_scale(constant->type, &constant->value, type);
    return locate_integer(b, type, scaled.floor, scaled.is_exact);
}

/* Whether the call never falls as its last argument, a moment, rises. */
static bool is_monotonic(tarn_node node)
{
    if (node->kind != TARN_EXPR_CALL || !tarn_type_is_moment(node->args[node->arg_count - 1]->type))
        return false;
    if (node->function->id == TARN_FUNCTION_DATE_TRUNC)
        return tarn_node_is_constant(node->args[0]);
    return node->function->id == TARN_FUNCTION_YEAR ||
           (node->function->id == TARN_FUNCTION_CAST && tarn_type_is_moment(node->type));
}

/* The least argument for which a monotonic call reaches the target. */
static tarn_int128 invert(tarn_binder *b, tarn_node call, tarn_int128 target)
{
    size_t last = call->arg_count - 1;
    tarn_int128 low = tarn_value_min(call->args[last]->type);
    tarn_value args[2] = {0};
    tarn_value result;

    if (last > 0)
        args[0] = call->args[0]->value;
    /* A failure at 0 is not one of range. */
    tarn_bind_check(b, tarn_function_apply(&(tarn_invocation){call, args, NULL, b->err}, &result));
    for (tarn_int128 high = tarn_value_max(call->args[last]->type) + 1; low < high;) {
        tarn_int128 middle = args[last].integer = low + (high - low) / 2;
        bool fits =
            tarn_function_apply(&(tarn_invocation){call, args, NULL, NULL}, &result) == TARN_OK;
        if (fits ? result.integer >= target : middle > 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* `year(ts) = 2027` becomes a range of `ts`, which prunes. */
static tarn_node in_set(tarn_binder *b, tarn_node operand, tarn_set set)
{
    uint8_t room[TARN_ORDER_NUMBER_MAX_BYTES];

    if (b->status != TARN_OK)
        return NULL;
    if (tarn_node_is_constant(operand))
        return tarn_bind_bool(
            b, tarn_set_contains(&set, tarn_order_encode(operand->type, &operand->value, room)));
    if (!is_monotonic(operand) || set.cut_count > INVERTED_MAX_CUTS)
        return condition(b, TARN_EXPR_IN_SET, &operand, 1, set);

    tarn_node source = operand->args[operand->arg_count - 1];
    tarn_bytes *cuts = tarn_bind_array(b, set.cut_count, sizeof *cuts);
    for (size_t i = 0; i < set.cut_count && b->status == TARN_OK; i++) {
        tarn_int128 first = invert(b, operand, tarn_set_cut_integer(operand->type, set.cuts[i]));
        cuts[i] = locate_integer(b, source->type, first, true).from;
    }
    return in_set(
        b, source,
        (tarn_set){.starts_inside = set.starts_inside, .cut_count = set.cut_count, .cuts = cuts});
}

static tarn_node between_cuts(tarn_binder *b, tarn_node operand, const tarn_bytes *cuts,
                              size_t count)
{
    tarn_set set = {0};

    if (b->status == TARN_OK)
        tarn_bind_check(b, tarn_set_of_cuts(b->arena, cuts, count, &set, b->err));
    return in_set(b, operand, set);
}

tarn_node tarn_condition_of(tarn_binder *b, tarn_node node)
{
    if (!node || b->status != TARN_OK)
        return NULL;
    if (node->type->kind == TARN_TYPE_NULL)
        return tarn_bind_null(b, BOOL_TYPE);
    if (node->type->kind != TARN_TYPE_BOOL)
        return tarn_bind_fail(b, "expected a condition, but this is %s",
                              tarn_type_name(node->type).text);
    return node->kind == TARN_EXPR_COLUMN ? tarn_condition_equal(b, node, tarn_bind_bool(b, true))
                                          : node;
}

tarn_node tarn_condition_not(tarn_binder *b, tarn_node node)
{
    node = tarn_condition_of(b, node);
    if (!node)
        return NULL;
    if (node->kind == TARN_EXPR_LITERAL)
        return node->value.is_null ? node : tarn_bind_bool(b, !node->value.integer);
    if (node->kind == TARN_EXPR_NOT)
        return node->args[0];
    if (node->kind == TARN_EXPR_IN_SET)
        return condition(b, node->kind, node->args, 1, tarn_set_complement(node->set));
    return condition(b, TARN_EXPR_NOT, &node, 1, (tarn_set){0});
}

static bool is_mergeable(tarn_node node)
{
    return node->kind == TARN_EXPR_IN_SET && tarn_expr_tests_column(node) &&
           node->set.cut_count <= MERGED_MAX_CUTS;
}

static int compare_columns(const void *a, const void *b)
{
    size_t left = (*(const tarn_node *)a)->args[0]->index;
    size_t right = (*(const tarn_node *)b)->args[0]->index;

    return (left > right) - (left < right);
}

/* Leaves one test for each column, and returns their number. */
static size_t merge_sets(tarn_binder *b, tarn_node *tests, size_t count, bool every)
{
    tarn_set *sets = tarn_bind_array(b, count, sizeof *sets);
    size_t merged = 0;

    qsort(tests, count, sizeof(tarn_node), compare_columns);
    for (size_t start = 0, end = 0; start < count && b->status == TARN_OK; start = end) {
        tarn_set set = {0};
        for (; end < count && compare_columns(&tests[start], &tests[end]) == 0; end++)
            sets[end - start] = tests[end]->set;
        tarn_bind_check(b, tarn_set_combine(b->arena, sets, end - start, every, &set, b->err));
        tests[merged++] = end - start == 1 ? tests[start] : in_set(b, tests[start]->args[0], set);
    }
    return merged;
}

/* Appends to `out`, if there is one, the arguments that are mergeable or those that are not. */
static size_t gather(tarn_expr_kind kind, const tarn_node *args, size_t count, bool mergeable,
                     tarn_node *out, size_t len)
{
    for (size_t i = 0; i < count; i++) {
        if (args[i]->kind == kind && args[i]->arg_count <= SPLICED_MAX_ARGS)
            len = gather(kind, args[i]->args, args[i]->arg_count, mergeable, out, len);
        else if (is_mergeable(args[i]) == mergeable && out)
            out[len++] = args[i];
        else
            len += is_mergeable(args[i]) == mergeable;
    }
    return len;
}

/* Sets go first, being cheap and unable to fail. The rest keep their order, as guards need. */
tarn_node tarn_condition_join(tarn_binder *b, tarn_expr_kind kind, const tarn_node *args,
                              size_t count)
{
    tarn_node *checked = tarn_bind_array(b, count, sizeof(tarn_node));
    tarn_truth neutral = kind == TARN_EXPR_AND ? TARN_TRUE : TARN_FALSE;
    size_t kept = 0;

    for (size_t i = 0; i < count && b->status == TARN_OK; i++) {
        tarn_node arg = tarn_condition_of(b, args[i]);
        if (arg && (arg->kind != TARN_EXPR_LITERAL || tarn_truth_of(&arg->value) != neutral))
            checked[kept++] = arg;
    }
    if (kept <= 1)
        return kept ? checked[0] : tarn_bind_bool(b, neutral == TARN_TRUE);

    size_t total =
        gather(kind, checked, kept, false, NULL, gather(kind, checked, kept, true, NULL, 0));
    tarn_node *joined = tarn_bind_array(b, total, sizeof(tarn_node));
    if (!joined)
        return NULL;
    size_t len = gather(kind, checked, kept, true, joined, 0);
    len = merge_sets(b, joined, len, kind == TARN_EXPR_AND);
    len = gather(kind, checked, kept, false, joined, len);
    return len == 1 ? joined[0] : condition(b, kind, joined, len, (tarn_set){0});
}

tarn_node tarn_condition_is_null(tarn_binder *b, tarn_node node)
{
    if (b->status != TARN_OK)
        return NULL;
    if (node->kind == TARN_EXPR_LITERAL)
        return tarn_bind_bool(b, node->value.is_null);
    return condition(b, TARN_EXPR_IS_NULL, &node, 1, (tarn_set){0});
}

static tarn_node compare_varying(tarn_binder *b, tarn_function_id id, tarn_node left,
                                 tarn_node right)
{
    const tarn_type *x = left->type;
    const tarn_type *y = right->type;
    const tarn_type *shared = NULL;

    if (!check_comparable(b, x, y))
        return NULL;
    if (tarn_type_is_float(x) || tarn_type_is_float(y))
        shared = tarn_type_simple(TARN_TYPE_FLOAT64);
    else if (tarn_type_is_integer(x) && tarn_type_is_integer(y) && x->kind != TARN_TYPE_UINT64 &&
             y->kind != TARN_TYPE_UINT64)
        shared = tarn_type_simple(TARN_TYPE_INT64);
    tarn_node args[] = {tarn_bind_cast(b, left, shared ? shared : x),
                        tarn_bind_cast(b, right, shared ? shared : y)};
    return tarn_bind_typed_call(b, id, BOOL_TYPE, args, 2);
}

static tarn_node compare(tarn_binder *b, tarn_function_id id, tarn_node left, tarn_node right)
{
    if (b->status != TARN_OK)
        return NULL;
    if (tarn_node_is_null(left) || tarn_node_is_null(right))
        return tarn_bind_null(b, BOOL_TYPE);

    /* Of two constants, quoted text takes the other's type. */
    bool is_reversed = tarn_node_is_constant(left) &&
                       (!tarn_node_is_constant(right) || tarn_type_is_text(left->type));
    tarn_node operand = is_reversed ? right : left;
    tarn_node constant = is_reversed ? left : right;
    if (!tarn_node_is_constant(constant))
        return compare_varying(b, id, left, right);

    position at = locate(b, operand->type, constant);
    if (id == TARN_FUNCTION_EQUAL)
        return between_cuts(b, operand, (tarn_bytes[]){at.from, at.past},
                            at.from.len < at.past.len ? 2 : 0);
    return is_reversed ? between_cuts(b, operand, &at.past, 1)
                       : tarn_condition_not(b, between_cuts(b, operand, &at.from, 1));
}

tarn_node tarn_condition_equal(tarn_binder *b, tarn_node left, tarn_node right)
{
    return compare(b, TARN_FUNCTION_EQUAL, left, right);
}

tarn_node tarn_condition_less(tarn_binder *b, tarn_node left, tarn_node right)
{
    return compare(b, TARN_FUNCTION_LESS, left, right);
}

tarn_node tarn_condition_same(tarn_binder *b, tarn_node left, tarn_node right)
{
    tarn_node left_null = tarn_condition_is_null(b, left);
    tarn_node right_null = tarn_condition_is_null(b, right);
    tarn_node equal[] = {tarn_condition_equal(b, left, right), tarn_condition_not(b, left_null),
                         tarn_condition_not(b, right_null)};
    tarn_node both_equal = tarn_condition_join(b, TARN_EXPR_AND, equal, 3);

    if (!both_equal)
        return NULL;
    if (tarn_node_is_constant(left) || tarn_node_is_constant(right))
        return both_equal;
    return tarn_condition_or(b, both_equal, tarn_condition_and(b, left_null, right_null));
}

static void add_constant_row(tarn_binder *b, const tarn_node *operands, size_t width,
                             const tarn_node *row, tarn_constant_rows *rows)
{
    bool can_match = true;

    for (size_t i = 0; i < width; i++) {
        position at = locate(b, operands[i]->type, row[i]);
        size_t fixed = tarn_order_width(operands[i]->type);
        rows->columns[i * rows->capacity + rows->count] = at.from;
        can_match &= at.from.len < at.past.len && (fixed == 0 || at.from.len == fixed);
    }
    rows->count += can_match;
}

static tarn_node in_points(tarn_binder *b, const tarn_node *operands, size_t width,
                           tarn_bytes *points, size_t count)
{
    tarn_set set = {0};

    if (b->status == TARN_OK)
        tarn_bind_check(b, tarn_set_of_points(b->arena, points, count, &set, b->err));
    return width == 1 ? in_set(b, operands[0], set)
                      : condition(b, TARN_EXPR_IN_ROWS, operands, width, set);
}

/* A list for each operand comes first: those prune, and turn most rows away. */
tarn_node tarn_condition_in_constants(tarn_binder *b, const tarn_node *operands, size_t width,
                                      const tarn_constant_rows *rows)
{
    tarn_node tests[TARN_EXPR_MAX_ARGUMENTS + 1];
    tarn_bytes *joined = tarn_bind_array(b, width > 1 ? rows->count : 0, sizeof *joined);
    tarn_builder key = {0};

    for (size_t row = 0; width > 1 && row < rows->count && b->status == TARN_OK; row++) {
        key.len = 0;
        for (size_t i = 0; i < width; i++) {
            const tarn_type *type = operands[i]->type;
            tarn_value value = tarn_order_decode(type, rows->columns[i * rows->capacity + row]);
            tarn_order_append(type, &value, true, &key);
        }
        if (tarn_bind_check(b, tarn_builder_check(&key, b->err)))
            joined[row] = tarn_bind_copy(b, tarn_builder_bytes(&key));
    }
    tarn_builder_free(&key);
    for (size_t i = 0; i < width; i++)
        tests[i] = in_points(b, &operands[i], 1, rows->columns + i * rows->capacity, rows->count);
    if (width > 1)
        tests[width] = in_points(b, operands, width, joined, rows->count);
    return tarn_condition_join(b, TARN_EXPR_AND, tests, width + (width > 1));
}

static tarn_node equal_rows(tarn_binder *b, const tarn_node *left, const tarn_node *right,
                            size_t width)
{
    tarn_node tests[TARN_EXPR_MAX_ARGUMENTS];

    for (size_t i = 0; i < width; i++)
        tests[i] = tarn_condition_equal(b, left[i], right[i]);
    return tarn_condition_join(b, TARN_EXPR_AND, tests, width);
}

tarn_node tarn_condition_in(tarn_binder *b, const tarn_node *operands, size_t width,
                            const tarn_node *items, size_t row_count)
{
    tarn_constant_rows rows = {.columns = tarn_bind_array(b, row_count * width, sizeof(tarn_bytes)),
                               .capacity = row_count};
    tarn_node *choices = tarn_bind_array(b, row_count + 1, sizeof(tarn_node));
    size_t count = 0;
    bool has_list = false;

    for (size_t row = 0; row < row_count && b->status == TARN_OK; row++) {
        const tarn_node *item = items + row * width;
        bool is_listed = true;
        for (size_t i = 0; i < width; i++)
            is_listed &= tarn_node_is_constant(item[i]) && !tarn_node_is_null(operands[i]) &&
                         !tarn_node_is_constant(operands[i]);
        size_t before = rows.count;
        if (is_listed)
            add_constant_row(b, operands, width, item, &rows);
        /* A row that cannot match can still make the answer NULL. */
        if (is_listed && (width == 1 || rows.count > before))
            has_list = true;
        else
            choices[count++] = equal_rows(b, operands, item, width);
    }
    if (has_list && b->status == TARN_OK)
        choices[count++] = tarn_condition_in_constants(b, operands, width, &rows);
    return tarn_condition_join(b, TARN_EXPR_OR, choices, count);
}

tarn_node tarn_condition_starts_with(tarn_binder *b, tarn_node text, tarn_node prefix)
{
    tarn_node call = tarn_bind_call(b, TARN_FUNCTION_STARTS_WITH, (tarn_node[]){text, prefix}, 2);

    if (!call || call->kind != TARN_EXPR_CALL || !tarn_node_is_constant(prefix))
        return call;
    tarn_bytes first = prefix->value.bytes;
    uint8_t *past = tarn_bind_array(b, first.len, 1);
    if (past && first.len > 0) {
        memcpy(past, first.data, first.len);
        past[first.len - 1]++; /* UTF-8 has no FF */
    }
    return between_cuts(b, text, (tarn_bytes[]){first, {past, first.len}}, first.len ? 2 : 1);
}

static size_t plain_length(tarn_bytes pattern, tarn_bytes escape)
{
    size_t len = 0;

    while (len < pattern.len && pattern.data[len] != '%' && pattern.data[len] != '_' &&
           (escape.len == 0 || pattern.data[len] != escape.data[0]))
        len++;
    return len;
}

/* The common patterns are a prefix, a suffix or a part, and need no matching. */
tarn_node tarn_condition_like(tarn_binder *b, tarn_node text, tarn_node pattern, tarn_node escape)
{
    tarn_node call =
        tarn_bind_call(b, TARN_FUNCTION_LIKE, (tarn_node[]){text, pattern, escape}, escape ? 3 : 2);
    if (!call || (escape && tarn_node_is_null(escape)))
        return call;

    tarn_bytes mark =
        escape && tarn_node_is_constant(escape) ? escape->value.bytes : (tarn_bytes){0};
    if (escape &&
        (mark.len == 0 || tarn_utf8_skip(mark.data, mark.len, 1) < mark.len || mark.data[0] == '%'))
        return tarn_bind_fail(b, "ESCAPE takes one character in quotes, other than %%");
    if (call->kind != TARN_EXPR_CALL || !tarn_node_is_constant(pattern) ||
        pattern->value.bytes.len == 0)
        return call;

    tarn_bytes whole = pattern->value.bytes;
    size_t opens = whole.data[0] == '%';
    tarn_bytes rest = {whole.data + opens, whole.len - opens};
    size_t len = plain_length(rest, mark);
    bool closes = len + 1 == rest.len && rest.data[len] == '%';
    tarn_node args[] = {text, tarn_bind_text(b, (tarn_bytes){rest.data, len})};
    if (len < rest.len && !closes)
        return opens ? call
                     : tarn_condition_and(b, tarn_condition_starts_with(b, text, args[1]), call);
    if (opens)
        return tarn_bind_call(b, closes ? TARN_FUNCTION_CONTAINS : TARN_FUNCTION_ENDS_WITH, args,
                              2);
    return closes ? tarn_condition_starts_with(b, text, args[1])
                  : tarn_condition_equal(b, text, args[1]);
}
