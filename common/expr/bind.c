#include "common/expr/bind.h"

#include "common/base/utf8.h"
#include "common/expr/condition.h"
#include "common/types/convert.h"
#include "common/types/float_text.h"
#include "common/types/time_text.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#define EXCERPT_CHARACTERS 30
#define FOLDED_MAX_BYTES (4 * TARN_KIB)

#define BOOL_TYPE tarn_type_simple(TARN_TYPE_BOOL)
#define INT64_TYPE tarn_type_simple(TARN_TYPE_INT64)
#define FLOAT64_TYPE tarn_type_simple(TARN_TYPE_FLOAT64)
#define STRING_TYPE tarn_type_simple(TARN_TYPE_STRING)

bool tarn_bind_check(tarn_binder *b, tarn_status status)
{
    if (b->status != TARN_OK || status == TARN_OK)
        return b->status == TARN_OK;
    b->status = status;
    if (status == TARN_NO_MEMORY || !b->text)
        return false;

    size_t position = 1;
    for (const char *at = b->text; at < b->place; at++)
        position += (*at & 0xc0) != 0x80;
    size_t len = tarn_utf8_skip((const uint8_t *)b->place, strlen(b->place), EXCERPT_CHARACTERS);
    if (len == 0)
        tarn_error_prefix(b->err, "at the end of the expression");
    else
        tarn_error_prefix(b->err, "at character %zu, `%.*s%s`", position, (int)len, b->place,
                          b->place[len] ? "..." : "");
    return false;
}

tarn_node tarn_bind_fail(tarn_binder *b, const char *format, ...)
{
    char message[TARN_ERROR_MAX_BYTES];
    va_list args;

    if (b->status != TARN_OK)
        return NULL;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    tarn_bind_check(b, tarn_fail(b->err, TARN_INVALID, "%s", message));
    return NULL;
}

static void *allocated(tarn_binder *b, void *memory)
{
    if (!memory && b->status == TARN_OK)
        b->status = tarn_fail_no_memory(b->err);
    return b->status == TARN_OK ? memory : NULL;
}

void *tarn_bind_array(tarn_binder *b, size_t count, size_t item_size)
{
    return allocated(b, tarn_arena_array(b->arena, count, item_size));
}

tarn_bytes tarn_bind_copy(tarn_binder *b, tarn_bytes bytes)
{
    const uint8_t *copy = allocated(b, tarn_arena_copy(b->arena, bytes.data, bytes.len));
    return (tarn_bytes){copy, copy ? bytes.len : 0};
}

const tarn_type *tarn_bind_type(tarn_binder *b, tarn_type type)
{
    return allocated(b, tarn_arena_copy(b->arena, &type, sizeof type));
}

tarn_node tarn_bind_node(tarn_binder *b, tarn_expr node)
{
    size_t terms = 1;

    if (b->status != TARN_OK)
        return NULL;
    node.depth = 0;
    for (size_t i = 0; i < node.arg_count; i++) {
        terms += node.args[i]->terms;
        node.depth = TARN_MAX(node.depth, (uint16_t)(node.args[i]->depth + 1));
        node.may_fail |= node.args[i]->may_fail;
    }
    if (node.depth > TARN_EXPR_MAX_DEPTH)
        tarn_bind_check(b, tarn_fail(b->err, TARN_TOO_LARGE, "expressions nest at most %d deep",
                                     TARN_EXPR_MAX_DEPTH));
    else if (terms > TARN_EXPR_MAX_TERMS)
        tarn_bind_check(b, tarn_fail(b->err, TARN_TOO_LARGE,
                                     "an expression has at most %d terms; a list after IN is one",
                                     TARN_EXPR_MAX_TERMS));
    node.terms = (uint32_t)terms;

    tarn_expr *copy = tarn_bind_array(b, 1, sizeof node + node.arg_count * sizeof(tarn_node));
    if (copy && node.arg_count > 0)
        node.args = memcpy(copy + 1, node.args, node.arg_count * sizeof(tarn_node));
    if (copy)
        *copy = node;
    return copy;
}

tarn_node tarn_bind_literal(tarn_binder *b, const tarn_type *type, tarn_value value)
{
    return tarn_bind_node(b, (tarn_expr){.kind = TARN_EXPR_LITERAL, .type = type, .value = value});
}

tarn_node tarn_bind_null(tarn_binder *b, const tarn_type *type)
{
    return tarn_bind_literal(b, type, (tarn_value){.is_null = true});
}

tarn_node tarn_bind_bool(tarn_binder *b, bool value)
{
    return tarn_bind_literal(b, BOOL_TYPE, (tarn_value){.integer = value});
}

tarn_node tarn_bind_text(tarn_binder *b, tarn_bytes text)
{
    return tarn_bind_literal(b, STRING_TYPE, (tarn_value){.bytes = text});
}

static const tarn_type *decimal_type(tarn_binder *b, int scale)
{
    return tarn_bind_type(b, (tarn_type){.kind = TARN_TYPE_DECIMAL,
                                         .precision = TARN_DECIMAL_MAX_PRECISION,
                                         .scale = scale});
}

tarn_node tarn_bind_numeral(tarn_binder *b, tarn_bytes text)
{
    tarn_expr node = {.kind = TARN_EXPR_LITERAL, .type = INT64_TYPE, .numeral = text};
    tarn_numeral numeral;
    int64_t integer = 0;

    if (tarn_parse_int64(text, &integer)) {
        node.value.integer = integer;
    } else if (tarn_parse_numeral(text, &numeral) && !numeral.has_exponent &&
               numeral.fraction.len <= TARN_DECIMAL_MAX_PRECISION &&
               tarn_parse_decimal(text, (int)numeral.fraction.len, &node.value.integer)) {
        node.type = decimal_type(b, (int)numeral.fraction.len);
    } else if (tarn_parse_float64(text, &node.value.real)) {
        node.type = FLOAT64_TYPE;
    } else {
        return tarn_bind_fail(b, "'%.*s' is not a number within the range of float64",
                              (int)TARN_MIN(text.len, 80), (const char *)text.data);
    }
    return tarn_bind_node(b, node);
}

static bool is_quoted_text(tarn_node node)
{
    return tarn_node_is_constant(node) && node->type->kind == TARN_TYPE_STRING;
}

static tarn_node bind_time(tarn_binder *b, tarn_bytes text, const tarn_type *peer)
{
    tarn_type type = {.kind = peer->kind, .zone = peer->zone};
    tarn_value value;

    /* The coarsest unit reaches furthest. */
    if (tarn_type_is_moment(peer)) {
        type.kind = TARN_TYPE_DATE;
        if (tarn_value_parse(NULL, &type, text, &value, NULL) == TARN_OK)
            return tarn_bind_literal(b, tarn_type_simple(TARN_TYPE_DATE), value);
        type.kind = TARN_TYPE_TIMESTAMP;
    }
    for (int unit = TARN_UNIT_SECOND; unit <= TARN_UNIT_NANO; unit++) {
        type.unit = (tarn_unit)unit;
        if (tarn_value_parse(NULL, &type, text, &value, NULL) == TARN_OK)
            return tarn_bind_literal(b, tarn_bind_type(b, type), value);
    }
    tarn_bind_check(b, tarn_value_parse(NULL, peer, text, &value, b->err));
    return tarn_bind_literal(b, peer, value);
}

tarn_node tarn_bind_like_peer(tarn_binder *b, tarn_node node, const tarn_type *peer)
{
    if (b->status != TARN_OK)
        return NULL;
    if (!is_quoted_text(node))
        return node;
    if (tarn_type_is_number(peer))
        return tarn_bind_numeral(b, node->value.bytes);
    if (peer->kind >= TARN_TYPE_DATE && peer->kind <= TARN_TYPE_DURATION)
        return bind_time(b, node->value.bytes, peer);
    if (peer->kind == TARN_TYPE_BOOL || peer->kind == TARN_TYPE_UUID)
        return tarn_bind_cast(b, node, peer);
    return node;
}

/* Long text is left for evaluation, so that a short expression cannot fill the arena. */
static tarn_node fold(tarn_binder *b, tarn_node call)
{
    tarn_value args[TARN_EXPR_MAX_ARGUMENTS];
    tarn_builder room = {0};
    tarn_value value;

    for (size_t i = 0; i < call->arg_count; i++) {
        if (tarn_node_is_null(call->args[i]) && !call->function->skips_nulls)
            return tarn_bind_null(b, call->type);
    }
    for (size_t i = 0; i < call->arg_count; i++) {
        tarn_node arg = call->args[i];
        if (arg->kind != TARN_EXPR_LITERAL ||
            (tarn_type_is_bytes(arg->type) && !arg->value.is_null &&
             arg->value.bytes.len > FOLDED_MAX_BYTES))
            return call;
        args[i] = arg->value;
    }
    bool applied = tarn_bind_check(
        b, tarn_function_apply(&(tarn_invocation){call, args, &room, b->err}, &value));
    bool is_long = room.len > FOLDED_MAX_BYTES;
    if (applied && !is_long && !value.is_null && tarn_type_holds_bytes(call->type))
        value.bytes = tarn_bind_copy(b, value.bytes);
    tarn_builder_free(&room);
    return applied && is_long ? call : tarn_bind_literal(b, call->type, value);
}

tarn_node tarn_bind_typed_call(tarn_binder *b, tarn_function_id id, const tarn_type *type,
                               const tarn_node *args, size_t count)
{
    const tarn_function *function = tarn_function_get(id);
    tarn_node call = tarn_bind_node(b, (tarn_expr){.kind = TARN_EXPR_CALL,
                                                   .may_fail = function->may_fail,
                                                   .type = type,
                                                   .arg_count = count,
                                                   .args = args,
                                                   .function = function});

    return call ? fold(b, call) : NULL;
}

tarn_node tarn_bind_cast(tarn_binder *b, tarn_node node, const tarn_type *type)
{
    if (b->status != TARN_OK)
        return NULL;
    if (tarn_type_equal(node->type, type))
        return node;
    if (!tarn_convert_is_explicit(node->type, type))
        return tarn_bind_fail(b, "cannot cast %s to %s", tarn_type_name(node->type).text,
                              tarn_type_name(type).text);

    /* From its digits, so that it is rounded once. */
    tarn_value value;
    if (node->kind == TARN_EXPR_LITERAL && node->numeral.len > 0 && tarn_type_is_float(type) &&
        tarn_value_parse(NULL, type, node->numeral, &value, NULL) == TARN_OK)
        return tarn_bind_literal(b, type, value);
    return tarn_bind_typed_call(b, TARN_FUNCTION_CAST, type, &node, 1);
}

tarn_node tarn_bind_assignment(tarn_binder *b, tarn_node node, const tarn_type *type)
{
    if (b->status != TARN_OK)
        return NULL;
    const tarn_type *from = node->type;
    if (!is_quoted_text(node) && !tarn_type_equal(from, type) && from->kind != type->kind &&
        !tarn_convert_is_implicit(from, type))
        return tarn_bind_fail(b, "the value is %s, but the column is %s; CAST can convert it",
                              tarn_type_name(from).text, tarn_type_name(type).text);

    /* An equal type may still differ in its layout and field ids. */
    node = tarn_bind_cast(b, node, type);
    if (!node || node->type == type)
        return node;
    if (node->kind == TARN_EXPR_LITERAL)
        return tarn_bind_literal(b, type, node->value);
    return tarn_bind_typed_call(b, TARN_FUNCTION_CAST, type, &node, 1);
}

/* Arithmetic is done in int64, in decimals of 38 digits and in float64. */
static const tarn_type *working_type(tarn_binder *b, const tarn_type *x, const tarn_type *y)
{
    if (tarn_type_is_float(x) || tarn_type_is_float(y))
        return FLOAT64_TYPE;
    if (tarn_type_is_integer(x) && tarn_type_is_integer(y) && x->kind != TARN_TYPE_UINT64 &&
        y->kind != TARN_TYPE_UINT64)
        return INT64_TYPE;
    return decimal_type(b, TARN_MAX(x->scale, y->scale));
}

static const tarn_type *time_type(tarn_binder *b, tarn_kind kind, const tarn_type *x,
                                  const tarn_type *y)
{
    const char *zone = x->zone ? x->zone : y->zone;
    tarn_unit x_unit = x->kind == TARN_TYPE_DATE ? TARN_UNIT_SECOND : x->unit;
    tarn_unit y_unit = y->kind == TARN_TYPE_DATE ? TARN_UNIT_SECOND : y->unit;

    return tarn_bind_type(b, (tarn_type){.kind = kind,
                                         .unit = TARN_MAX(x_unit, y_unit),
                                         .zone = kind == TARN_TYPE_TIMESTAMP ? zone : NULL});
}

static const tarn_type *common_type(tarn_binder *b, const tarn_type *x, const tarn_type *y)
{
    if (y->kind == TARN_TYPE_NULL || tarn_type_equal(x, y))
        return x;
    if (x->kind == TARN_TYPE_NULL)
        return y;
    if (tarn_type_is_number(x) && tarn_type_is_number(y))
        return working_type(b, x, y);
    if (tarn_type_is_moment(x) && tarn_type_is_moment(y))
        return time_type(b, TARN_TYPE_TIMESTAMP, x, y);
    if (x->kind == y->kind && (x->kind == TARN_TYPE_TIME || x->kind == TARN_TYPE_DURATION))
        return time_type(b, x->kind, x, y);
    if (tarn_type_is_text(x) && tarn_type_is_text(y))
        return STRING_TYPE;
    if (tarn_type_holds_bytes(x) && tarn_type_holds_bytes(y) && x->kind != TARN_TYPE_UUID &&
        y->kind != TARN_TYPE_UUID)
        return tarn_type_simple(TARN_TYPE_BINARY);
    tarn_bind_fail(b, "cannot mix %s and %s", tarn_type_name(x).text, tarn_type_name(y).text);
    return NULL;
}

/* Casts the nodes to a type that holds them all, and returns it. Quoted text follows the rest. */
static const tarn_type *unify(tarn_binder *b, tarn_node *nodes, size_t count)
{
    const tarn_type *type = tarn_type_simple(TARN_TYPE_NULL);

    for (size_t i = 0; i < count && b->status == TARN_OK; i++)
        if (!is_quoted_text(nodes[i]))
            type = common_type(b, type, nodes[i]->type);
    for (size_t i = 0; i < count && b->status == TARN_OK; i++)
        if ((nodes[i] = tarn_bind_like_peer(b, nodes[i], type)))
            type = common_type(b, type, nodes[i]->type);
    for (size_t i = 0; i < count; i++)
        nodes[i] = tarn_bind_cast(b, nodes[i], type);
    return type;
}

static tarn_node bind_argument(tarn_binder *b, const char *function, char parameter, tarn_node arg)
{
    const tarn_type *type = arg->type;
    bool is_null = type->kind == TARN_TYPE_NULL;
    const char *wanted = "a flat value";

    if (parameter == 'a' || (parameter == 't' && (is_null || tarn_type_is_text(type))))
        return tarn_bind_cast(b, arg, STRING_TYPE);
    if (parameter == 'i' && (is_null || tarn_type_is_integer(type)))
        return tarn_bind_cast(b, arg, INT64_TYPE);
    if (parameter == 'n' && tarn_type_is_number(type))
        return tarn_bind_cast(b, arg, working_type(b, type, type));
    if (parameter == 'm' || parameter == 'c') {
        if (tarn_type_is_moment(type) || (parameter == 'c' && type->kind == TARN_TYPE_TIME))
            return arg;
        wanted = "a date or timestamp";
    } else if (parameter != '=') {
        wanted = parameter == 't' ? "text" : parameter == 'i' ? "an integer" : "a number";
    } else if (!tarn_type_is_nested(type)) {
        return arg;
    }
    return is_null ? arg
                   : tarn_bind_fail(b, "%s needs %s, not %s", function, wanted,
                                    tarn_type_name(type).text);
}

static const tarn_type *result_type(tarn_binder *b, const tarn_function *function, tarn_node *args,
                                    size_t count)
{
    if (function->result != TARN_TYPE_NULL)
        return tarn_type_simple(function->result);
    if (function->parameters[0] == '=')
        return unify(b, args, count);
    assert(count > 0);
    if (function->id == TARN_FUNCTION_DATE_TRUNC)
        return args[count - 1]->type;

    const tarn_type *type = args[0]->type;
    if (function->id < TARN_FUNCTION_ROUND || type->kind != TARN_TYPE_DECIMAL ||
        (count > 1 && !tarn_node_is_constant(args[1])))
        return type;
    tarn_int128 places = count > 1 ? args[1]->value.integer : 0;
    return decimal_type(b, (int)TARN_MAX(TARN_MIN(places, type->scale), 0));
}

tarn_node tarn_bind_call(tarn_binder *b, tarn_function_id id, const tarn_node *args, size_t count)
{
    const tarn_function *function = tarn_function_get(id);
    size_t listed = strcspn(function->parameters, "*");
    size_t most = function->parameters[listed] ? TARN_EXPR_MAX_ARGUMENTS : listed;
    tarn_node bound[TARN_EXPR_MAX_ARGUMENTS] = {0};

    if (count < function->required || count > most)
        return tarn_bind_fail(b, "%s takes at %s %zu argument%s, not %zu", function->name,
                              count > most ? "most" : "least",
                              count > most ? most : function->required,
                              (count > most ? most : function->required) == 1 ? "" : "s", count);
    for (size_t i = 0; i < count && b->status == TARN_OK; i++)
        bound[i] = bind_argument(b, function->name, function->parameters[TARN_MIN(i, listed - 1)],
                                 args[i]);
    if (b->status != TARN_OK)
        return NULL;
    return tarn_bind_typed_call(b, id, result_type(b, function, bound, count), bound, count);
}

static tarn_node bind_operator(tarn_binder *b, tarn_function_id id, const tarn_type *type,
                               tarn_node left, const tarn_type *left_type, tarn_node right,
                               const tarn_type *right_type)
{
    tarn_node args[] = {tarn_bind_cast(b, left, left_type), tarn_bind_cast(b, right, right_type)};
    return tarn_bind_typed_call(b, id, type, args, 2);
}

static tarn_node bind_number_operator(tarn_binder *b, tarn_function_id id, tarn_node left,
                                      tarn_node right)
{
    const tarn_type *type =
        id == TARN_FUNCTION_DIVIDE ? FLOAT64_TYPE : working_type(b, left->type, right->type);

    if (!type)
        return NULL;
    if (id == TARN_FUNCTION_QUOTIENT && (tarn_type_is_float(type) || type->scale > 0))
        return tarn_bind_fail(b, "// divides whole numbers; use / for others");
    if (id != TARN_FUNCTION_MULTIPLY || type->kind != TARN_TYPE_DECIMAL)
        return bind_operator(b, id, type, left, type, right, type);

    int scale = left->type->scale + right->type->scale;
    if (scale > TARN_DECIMAL_MAX_PRECISION)
        return tarn_bind_fail(b, "the product would have %d decimal places; the limit is %d", scale,
                              TARN_DECIMAL_MAX_PRECISION);
    return tarn_bind_typed_call(b, id, decimal_type(b, scale), (tarn_node[]){left, right}, 2);
}

/* NULL with no failure if the operator does not apply in this order. */
static tarn_node bind_time_operator(tarn_binder *b, tarn_function_id id, tarn_node left,
                                    tarn_node right)
{
    const tarn_type *x = left->type;
    const tarn_type *y = right->type;
    bool subtracts = id == TARN_FUNCTION_SUBTRACT;

    if (id == TARN_FUNCTION_MULTIPLY && x->kind == TARN_TYPE_DURATION && tarn_type_is_integer(y))
        return bind_operator(b, id, x, left, x, right, INT64_TYPE);
    if (id != TARN_FUNCTION_ADD && !subtracts)
        return NULL;
    if (x->kind == TARN_TYPE_DATE && tarn_type_is_integer(y))
        return bind_operator(b, id, x, left, x, right, INT64_TYPE);
    if (subtracts && x->kind == TARN_TYPE_DATE && y->kind == TARN_TYPE_DATE)
        return bind_operator(b, id, INT64_TYPE, left, x, right, y);

    const tarn_type *moment = time_type(b, TARN_TYPE_TIMESTAMP, x, y);
    const tarn_type *duration = time_type(b, TARN_TYPE_DURATION, x, y);
    if (subtracts && tarn_type_is_moment(x) && tarn_type_is_moment(y))
        return bind_operator(b, id, duration, left, moment, right, moment);
    if (y->kind != TARN_TYPE_DURATION || !(tarn_type_is_moment(x) || x->kind == y->kind))
        return NULL;
    const tarn_type *type = tarn_type_is_moment(x) ? moment : duration;
    return bind_operator(b, id, type, left, type, right, duration);
}

tarn_node tarn_bind_arithmetic(tarn_binder *b, tarn_function_id id, tarn_node left, tarn_node right)
{
    if (b->status != TARN_OK)
        return NULL;
    if (left->type->kind == TARN_TYPE_NULL || right->type->kind == TARN_TYPE_NULL)
        return tarn_bind_null(b, tarn_type_simple(TARN_TYPE_NULL));
    if (tarn_type_is_number(left->type) && tarn_type_is_number(right->type))
        return bind_number_operator(b, id, left, right);

    tarn_node result = bind_time_operator(b, id, left, right);
    if (b->status == TARN_OK && !result && id != TARN_FUNCTION_SUBTRACT)
        result = bind_time_operator(b, id, right, left);
    if (b->status != TARN_OK || result)
        return result;
    return tarn_bind_fail(b, "there is no %s %s %s", tarn_type_name(left->type).text,
                          tarn_function_get(id)->name, tarn_type_name(right->type).text);
}

tarn_node tarn_bind_case(tarn_binder *b, tarn_node *args, size_t count)
{
    size_t pairs = count / 2;
    tarn_node *values = tarn_bind_array(b, pairs + 1, sizeof(tarn_node));

    if (!values)
        return NULL;
    for (size_t i = 0; i <= pairs; i++)
        values[i] = args[TARN_MIN(2 * i + 1, count - 1)];
    const tarn_type *type = unify(b, values, pairs + 1);
    for (size_t i = 0; i <= pairs; i++)
        args[TARN_MIN(2 * i + 1, count - 1)] = values[i];
    for (size_t i = 0; i < pairs; i++)
        args[2 * i] = tarn_condition_of(b, args[2 * i]);
    return tarn_bind_node(
        b, (tarn_expr){.kind = TARN_EXPR_CASE, .type = type, .arg_count = count, .args = args});
}

tarn_node tarn_bind_coalesce(tarn_binder *b, const tarn_node *args, size_t count)
{
    tarn_node *cases = tarn_bind_array(b, 2 * count, sizeof(tarn_node));

    if (!cases)
        return NULL;
    for (size_t i = 0; i + 1 < count; i++) {
        cases[2 * i] = tarn_condition_not(b, tarn_condition_is_null(b, args[i]));
        cases[2 * i + 1] = args[i];
    }
    cases[2 * count - 2] = args[count - 1];
    return tarn_bind_case(b, cases, 2 * count - 1);
}
