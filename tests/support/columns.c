#include "tests/support/columns.h"

#include "client/arrow/appender.h"
#include "client/arrow/select.h"

#include <math.h>

static const char punctuation[] = ",;[]{}'";

const tarn_type *test_type(tarn_arena *arena, const char *text)
{
    tarn_type *type = TARN_ARENA_NEW(arena, tarn_type, 1);
    OK(tarn_type_parse(arena, text, type, &err));
    return type;
}

const tarn_schema *test_schema(tarn_arena *arena, const char *text)
{
    tarn_schema *schema = TARN_ARENA_NEW(arena, tarn_schema, 1);
    OK(tarn_schema_parse(arena, text, schema, &err));
    return schema;
}

static bool skip(const char **text, const char *word)
{
    *text += strspn(*text, " \n");
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static void expect(const char **text, const char *word)
{
    REQUIRE(skip(text, word), "expected %s at: %s", word, *text);
}

static bool skip_null(const char **text)
{
    const char *after = *text;
    if (!skip(&after, "null") || !skip(&after, "") || !strchr(punctuation, *after))
        return false;
    *text = after;
    return true;
}

static void parse_flat(const tarn_type *type, const char **text, tarn_appender *to)
{
    tarn_builder word = {0};
    tarn_arena arena = {0};
    tarn_value value;

    if (skip(text, "'")) {
        for (; **text != '\'' || *++*text == '\''; ++*text) {
            REQUIRE(**text, "a quote is not closed");
            tarn_builder_byte(&word, (uint8_t) * *text);
        }
    } else {
        size_t len = strcspn(*text, punctuation);
        while (len > 0 && strchr(" \n", (*text)[len - 1]))
            len--;
        tarn_builder_append(&word, *text, len);
        *text += len;
    }
    OK(tarn_value_parse(&arena, type, tarn_bytes_of(tarn_builder_string(&word)), &value, &err));
    tarn_appender_value(to, &value);
    tarn_builder_free(&word);
    tarn_arena_free(&arena);
}

static void parse_row(const tarn_type *type, const char **text, tarn_appender *to);

static void parse_fields(const tarn_type *type, const char **text, tarn_appender *to)
{
    for (size_t i = 0; i < type->child_count; i++) {
        if (i > 0)
            expect(text, ",");
        parse_row(&type->children[i].type, text, tarn_appender_child(to, i));
    }
    tarn_appender_end_row(to);
}

static void parse_row(const tarn_type *type, const char **text, tarn_appender *to)
{
    if (skip_null(text)) {
        tarn_appender_null(to);
    } else if (type->kind == TARN_TYPE_STRUCT) {
        expect(text, "{");
        parse_fields(type, text, to);
        expect(text, "}");
    } else if (tarn_type_is_list(type)) {
        expect(text, "[");
        for (size_t i = 0; !skip(text, "]"); i++) {
            if (i > 0)
                expect(text, ",");
            parse_row(&type->children[0].type, text, tarn_appender_child(to, 0));
        }
        tarn_appender_end_row(to);
    } else {
        parse_flat(type, text, to);
    }
}

static tarn_column *parse_rows(const tarn_type *type, const char *text, bool is_batch)
{
    tarn_appender *appender = NULL;
    tarn_column *column = NULL;

    OK(tarn_appender_new(type, &appender, &err));
    for (size_t row = 0; skip(&text, "") && *text; row++) {
        if (row > 0)
            expect(&text, ";");
        (is_batch ? parse_fields : parse_row)(type, &text, appender);
    }
    OK(tarn_appender_finish(appender, &column, &err));
    tarn_appender_free(appender);
    return column;
}

tarn_column *test_column(tarn_arena *arena, const char *type, const char *rows)
{
    return parse_rows(test_type(arena, type), rows, false);
}

tarn_batch *test_batch(tarn_arena *arena, const char *schema, const char *rows)
{
    return parse_rows(test_schema(arena, schema), rows, true);
}

tarn_column *test_column_of(const tarn_type *type, const char *rows)
{
    return parse_rows(type, rows, type->kind == TARN_TYPE_STRUCT);
}

static void format_flat(const tarn_column *column, size_t row, tarn_builder *out)
{
    tarn_builder word = {0};
    tarn_value value = tarn_column_value(column, row);

    tarn_value_format(column->type, &value, &word);
    const char *text = tarn_builder_string(&word);
    bool quoted = word.len == 0 || strpbrk(text, punctuation) || strcmp(text, "null") == 0 ||
                  strchr(" \n", text[0]) || strchr(" \n", text[word.len - 1]);
    tarn_builder_text(out, quoted ? "'" : "");
    for (size_t i = 0; i < word.len; i++) {
        tarn_builder_text(out, text[i] == '\'' ? "'" : "");
        tarn_builder_byte(out, word.data[i]);
    }
    tarn_builder_text(out, quoted ? "'" : "");
    tarn_builder_free(&word);
}

static void format_row(const tarn_column *column, size_t row, bool braces, tarn_builder *out)
{
    if (!column) {
        tarn_builder_text(out, "unread");
    } else if (!tarn_column_is_valid(column, row)) {
        tarn_builder_text(out, "null");
    } else if (column->type->kind == TARN_TYPE_STRUCT) {
        tarn_builder_text(out, braces ? "{" : "");
        for (size_t i = 0; i < column->child_count; i++) {
            tarn_builder_text(out, i > 0 ? "," : "");
            format_row(column->children[i], row, true, out);
        }
        tarn_builder_text(out, braces ? "}" : "");
    } else if (tarn_type_is_list(column->type)) {
        tarn_builder_text(out, "[");
        for (size_t i = column->offsets[row]; i < column->offsets[row + 1]; i++) {
            tarn_builder_text(out, i > column->offsets[row] ? "," : "");
            format_row(column->children[0], i, true, out);
        }
        tarn_builder_text(out, "]");
    } else {
        format_flat(column, row, out);
    }
}

static const char *rows_text(tarn_arena *arena, const tarn_column *column, size_t start, size_t end)
{
    tarn_builder out = {0};
    for (size_t row = start; row < end; row++) {
        tarn_builder_text(&out, row > start ? "; " : "");
        format_row(column, row, false, &out);
    }
    const char *text = tarn_arena_copy(arena, out.data, out.len);
    tarn_builder_free(&out);
    return text;
}

const char *test_column_text(tarn_arena *arena, const tarn_column *column)
{
    return rows_text(arena, column, 0, column->length);
}

static void check_view(const tarn_column *column, size_t row)
{
    const tarn_view *view = &column->views[row];

    REQUIRE(view->len == 0 || tarn_column_is_valid(column, row), "null row %zu has text", row);
    if (view->len > TARN_VIEW_INLINE_BYTES)
        REQUIRE(view->heap < column->heap_count &&
                    (size_t)view->offset + view->len <= column->heaps[view->heap]->size,
                "row %zu points outside its heap", row);
    tarn_view clean =
        tarn_view_of(tarn_column_bytes(column, row).data, view->len, view->heap, view->offset);
    REQUIRE(clean.words[0] == view->words[0] && clean.words[1] == view->words[1],
            "row %zu has a wrong prefix, or bytes after its inline text", row);
}

static void check_row(const tarn_column *column, size_t row)
{
    const tarn_type *type = column->type;
    bool valid = tarn_column_is_valid(column, row);

    REQUIRE(!column->valid || column->valid[row] <= 1, "row %zu's validity is not 0 or 1", row);
    REQUIRE(type->kind != TARN_TYPE_NULL || !valid, "row %zu of a null column is valid", row);
    if (type->kind == TARN_TYPE_BOOL && valid)
        REQUIRE(((const uint8_t *)column->values)[row] <= 1, "bool %zu is not 0 or 1", row);
    if (tarn_type_is_bytes(type))
        check_view(column, row);
    if (tarn_type_is_list(type)) {
        uint32_t start = column->offsets[row];
        uint32_t end = column->offsets[row + 1];
        REQUIRE(start <= end && end <= column->children[0]->length, "list %zu is out of range",
                row);
        REQUIRE(valid || start == end, "null list %zu has items", row);
        REQUIRE(type->kind != TARN_TYPE_FIXED_LIST || !valid || end - start == type->size,
                "fixed list %zu has %u items", row, end - start);
    }
    for (size_t i = 0; type->kind == TARN_TYPE_STRUCT && !valid && i < column->child_count; i++)
        REQUIRE(!column->children[i] || !tarn_column_is_valid(column->children[i], row),
                "field %zu of null struct %zu is valid", i, row);
}

void test_column_check(const tarn_column *column)
{
    REQUIRE(column->child_count == column->type->child_count,
            "a column has too few or many children");
    for (size_t i = 0; i < column->child_count; i++) {
        const tarn_column *child = column->children[i];
        if (!child && column->type->kind == TARN_TYPE_STRUCT)
            continue;
        REQUIRE(child && tarn_type_equal(child->type, &column->type->children[i].type),
                "child %zu is missing or of another type", i);
        REQUIRE(tarn_type_is_list(column->type) || child->length == column->length,
                "field %zu has %zu rows of %zu", i, child->length, column->length);
        test_column_check(child);
    }
    for (size_t row = 0; row < column->length; row++)
        check_row(column, row);
}

bool test_rows_equal(const tarn_column *a, size_t a_row, const tarn_column *b, size_t b_row)
{
    if (!a || !b)
        return a == b;
    if (!tarn_column_is_valid(a, a_row) || !tarn_column_is_valid(b, b_row))
        return tarn_column_is_valid(a, a_row) == tarn_column_is_valid(b, b_row);
    if (tarn_type_is_list(a->type)) {
        size_t count = a->offsets[a_row + 1] - a->offsets[a_row];
        bool equal = count == b->offsets[b_row + 1] - b->offsets[b_row];
        for (size_t i = 0; equal && i < count; i++)
            equal = test_rows_equal(a->children[0], a->offsets[a_row] + i, b->children[0],
                                    b->offsets[b_row] + i);
        return equal;
    }
    if (a->type->kind == TARN_TYPE_STRUCT) {
        bool equal = true;
        for (size_t i = 0; equal && i < a->child_count; i++)
            equal = test_rows_equal(a->children[i], a_row, b->children[i], b_row);
        return equal;
    }
    tarn_value x = tarn_column_value(a, a_row);
    tarn_value y = tarn_column_value(b, b_row);
    if (tarn_type_is_float(a->type) && !isnan(x.real) && !signbit(x.real) != !signbit(y.real))
        return false;
    return tarn_value_compare(a->type, &x, &y) == 0;
}

void test_columns_equal(const tarn_column *got, const tarn_column *expected)
{
    tarn_arena arena = {0};

    REQUIRE(tarn_type_equal(got->type, expected->type), "got type %s, expected %s",
            tarn_type_name(got->type).text, tarn_type_name(expected->type).text);
    REQUIRE(got->length == expected->length, "got %zu rows, expected %zu", got->length,
            expected->length);
    test_column_check(got);
    for (size_t row = 0; row < got->length; row++)
        REQUIRE(test_rows_equal(got, row, expected, row), "row %zu of %s is\n%.1500s\nnot\n%.1500s",
                row, tarn_type_name(got->type).text, rows_text(&arena, got, row, row + 1),
                rows_text(&arena, expected, row, row + 1));
}

void test_column_is(const tarn_column *got, const char *expected)
{
    tarn_arena arena = {0};

    test_column_check(got);
    const char *text = test_column_text(&arena, got);
    REQUIRE(strcmp(text, expected) == 0, "got\n%.1500s\nnot\n%.1500s", text, expected);
    tarn_arena_free(&arena);
}

/* The same memory under a type that outlives the first. */
static tarn_column *retype(const tarn_column *column, const tarn_type *type)
{
    tarn_column *copy = NULL;
    OK(tarn_column_share(column, type, 0, column->length, &copy, &err));
    for (size_t i = 0; i < column->child_count; i++) {
        if (column->children[i])
            copy->children[i] = retype(column->children[i], &type->children[i].type);
    }
    return copy;
}

tarn_batch *test_stream_collect(tarn_arena *arena, tarn_stream *stream)
{
    tarn_schema *schema = TARN_ARENA_NEW(arena, tarn_schema, 1);
    tarn_builder list = {0};
    tarn_batch *batch = NULL;

    OK(tarn_type_copy(arena, stream->schema, schema, &err));
    for (;;) {
        OK(stream->next(stream, &batch, &err));
        if (!batch)
            break;
        REQUIRE(batch->length > 0, "a stream gave an empty batch");
        test_column_check(batch);
        tarn_batch *kept = retype(batch, schema);
        tarn_builder_append(&list, &kept, sizeof(tarn_batch *));
        tarn_column_release(batch);
    }
    tarn_stream_close(stream);
    if (list.len == 0)
        return test_column_of(schema, "");

    tarn_batch **batches = (tarn_batch **)list.data;
    size_t count = list.len / sizeof(tarn_batch *);
    OK(tarn_column_concat(batches, count, &batch, &err));
    for (size_t i = 0; i < count; i++)
        tarn_column_release(batches[i]);
    tarn_builder_free(&list);
    return batch;
}
