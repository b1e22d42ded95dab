/* Precedence climbing. Nodes are bound as they are read, so there is no second tree. */
#include "common/expr/expr.h"

#include "common/base/ascii.h"
#include "common/base/utf8.h"
#include "common/expr/condition.h"
#include "common/types/syntax.h"

#include <time.h>

typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_IS,
    LEVEL_COMPARE,
    LEVEL_IN,
    LEVEL_JOIN,
    LEVEL_ADD,
    LEVEL_MULTIPLY,
    LEVEL_SIGN,
} level;

typedef struct {
    tarn_binder binder;
    const tarn_schema *schema;
    const char *at;
    size_t depth;
    const struct timespec *now; /* NULL in a filter */
    tarn_name_visitor visit;    /* or NULL */
    void *context;
} parser;

typedef struct {
    tarn_node *items;
    size_t count;
    size_t capacity;
} node_list;

static tarn_node parse(parser *p, level least);

static bool is_ok(const parser *p)
{
    return p->binder.status == TARN_OK;
}

static const char *here(parser *p)
{
    tarn_syntax_peek(&p->at);
    return p->at;
}

/* The binder, set to blame this place. */
static tarn_binder *binder_at(parser *p, const char *place)
{
    p->binder.place = place;
    return &p->binder;
}

static tarn_node expected(parser *p, const char *what)
{
    return tarn_bind_fail(binder_at(p, here(p)), "expected %s", what);
}

static bool accept_words(parser *p, const char *phrase)
{
    return is_ok(p) && tarn_syntax_accept_words(&p->at, phrase);
}

static bool accept(parser *p, const char *symbol)
{
    if (!is_ok(p) || *here(p) != *symbol || strncmp(p->at, symbol, strlen(symbol)) != 0)
        return false;
    p->at += strlen(symbol);
    return true;
}

static void expect(parser *p, const char *token)
{
    if (!(tarn_ascii_is_letter(*token) ? accept_words(p, token) : accept(p, token)))
        tarn_bind_fail(binder_at(p, here(p)), "expected `%s`", token);
}

static void push(parser *p, node_list *list, tarn_node node)
{
    if (list->count == list->capacity) {
        size_t capacity = TARN_MAX(2 * list->capacity, 4);
        tarn_node *items = tarn_bind_array(&p->binder, capacity, sizeof(tarn_node));
        if (!items)
            return;
        if (list->count > 0)
            memcpy(items, list->items, list->count * sizeof(tarn_node));
        *list = (node_list){items, list->count, capacity};
    }
    list->items[list->count++] = node;
}

/* What follows `(`, up to and past `)`. */
static void parse_list(parser *p, node_list *list)
{
    do
        push(p, list, parse(p, LEVEL_OR));
    while (accept(p, ","));
    if (!accept(p, ")"))
        expected(p, "`,` or `)`");
}

static const char *parse_quoted(parser *p)
{
    tarn_binder *b = binder_at(p, here(p));
    const char *text = "";

    if (!is_ok(p))
        return text;
    tarn_status status = tarn_syntax_quoted(b->arena, &p->at, &text, NULL);
    if (status == TARN_INVALID)
        tarn_bind_fail(b, "the quote is never closed");
    else if (status != TARN_OK)
        b->status = tarn_fail_no_memory(b->err);
    return text;
}

static const char *parse_name(parser *p)
{
    if (*here(p) == '"' || *p->at == '`')
        return parse_quoted(p);
    tarn_bytes word = tarn_syntax_word(&p->at);
    if (word.len == 0)
        expected(p, "a name");
    return (const char *)tarn_bind_copy(&p->binder, word).data;
}

static const tarn_type *parse_type(parser *p)
{
    tarn_binder *b = binder_at(p, here(p));
    tarn_type type = {0};

    if (is_ok(p) && tarn_bind_check(b, tarn_type_parse_prefix(b->arena, &p->at, &type, b->err)))
        tarn_bind_check(b, tarn_schema_check(&type, b->err));
    return tarn_bind_type(b, type);
}

static bool starts_numeral(const char *at)
{
    at += *at == '-';
    return tarn_ascii_is_digit(at[*at == '.']);
}

static tarn_node parse_numeral(parser *p)
{
    const char *start = p->at++;

    while (tarn_ascii_is_digit(*p->at) || tarn_ascii_is_letter(*p->at) || *p->at == '.' ||
           *p->at == '_' ||
           ((*p->at == '-' || *p->at == '+') && tarn_ascii_lower(p->at[-1]) == 'e'))
        p->at++;
    tarn_bytes text = {(const uint8_t *)start, (size_t)(p->at - start)};
    return tarn_bind_numeral(binder_at(p, start), tarn_bind_copy(&p->binder, text));
}

/* `INTERVAL '2 days'`, `INTERVAL '2' DAY` or `INTERVAL 2 DAYS`. */
static tarn_node parse_interval(parser *p, const char *start)
{
    static const tarn_type duration = {.kind = TARN_TYPE_DURATION, .unit = TARN_UNIT_NANO};
    tarn_builder text = {0};

    if (*here(p) == '\'') {
        tarn_builder_text(&text, parse_quoted(p));
    } else {
        size_t len = strspn(p->at, "-.0123456789");
        tarn_builder_append(&text, p->at, len);
        p->at += len;
    }
    if (text.len > 0 && text.len == strspn(tarn_builder_string(&text), "+-.0123456789")) {
        tarn_bytes unit = tarn_syntax_word(&p->at);
        tarn_builder_byte(&text, ' ');
        tarn_builder_append(&text, unit.data, unit.len);
    }
    tarn_binder *b = binder_at(p, start);
    tarn_bind_check(b, tarn_builder_check(&text, b->err));
    tarn_node quoted = tarn_bind_text(b, tarn_bind_copy(b, tarn_builder_bytes(&text)));
    tarn_builder_free(&text);
    return tarn_bind_like_peer(b, quoted, &duration);
}

/* `X'00ff'`, `DATE '2027-01-02'` and the like. NULL, with no failure, if it is none. */
static tarn_node parse_typed_literal(parser *p)
{
    const char *start = p->at;
    tarn_binder *b = binder_at(p, start);
    tarn_type type = {.kind = TARN_TYPE_BINARY};
    tarn_value value = {0};

    if (accept_words(p, "interval") && (*here(p) == '\'' || starts_numeral(p->at)))
        return parse_interval(p, start);
    p->at = start;
    bool is_hex = tarn_ascii_lower(start[0]) == 'x' && start[1] == '\'';
    if (is_hex) {
        p->at++;
    } else if (tarn_type_parse_prefix(b->arena, &p->at, &type, NULL) != TARN_OK ||
               *here(p) != '\'') {
        p->at = start;
        return NULL;
    }
    tarn_bytes text = tarn_bytes_of(parse_quoted(p));
    b->place = start;
    if (!is_ok(p) || !tarn_bind_check(b, tarn_schema_check(&type, b->err)))
        return NULL;
    if (!is_hex)
        return tarn_bind_cast(b, tarn_bind_text(b, text), tarn_bind_type(b, type));
    tarn_bind_check(b, tarn_value_parse(b->arena, &type, text, &value, b->err));
    return tarn_bind_literal(b, tarn_type_simple(TARN_TYPE_BINARY), value);
}

static tarn_node parse_case(parser *p, const char *start)
{
    const char *next = p->at;
    tarn_node operand = tarn_syntax_accept_words(&next, "when") ? NULL : parse(p, LEVEL_OR);
    node_list args = {0};

    expect(p, "WHEN");
    do {
        const char *place = here(p);
        tarn_node test = parse(p, LEVEL_OR);
        tarn_binder *b = binder_at(p, place);
        push(p, &args,
             operand ? tarn_condition_equal(b, operand, test) : tarn_condition_of(b, test));
        expect(p, "THEN");
        push(p, &args, parse(p, LEVEL_OR));
    } while (accept_words(p, "when"));
    push(p, &args,
         accept_words(p, "else") ? parse(p, LEVEL_OR)
                                 : tarn_bind_null(&p->binder, tarn_type_simple(TARN_TYPE_NULL)));
    expect(p, "END");
    return tarn_bind_case(binder_at(p, start), args.items, args.count);
}

static tarn_node bind_now(parser *p, const char *start)
{
    static const tarn_type type = {
        .kind = TARN_TYPE_TIMESTAMP, .unit = TARN_UNIT_MICRO, .zone = "UTC"};

    if (!p->now)
        return tarn_bind_fail(binder_at(p, start),
                              "a filter cannot read the clock, since it must mean the same in "
                              "every process that applies it; write the time out");
    tarn_int128 micros = (tarn_int128)p->now->tv_sec * 1000000 + p->now->tv_nsec / 1000;
    return tarn_bind_literal(&p->binder, &type, (tarn_value){.integer = micros});
}

static tarn_node parse_extract(parser *p, const char *start)
{
    const char *place = here(p);
    const tarn_function *part = tarn_function_find(tarn_syntax_word(&p->at));

    if (!part || part->id < TARN_FUNCTION_YEAR || part->id > TARN_FUNCTION_SECOND)
        return tarn_bind_fail(binder_at(p, place),
                              "expected YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
    expect(p, "FROM");
    tarn_node arg = parse(p, LEVEL_OR);
    expect(p, ")");
    return tarn_bind_call(binder_at(p, start), part->id, &arg, 1);
}

/* What follows `name(`. */
static tarn_node parse_call(parser *p, tarn_bytes name)
{
    const char *start = (const char *)name.data;
    const tarn_function *function = tarn_function_find(name);
    node_list list = {0};

    if (tarn_ascii_spells(name, "extract"))
        return parse_extract(p, start);
    if (tarn_ascii_spells(name, "cast")) {
        tarn_node arg = parse(p, LEVEL_OR);
        expect(p, "AS");
        const tarn_type *type = parse_type(p);
        expect(p, ")");
        return tarn_bind_cast(binder_at(p, start), arg, type);
    }
    if (!accept(p, ")"))
        parse_list(p, &list);

    tarn_binder *b = binder_at(p, start);
    const tarn_node *args = list.items;
    if (function && function->id == TARN_FUNCTION_STARTS_WITH && list.count == 2)
        return tarn_condition_starts_with(b, args[0], args[1]);
    if (function)
        return tarn_bind_call(b, function->id, args, list.count);
    if (list.count == 0 && tarn_ascii_spells(name, "now"))
        return bind_now(p, start);
    if (list.count == 1 && tarn_ascii_spells(name, "date"))
        return tarn_bind_cast(b, args[0], tarn_type_simple(TARN_TYPE_DATE));
    if (list.count > 0 &&
        (tarn_ascii_spells(name, "coalesce") || tarn_ascii_spells(name, "ifnull")))
        return tarn_bind_coalesce(b, args, list.count);
    if (list.count == 2 && tarn_ascii_spells(name, "nullif")) {
        tarn_node cases[] = {tarn_condition_equal(b, args[0], args[1]),
                             tarn_bind_null(b, tarn_type_simple(TARN_TYPE_NULL)), args[0]};
        return tarn_bind_case(b, cases, TARN_COUNT(cases));
    }
    return tarn_bind_fail(b, "there is no function %.*s of %zu argument%s",
                          (int)TARN_MIN(name.len, 80), start, list.count,
                          list.count == 1 ? "" : "s");
}

/* A shell eats quotes, which leaves a bare word at the end or after `=`. */
static tarn_status require_column(parser *p, const char *start, const char *name,
                                  const tarn_field **out)
{
    tarn_error *err = p->binder.err;
    tarn_status status = tarn_schema_require(p->schema, name, out, err);
    const char *before = start;

    while (before > p->binder.text && tarn_ascii_is_space(before[-1]))
        before--;
    if (status != TARN_OK && err &&
        (before > p->binder.text ? before[-1] == '=' : p->now && !*p->at)) {
        tarn_error cause = *err;
        tarn_error_set(err, status, "%s; text goes in single quotes", cause.message);
    }
    return status;
}

/* A column or, after a struct, a field. */
static tarn_node parse_member(parser *p, tarn_node parent)
{
    const tarn_type *type = parent ? parent->type : p->schema;
    const char *start = here(p);
    const char *name = parse_name(p);
    tarn_binder *b = binder_at(p, start);
    const tarn_field *field = NULL;

    if (!is_ok(p))
        return NULL;
    if (parent && !(type->kind == TARN_TYPE_STRUCT && (field = tarn_schema_find(type, name))))
        return tarn_bind_fail(b, "there is no field \"%.200s\" in %s", name,
                              tarn_type_name(type).text);
    if (!parent && !tarn_bind_check(b, require_column(p, start, name, &field)))
        return NULL;
    if (p->visit)
        p->visit(p->context, (tarn_bytes){(const uint8_t *)start, (size_t)(p->at - start)}, field);
    return tarn_bind_node(b, (tarn_expr){.kind = parent ? TARN_EXPR_FIELD : TARN_EXPR_COLUMN,
                                         .type = &field->type,
                                         .arg_count = parent != NULL,
                                         .args = parent ? &parent : NULL,
                                         .index = (size_t)(field - type->children)});
}

static tarn_node parse_word(parser *p)
{
    const char *start = p->at;
    tarn_binder *b = binder_at(p, start);

    if (accept_words(p, "null"))
        return tarn_bind_null(b, tarn_type_simple(TARN_TYPE_NULL));
    if (accept_words(p, "true") || accept_words(p, "false"))
        return tarn_bind_bool(b, tarn_ascii_lower(*start) == 't');
    if (accept_words(p, "case"))
        return parse_case(p, start);
    if (accept_words(p, "current_timestamp"))
        return bind_now(p, start);
    if (accept_words(p, "current_date"))
        return tarn_bind_cast(b, bind_now(p, start), tarn_type_simple(TARN_TYPE_DATE));

    tarn_node literal = parse_typed_literal(p);
    if (literal || !is_ok(p))
        return literal;
    tarn_bytes word = tarn_syntax_word(&p->at);
    if (word.len == 0)
        return expected(p, "a column or a value");
    if (accept(p, "("))
        return parse_call(p, word);
    p->at = start;
    return parse_member(p, NULL);
}

static tarn_node negate_if(parser *p, bool negated, tarn_node node)
{
    return negated ? tarn_condition_not(&p->binder, node) : node;
}

/* One row of `width` values, in parentheses unless it is a lone value. */
static void parse_row(parser *p, size_t width, node_list *items)
{
    const char *start = here(p);
    size_t before = items->count;

    if (width == 1) {
        push(p, items, parse(p, LEVEL_OR));
        return;
    }
    expect(p, "(");
    parse_list(p, items);
    if (items->count - before != width)
        tarn_bind_fail(binder_at(p, start), "expected a row of %zu values", width);
}

static tarn_node parse_in(parser *p, const char *start, const tarn_node *operands, size_t width)
{
    node_list items = {0};

    expect(p, "(");
    if (!accept(p, ")")) {
        do
            parse_row(p, width, &items);
        while (accept(p, ",") && *here(p) != ')');
        if (!accept(p, ")"))
            expected(p, "`,` or `)`");
    }
    return tarn_condition_in(binder_at(p, start), operands, width, items.items,
                             items.count / width);
}

/* What follows `(`: a value, or a row and its test. */
static tarn_node parse_parentheses(parser *p)
{
    node_list row = {0};
    node_list other = {0};

    parse_list(p, &row);
    if (!is_ok(p) || row.count == 1)
        return is_ok(p) ? row.items[0] : NULL;

    const char *start = here(p);
    if (row.count > TARN_EXPR_MAX_ARGUMENTS)
        return tarn_bind_fail(binder_at(p, start), "a row has at most %d values",
                              TARN_EXPR_MAX_ARGUMENTS);
    bool negated = accept_words(p, "not in");
    if (negated || accept_words(p, "in"))
        return negate_if(p, negated, parse_in(p, start, row.items, row.count));
    negated = accept(p, "<>") || accept(p, "!=");
    if (!negated && !accept(p, "="))
        return expected(p, "IN, = or <> after a row");
    parse_row(p, row.count, &other);
    return negate_if(p, negated,
                     tarn_condition_in(binder_at(p, start), row.items, row.count, other.items, 1));
}

static tarn_node parse_primary(parser *p)
{
    const char *start = here(p);
    tarn_node node = NULL;

    if (starts_numeral(start))
        node = parse_numeral(p);
    else if (*start == '\'')
        node = tarn_bind_text(&p->binder, tarn_bytes_of(parse_quoted(p)));
    else if (*start == '"' || *start == '`')
        node = parse_member(p, NULL);
    else
        node = accept(p, "(") ? parse_parentheses(p) : parse_word(p);
    for (;;) {
        const char *place = here(p);
        if (accept(p, ".")) {
            node = parse_member(p, node);
        } else if (accept(p, "::")) {
            const tarn_type *type = parse_type(p);
            node = tarn_bind_cast(binder_at(p, place), node, type);
        } else {
            return node;
        }
    }
}

/* Read as two minus signs, a comment would silently change the meaning. */
static void refuse_comment(parser *p)
{
    const char *start = here(p);

    if (accept(p, "--") || accept(p, "/*"))
        tarn_bind_fail(binder_at(p, start), "an expression cannot hold a comment");
}

static tarn_node parse_prefix(parser *p)
{
    const char *start = here(p);

    refuse_comment(p);
    if (accept_words(p, "not")) {
        tarn_node arg = parse(p, LEVEL_NOT);
        return tarn_condition_not(binder_at(p, start), arg);
    }
    if (starts_numeral(start) || !(accept(p, "-") || accept(p, "+")))
        return parse_primary(p);
    tarn_node arg = parse(p, LEVEL_SIGN);
    if (*start == '+' || !arg)
        return arg;
    if (arg->type->kind == TARN_TYPE_DURATION)
        return tarn_bind_typed_call(binder_at(p, start), TARN_FUNCTION_NEGATE, arg->type, &arg, 1);
    return tarn_bind_call(binder_at(p, start), TARN_FUNCTION_NEGATE, &arg, 1);
}

/* A whole run of AND or of OR makes one node, however long. */
static tarn_node parse_run(parser *p, const char *start, tarn_node first, tarn_expr_kind kind)
{
    node_list args = {0};

    push(p, &args, tarn_condition_of(binder_at(p, start), first));
    do {
        const char *place = here(p);
        tarn_node arg = parse(p, kind == TARN_EXPR_AND ? LEVEL_NOT : LEVEL_AND);
        push(p, &args, tarn_condition_of(binder_at(p, place), arg));
    } while (accept_words(p, kind == TARN_EXPR_AND ? "and" : "or"));
    return tarn_condition_join(binder_at(p, start), kind, args.items, args.count);
}

static tarn_node parse_is(parser *p, const char *start, tarn_node left)
{
    bool negated = accept_words(p, "not");
    const char *place = here(p);
    tarn_node right = NULL;

    if (accept_words(p, "null") || accept_words(p, "unknown"))
        return negate_if(p, negated, tarn_condition_is_null(binder_at(p, start), left));
    if (accept_words(p, "true") || accept_words(p, "false")) {
        right = tarn_bind_bool(&p->binder, tarn_ascii_lower(*place) == 't');
    } else if (accept_words(p, "distinct from")) {
        negated = !negated;
        right = parse(p, LEVEL_COMPARE);
    } else {
        return expected(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    }
    return negate_if(p, negated, tarn_condition_same(binder_at(p, start), left, right));
}

static tarn_node parse_between(parser *p, const char *start, tarn_node operand)
{
    tarn_node low = parse(p, LEVEL_JOIN);
    expect(p, "AND");
    tarn_node high = parse(p, LEVEL_JOIN);
    tarn_binder *b = binder_at(p, start);

    return tarn_condition_and(b, tarn_condition_not(b, tarn_condition_less(b, operand, low)),
                              tarn_condition_not(b, tarn_condition_less(b, high, operand)));
}

static tarn_node parse_like(parser *p, const char *start, tarn_node text, bool ignores_case)
{
    tarn_node pattern = parse(p, LEVEL_JOIN);
    tarn_node escape = accept_words(p, "escape") ? parse(p, LEVEL_JOIN) : NULL;
    tarn_binder *b = binder_at(p, start);

    if (ignores_case) {
        text = tarn_bind_call(b, TARN_FUNCTION_LOWER, &text, 1);
        pattern = tarn_bind_call(b, TARN_FUNCTION_LOWER, &pattern, 1);
        escape = escape ? tarn_bind_call(b, TARN_FUNCTION_LOWER, &escape, 1) : NULL;
    }
    return tarn_condition_like(b, text, pattern, escape);
}

/* Each of these returns NULL, having read nothing, if its operator does not come next. */
static tarn_node parse_membership(parser *p, const char *start, tarn_node left)
{
    const char *place = p->at;
    bool negated = accept_words(p, "not");

    if (accept_words(p, "in"))
        return negate_if(p, negated, parse_in(p, start, &left, 1));
    if (accept_words(p, "between"))
        return negate_if(p, negated, parse_between(p, start, left));
    bool ignores_case = accept_words(p, "ilike");
    if (ignores_case || accept_words(p, "like"))
        return negate_if(p, negated, parse_like(p, start, left, ignores_case));
    p->at = place;
    return NULL;
}

static tarn_node parse_comparison(parser *p, const char *start, tarn_node left)
{
    static const struct {
        const char *symbol;
        bool is_equality, reversed, negated;
    } operators[] = {
        {"==", true, false, false}, {"=", true, false, false}, {"<>", true, false, true},
        {"!=", true, false, true},  {"<=", false, true, true}, {">=", false, false, true},
        {"<", false, false, false}, {">", false, true, false},
    };

    for (size_t i = 0; i < TARN_COUNT(operators); i++) {
        if (!accept(p, operators[i].symbol))
            continue;
        tarn_node right = parse(p, LEVEL_IN);
        tarn_binder *b = binder_at(p, start);
        tarn_node test = operators[i].is_equality ? tarn_condition_equal(b, left, right)
                         : operators[i].reversed  ? tarn_condition_less(b, right, left)
                                                  : tarn_condition_less(b, left, right);
        return negate_if(p, operators[i].negated, test);
    }
    return NULL;
}

static tarn_node parse_operator(parser *p, const char *start, tarn_node left, level least)
{
    static const struct {
        tarn_function_id id;
        level level;
    } operators[] = {
        {TARN_FUNCTION_JOIN, LEVEL_JOIN},          {TARN_FUNCTION_ADD, LEVEL_ADD},
        {TARN_FUNCTION_SUBTRACT, LEVEL_ADD},       {TARN_FUNCTION_MULTIPLY, LEVEL_MULTIPLY},
        {TARN_FUNCTION_QUOTIENT, LEVEL_MULTIPLY},  {TARN_FUNCTION_DIVIDE, LEVEL_MULTIPLY},
        {TARN_FUNCTION_REMAINDER, LEVEL_MULTIPLY},
    };

    for (size_t i = 0; i < TARN_COUNT(operators); i++) {
        tarn_function_id id = operators[i].id;
        if (operators[i].level < least || !accept(p, tarn_function_get(id)->name))
            continue;
        tarn_node right = parse(p, operators[i].level + 1);
        return id == TARN_FUNCTION_JOIN
                   ? tarn_bind_call(binder_at(p, start), id, (tarn_node[]){left, right}, 2)
                   : tarn_bind_arithmetic(binder_at(p, start), id, left, right);
    }
    return NULL;
}

static tarn_node parse_infix(parser *p, const char *start, tarn_node left, level least)
{
    if (*here(p) == ',' || *p->at == ')')
        return NULL;
    refuse_comment(p);
    if (least <= LEVEL_OR && accept_words(p, "or"))
        return parse_run(p, start, left, TARN_EXPR_OR);
    if (least <= LEVEL_AND && accept_words(p, "and"))
        return parse_run(p, start, left, TARN_EXPR_AND);
    if (least <= LEVEL_IS && accept_words(p, "is"))
        return parse_is(p, start, left);

    tarn_node node = least <= LEVEL_COMPARE ? parse_comparison(p, start, left) : NULL;
    if (!node && least <= LEVEL_IN)
        node = parse_membership(p, start, left);
    return node ? node : parse_operator(p, start, left, least);
}

static tarn_node parse(parser *p, level least)
{
    const char *start = here(p);

    if (is_ok(p) && p->depth > TARN_EXPR_MAX_DEPTH)
        tarn_bind_check(binder_at(p, start),
                        tarn_fail(p->binder.err, TARN_TOO_LARGE, "expressions nest at most %d deep",
                                  TARN_EXPR_MAX_DEPTH));
    if (!is_ok(p))
        return NULL;
    p->depth++;
    tarn_node node = parse_prefix(p);
    for (tarn_node longer; is_ok(p) && (longer = parse_infix(p, start, node, least));)
        node = longer;
    p->depth--;
    return is_ok(p) ? node : NULL;
}

/* A filter has no `type`. */
static tarn_status compile(tarn_arena *arena, parser p, const char *text, const tarn_type *type,
                           const tarn_expr **out, tarn_error *err)
{
    size_t len = strnlen(text, TARN_EXPR_MAX_BYTES + 1);
    struct timespec now;

    p.binder = (tarn_binder){.arena = arena, .text = text, .err = err};
    p.at = text;
    if (len > TARN_EXPR_MAX_BYTES)
        return tarn_fail(err, TARN_TOO_LARGE, "an expression takes at most %zu MiB",
                         TARN_EXPR_MAX_BYTES / TARN_MIB);
    size_t valid = tarn_utf8_valid_prefix((const uint8_t *)text, len);
    if (valid < len)
        return tarn_fail(err, TARN_INVALID, "byte %zu of the expression is not UTF-8", valid + 1);
    if (type && timespec_get(&now, TIME_UTC))
        p.now = &now;

    const char *start = here(&p);
    tarn_node node = parse(&p, LEVEL_OR);
    if (*here(&p))
        expected(&p, "an operator or the end");
    tarn_binder *b = binder_at(&p, start);
    node = type ? tarn_bind_assignment(b, node, type) : tarn_condition_of(b, node);
    if (b->status == TARN_OK)
        *out = node;
    return b->status;
}

tarn_status tarn_expr_compile_filter(tarn_arena *arena, const tarn_schema *schema, const char *text,
                                     const tarn_expr **out, tarn_error *err)
{
    return compile(arena, (parser){.schema = schema}, text, NULL, out, err);
}

tarn_status tarn_expr_compile_value(tarn_arena *arena, const tarn_schema *schema, const char *text,
                                    const tarn_type *type, const tarn_expr **out, tarn_error *err)
{
    return compile(arena, (parser){.schema = schema}, text, type, out, err);
}

tarn_status tarn_expr_visit_names(const tarn_schema *schema, const char *text,
                                  tarn_name_visitor visit, void *context, tarn_error *err)
{
    tarn_arena scratch = {0};
    const tarn_expr *unused = NULL;
    tarn_status status =
        compile(&scratch, (parser){.schema = schema, .visit = visit, .context = context}, text,
                NULL, &unused, err);

    tarn_arena_free(&scratch);
    return status;
}
