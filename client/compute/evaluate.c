/*
 * Every node yields a result for every row, but only the active rows count, and only they can fail:
 * that is how `b <> 0 AND a / b > 1` and CASE guard what follows. Vector loops ignore the
 * distinction, and give way to the row-by-row meaning when they meet trouble.
 */
#include "client/compute/evaluate.h"

#include "client/arrow/appender.h"
#include "client/arrow/select.h"
#include "client/compute/cast.h"
#include "client/compute/cast_numbers.h"
#include "client/compute/evaluate_kernels.h"
#include "common/types/convert.h"

#include <stdlib.h>

typedef struct {
    tarn_column *const *columns;
    size_t length;
    tarn_error *err;
} evaluator;

/* A truth that the caller treats like unknown, so that the two need not be told apart. */
typedef enum {
    BLUR_FALSE = TARN_FALSE,
    BLUR_NONE = TARN_UNKNOWN,
    BLUR_TRUE = TARN_TRUE,
} blur;

static tarn_status evaluate(const evaluator *e, const tarn_expr *node, const uint8_t *active,
                            tarn_column **out);
static tarn_status test(const evaluator *e, const tarn_expr *node, blur blurred,
                        const uint8_t *active, uint8_t *truths);

/* `count` arrays of a byte a row, end to end. */
static tarn_status new_masks(const evaluator *e, size_t count, uint8_t **out)
{
    *out = malloc(count * e->length + 1);
    return *out ? TARN_OK : tarn_fail_no_memory(e->err);
}

static tarn_status repeat_literal(const evaluator *e, const tarn_expr *literal, tarn_column **out)
{
    size_t width = tarn_type_width(literal->type);
    tarn_appender *appender = NULL;
    tarn_column *one = NULL;
    tarn_column *column = NULL;
    tarn_status status = TARN_OK;

    if (literal->value.is_null || e->length == 0)
        return tarn_column_new_nulls(literal->type, e->length, out, e->err);
    TARN_TRY(tarn_appender_new(literal->type, &appender, e->err));
    tarn_appender_value(appender, &literal->value);
    TARN_TRY_DONE(tarn_appender_finish(appender, &one, e->err));
    TARN_TRY_DONE(tarn_column_new(literal->type, e->length, &column, e->err));
    tarn_column_share_heaps(column, one);
    uint8_t *values = memcpy(column->values, one->values, width);
    for (size_t filled = 1; filled < e->length; filled *= 2)
        memcpy(values + filled * width, values, TARN_MIN(filled, e->length - filled) * width);
done:
    tarn_column_release(one);
    tarn_appender_free(appender);
    return tarn_column_yield(column, status, out);
}

/* A node's arguments. A literal's column is NULL unless a vector loop asked for it. */
typedef struct {
    size_t count;
    tarn_column **columns;
    tarn_value *row;
} arguments;

static tarn_status evaluate_arguments(const evaluator *e, const tarn_expr *node,
                                      const uint8_t *active, bool with_literals, arguments *args)
{
    args->columns = calloc(node->arg_count, sizeof(tarn_column *));
    args->row = calloc(node->arg_count, sizeof *args->row);
    if (!args->columns || !args->row)
        return tarn_fail_no_memory(e->err);
    args->count = node->arg_count;
    for (size_t i = 0; i < node->arg_count; i++) {
        if (node->args[i]->kind == TARN_EXPR_LITERAL && !with_literals)
            args->row[i] = node->args[i]->value;
        else
            TARN_TRY(evaluate(e, node->args[i], active, &args->columns[i]));
    }
    return TARN_OK;
}

static void load_row(const arguments *args, size_t row)
{
    for (size_t i = 0; i < args->count; i++)
        if (args->columns[i])
            args->row[i] = tarn_column_value(args->columns[i], row);
}

static void free_arguments(const arguments *args)
{
    for (size_t i = 0; i < args->count; i++)
        tarn_column_release(args->columns[i]);
    free(args->columns);
    free(args->row);
}

static tarn_status call_by_row(const evaluator *e, const tarn_expr *node, const arguments *args,
                               const uint8_t *active, tarn_column **out)
{
    tarn_builder room = {0};
    const tarn_invocation call = {node, args->row, &room, e->err};
    tarn_appender *appender = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_appender_new(node->type, &appender, e->err));
    for (size_t row = 0; row < e->length; row++) {
        tarn_value result = {.is_null = true};
        if (active[row]) {
            load_row(args, row);
            room.len = 0;
            TARN_TRY_DONE(tarn_function_apply(&call, &result));
        }
        tarn_appender_value(appender, &result);
    }
    status = tarn_appender_finish(appender, out, e->err);
done:
    tarn_builder_free(&room);
    tarn_appender_free(appender);
    return status;
}

/* These two leave *out NULL if the rows must be taken one by one. */
static tarn_status cast_at_once(const evaluator *e, const tarn_column *column, const tarn_type *to,
                                tarn_column **out)
{
    if (tarn_type_equal(column->type, to))
        return tarn_cast(column, to, TARN_CAST_BY_NAME, out, NULL, e->err);
    return tarn_convert_is_implicit(column->type, to) ? tarn_cast_numbers(column, to, out, e->err)
                                                      : TARN_OK;
}

static tarn_status call_at_once(const evaluator *e, const tarn_expr *node, const tarn_column *left,
                                const tarn_column *right, tarn_column **out)
{
    tarn_column *result = NULL;

    TARN_TRY(tarn_column_new(node->type, e->length, &result, e->err));
    tarn_status status =
        left->valid || right->valid ? tarn_column_add_validity(result, e->err) : TARN_OK;
    if (status == TARN_OK && tarn_kernel_binary(node->function->id, left, right, result))
        *out = result;
    else
        tarn_column_release(result);
    return status;
}

static tarn_status evaluate_call(const evaluator *e, const tarn_expr *node, const uint8_t *active,
                                 tarn_column **out)
{
    bool is_cast = node->function->id == TARN_FUNCTION_CAST;
    bool has_loop = tarn_kernel_has_binary(node);
    tarn_column *result = NULL;
    arguments args = {0};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(evaluate_arguments(e, node, active, is_cast || has_loop, &args));
    if (is_cast)
        TARN_TRY_DONE(cast_at_once(e, args.columns[0], node->type, &result));
    else if (has_loop)
        TARN_TRY_DONE(call_at_once(e, node, args.columns[0], args.columns[1], &result));
    if (!result)
        status = call_by_row(e, node, &args, active, &result);
done:
    free_arguments(&args);
    return tarn_column_yield(result, status, out);
}

/* The rows of CASE's branches are gathered end to end, and then put back in order. */
typedef struct {
    uint8_t *open; /* rows that no branch has taken */
    uint8_t *chosen;
    uint32_t *rows;
    uint32_t *places; /* of each row among those gathered */
    size_t gathered;
    tarn_column **parts;
    size_t part_count;
} case_state;

static tarn_status take_branch(const evaluator *e, const tarn_expr *condition,
                               const tarn_expr *value, case_state *state)
{
    tarn_column *column = NULL;
    size_t count = 0;

    if (condition)
        TARN_TRY(test(e, condition, BLUR_FALSE, state->open, state->chosen));
    for (size_t row = 0; row < e->length; row++) {
        uint8_t is_chosen = state->open[row] & (!condition || state->chosen[row] == TARN_TRUE);
        state->chosen[row] = is_chosen;
        state->open[row] ^= is_chosen;
        state->rows[count] = (uint32_t)row;
        count += is_chosen;
    }
    if (count == 0)
        return TARN_OK;
    for (size_t i = 0; i < count; i++)
        state->places[state->rows[i]] = (uint32_t)state->gathered++;
    TARN_TRY(evaluate(e, value, state->chosen, &column));
    tarn_status status =
        tarn_column_take(column, state->rows, count, &state->parts[state->part_count++], e->err);
    tarn_column_release(column);
    return status;
}

static tarn_status evaluate_case(const evaluator *e, const tarn_expr *node, const uint8_t *active,
                                 tarn_column **out)
{
    tarn_arena scratch = {0};
    case_state state = {.open = tarn_arena_copy(&scratch, active, e->length),
                        .chosen = TARN_ARENA_NEW(&scratch, uint8_t, e->length),
                        .rows = TARN_ARENA_NEW(&scratch, uint32_t, e->length),
                        .places = TARN_ARENA_NEW(&scratch, uint32_t, e->length),
                        .parts = TARN_ARENA_NEW(&scratch, tarn_column *, node->arg_count)};
    tarn_column *gathered = NULL;
    tarn_status status = TARN_OK;

    if (!state.open || !state.chosen || !state.rows || !state.places || !state.parts) {
        status = tarn_fail_no_memory(e->err);
        goto done;
    }
    for (size_t i = 0; i + 1 < node->arg_count; i += 2)
        TARN_TRY_DONE(take_branch(e, node->args[i], node->args[i + 1], &state));
    TARN_TRY_DONE(take_branch(e, NULL, node->args[node->arg_count - 1], &state));
    if (state.part_count == 0) {
        status = tarn_column_new_nulls(node->type, e->length, out, e->err);
    } else {
        TARN_TRY_DONE(tarn_column_concat(state.parts, state.part_count, &gathered, e->err));
        status = tarn_column_take(gathered, state.places, e->length, out, e->err);
    }
done:
    for (size_t i = 0; i < state.part_count; i++)
        tarn_column_release(state.parts[i]);
    tarn_column_release(gathered);
    tarn_arena_free(&scratch);
    return status;
}

static tarn_status evaluate_condition(const evaluator *e, const tarn_expr *node,
                                      const uint8_t *active, tarn_column **out)
{
    tarn_column *column = NULL;
    uint8_t *truths = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(new_masks(e, 1, &truths));
    TARN_TRY_DONE(test(e, node, BLUR_NONE, active, truths));
    TARN_TRY_DONE(tarn_column_new(node->type, e->length, &column, e->err));
    TARN_TRY_DONE(tarn_column_add_validity(column, e->err));
    tarn_kernel_store_truths(truths, column);
done:
    free(truths);
    return tarn_column_yield(column, status, out);
}

static tarn_status evaluate(const evaluator *e, const tarn_expr *node, const uint8_t *active,
                            tarn_column **out)
{
    tarn_column *parent = NULL;

    switch (node->kind) {
    case TARN_EXPR_LITERAL:
        return repeat_literal(e, node, out);
    case TARN_EXPR_COLUMN:
        *out = tarn_column_retain(e->columns[node->index]);
        return TARN_OK;
    case TARN_EXPR_FIELD:
        TARN_TRY(evaluate(e, node->args[0], active, &parent));
        *out = tarn_column_retain(parent->children[node->index]);
        tarn_column_release(parent);
        return TARN_OK;
    case TARN_EXPR_CALL:
        return evaluate_call(e, node, active, out);
    case TARN_EXPR_CASE:
        return evaluate_case(e, node, active, out);
    default:
        return evaluate_condition(e, node, active, out);
    }
}

/* Whether a listed row agrees with this one wherever this one is not null. */
static bool could_be_listed(const tarn_expr *node, const tarn_value *row, tarn_builder *own)
{
    for (size_t cut = 0; cut < node->set.cut_count; cut += 2) {
        tarn_cursor cursor = tarn_cursor_over(node->set.cuts[cut]);
        bool agrees = true;
        for (size_t i = 0; i < node->arg_count && agrees; i++) {
            const tarn_type *type = node->args[i]->type;
            const uint8_t *start = cursor.at;
            if (tarn_type_is_bytes(type))
                tarn_order_take_delimited(&cursor);
            else
                tarn_cursor_take(&cursor, tarn_order_width(type));
            if (row[i].is_null)
                continue;
            own->len = 0;
            tarn_order_append(type, &row[i], true, own);
            agrees = tarn_bytes_equal(tarn_builder_bytes(own),
                                      (tarn_bytes){start, (size_t)(cursor.at - start)});
        }
        if (agrees)
            return true;
    }
    return false;
}

static tarn_truth test_row(const tarn_expr *node, blur blurred, const tarn_value *row,
                           tarn_builder *key)
{
    size_t present = 0;

    key->len = 0;
    for (size_t i = 0; i < node->arg_count; i++) {
        present += !row[i].is_null;
        if (!row[i].is_null)
            tarn_order_append(node->args[i]->type, &row[i], true, key);
    }
    if (present == node->arg_count)
        return tarn_set_contains(&node->set, tarn_builder_bytes(key)) ? TARN_TRUE : TARN_FALSE;
    /* A lone value has been tested by its own list, which always comes with this node. */
    return blurred == BLUR_FALSE || present <= 1 || could_be_listed(node, row, key) ? TARN_UNKNOWN
                                                                                    : TARN_FALSE;
}

static tarn_status test_rows(const evaluator *e, const tarn_expr *node, blur blurred,
                             const uint8_t *active, uint8_t *truths)
{
    arguments args = {0};
    tarn_builder key = {0};
    tarn_status status = TARN_OK;

    TARN_TRY_DONE(evaluate_arguments(e, node, active, false, &args));
    memset(truths, TARN_FALSE, e->length);
    for (size_t row = 0; row < e->length; row++) {
        if (active[row]) {
            load_row(&args, row);
            truths[row] = (uint8_t)test_row(node, blurred, args.row, &key);
        }
    }
    status = tarn_builder_check(&key, e->err);
done:
    tarn_builder_free(&key);
    free_arguments(&args);
    return status;
}

static tarn_status test_join(const evaluator *e, const tarn_expr *node, blur blurred,
                             const uint8_t *active, uint8_t *truths)
{
    tarn_truth settled = node->kind == TARN_EXPR_AND ? TARN_FALSE : TARN_TRUE;
    uint8_t *open = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(new_masks(e, 2, &open));
    uint8_t *next = open + e->length;
    memcpy(open, active, e->length);
    memset(truths, (int)(TARN_TRUE - settled), e->length);
    for (size_t i = 0; i < node->arg_count; i++) {
        TARN_TRY_DONE(test(e, node->args[i], blurred, open, next));
        if (!tarn_kernel_join(settled, blurred == (blur)settled, next, truths, open, e->length))
            break;
    }
done:
    free(open);
    return status;
}

static tarn_status test(const evaluator *e, const tarn_expr *node, blur blurred,
                        const uint8_t *active, uint8_t *truths)
{
    tarn_column *column = NULL;

    switch (node->kind) {
    case TARN_EXPR_AND:
    case TARN_EXPR_OR:
        return test_join(e, node, blurred, active, truths);
    case TARN_EXPR_IN_ROWS:
        return test_rows(e, node, blurred, active, truths);
    case TARN_EXPR_NOT:
        TARN_TRY(test(e, node->args[0], BLUR_TRUE - blurred, active, truths));
        tarn_kernel_not(truths, e->length);
        return TARN_OK;
    case TARN_EXPR_IS_NULL:
        TARN_TRY(evaluate(e, node->args[0], active, &column));
        tarn_kernel_is_null(column, truths);
        break;
    case TARN_EXPR_IN_SET:
        TARN_TRY(evaluate(e, node->args[0], active, &column));
        tarn_kernel_in_set(column, &node->set, active, truths);
        break;
    default:
        TARN_TRY(evaluate(e, node, active, &column));
        tarn_kernel_load_truths(column, truths);
    }
    tarn_column_release(column);
    return TARN_OK;
}

tarn_status tarn_evaluate_filter(const tarn_expr *filter, tarn_column *const *columns,
                                 size_t length, uint32_t *rows, size_t *count, tarn_error *err)
{
    const evaluator e = {columns, length, err};
    uint8_t *active = NULL;

    TARN_TRY(new_masks(&e, 2, &active));
    uint8_t *truths = active + length;
    tarn_status status = test(&e, filter, BLUR_FALSE, memset(active, 1, length), truths);
    if (status == TARN_OK)
        *count = tarn_kernel_select(truths, length, rows);
    free(active);
    return status;
}

tarn_status tarn_evaluate(const tarn_expr *expr, tarn_column *const *columns, size_t length,
                          tarn_column **out, tarn_error *err)
{
    const evaluator e = {columns, length, err};
    tarn_column *column = NULL;
    uint8_t *active = NULL;

    TARN_TRY(new_masks(&e, 1, &active));
    tarn_status status = evaluate(&e, expr, memset(active, 1, length), &column);
    if (status == TARN_OK)
        status = tarn_cast(column, expr->type, TARN_CAST_BY_NAME, out, NULL, err);
    tarn_column_release(column);
    free(active);
    return status;
}
