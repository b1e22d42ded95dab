#include "client/compute/evaluate.h"

#include "tests/support/columns.h"

#define SCHEMA                                                                               \
    "i int64, n int8, f float64, g float32, d decimal(18,0), s string, ts timestamp(us), p " \
    "struct<x int32>"
#define ROWS                                                                            \
    "9007199254740993, 0, nan, 0.1, 999999999999999999, Zé, 2026-12-31T23:59:59, {1};" \
    "-7, 2, -0.0, 16777216, -5, a_b%, 2027-01-01, {null};"                              \
    "null, null, null, null, null, null, null, null"

static const struct {
    const char *text, *type, *result;
} cases[] = {
    {"i = 9007199254740992 OR i = 9007199254740993.5", "bool", "false; false; null"},
    {"i = 9.007199254740993e15", "bool", "true; false; null"},
    {"i > -7.5 AND i < 1e30 AND n < 1000", "bool", "true; true; null"},
    {"f > 1e308", "bool", "true; false; null"},
    {"f = 0 OR f = 'nan'", "bool", "true; true; null"},
    {"g = 0.1 OR g = 16777217", "bool", "true; false; null"},
    {"d = 999999999999999999 OR d < i", "bool", "true; false; null"},
    {"n NOT IN (2, NULL)", "bool", "null; false; null"},
    {"n IN ()", "bool", "false; false; false"},
    {"(n, s) IN ((0, 'a_b%'), (2, 'a_b%'), (2, 'Zé'))", "bool", "false; true; null"},
    {"(n, i, p.x) IN ((2, 1, 1), (3, -7, 1))", "bool", "false; false; null"},
    {"n IS DISTINCT FROM 2", "bool", "true; false; true"},
    {"n <> 0 AND 10 / n > 1", "bool", "false; true; null"},
    {"s LIKE 'Z_' OR s LIKE 'a!_%!%' ESCAPE '!'", "bool", "true; true; null"},
    {"s ILIKE '%É'", "bool", "true; false; null"},
    {"year(ts) = 2027 AND date(ts) = '2027-01-01'", "bool", "false; true; null"},
    {"ts < '2026-12-31 23:59:59.0000001'", "bool", "true; false; null"},
    {"ts + INTERVAL 1 SECOND = DATE '2027-01-01'", "bool", "true; false; null"},
    {"\"P\".x IS NULL", "bool", "false; true; true"},
    {"2 + n * -3 % 4", "int8", "2; 0; null"},
    {"n * 1.125 + 0.005", "decimal(9,2)", "0.01; 2.26; null"},
    {"CASE WHEN n = 0 THEN -1 ELSE i // n END", "int64", "-1; -3; null"},
    {"coalesce(p.x, n, 9)", "int64", "1; 2; 9"},
    {"upper(substr(s, 2, 2)) || n", "large_string", "É0; _B2; null"},
    {"date_trunc('week', ts)", "date", "2026-12-28; 2026-12-28; null"},
    {"greatest(n, 1, NULL)", "float32", "1.0; 2.0; 1.0"},
    {"'2027-01-02'", "date", "2027-01-02; 2027-01-02; 2027-01-02"},
    {"NULL", "list<int8>", "null; null; null"},
};

static tarn_status run(tarn_arena *arena, const char *text, const char *type, tarn_column **out,
                       tarn_error *err)
{
    tarn_batch *batch = test_batch(arena, SCHEMA, ROWS);
    const tarn_expr *expr = NULL;
    tarn_status status =
        tarn_expr_compile_value(arena, batch->type, text, test_type(arena, type), &expr, err);

    if (status == TARN_OK)
        status = tarn_evaluate(expr, batch->children, batch->length, out, err);
    tarn_column_release(batch);
    return status;
}

TEST_EACH(an_expression_has_its_sql_value, TARN_COUNT(cases))
{
    tarn_arena arena = {0};
    tarn_column *out = NULL;

    OK(run(&arena, cases[_i].text, cases[_i].type, &out, &err));
    test_column_is(out, cases[_i].result);
    tarn_column_release(out);
    tarn_arena_free(&arena);
}

static const char *const failures[][2] = {
    {"i / n", "is a division by zero"},
    {"i * i", "9007199254740993 * 9007199254740993 is out of range for int64"},
    {"i", "9007199254740993 is out of range for int32"},
    {"s", "the value is string, but the column is int32"},
    {"n + nope", "at character 5, `nope`: there is no column \"nope\""},
    {"n = 1 AND s = 1", "at character 11, `s = 1`: cannot compare string with int64"},
    {"ts > '2027-02-30'", "is not a valid timestamp"},
    {"s = 'open", "the quote is never closed"},
    {"n IN (1, 2", "at the end of the expression: expected `,` or `)`"},
    {"n --1", "cannot hold a comment"},
    {"n n", "expected an operator or the end"},
};

TEST_EACH(an_error_names_its_cause, TARN_COUNT(failures))
{
    tarn_arena arena = {0};
    tarn_column *out = NULL;

    FAILS(run(&arena, failures[_i][0], "int32", &out, &err), TARN_INVALID, failures[_i][1]);
    tarn_arena_free(&arena);
}

TEST(long_lists_work_and_deep_nesting_is_refused)
{
    static const char *const shapes[][3] = {{"i IN (0", ", -", ")"},
                                            {"i = 0", " OR i = -", ""},
                                            {"(n, i) IN ((0, 0", "), (2, -", "))"}};
    tarn_arena arena = {0};
    tarn_builder text = {0};
    tarn_column *out = NULL;

    for (size_t shape = 0; shape < TARN_COUNT(shapes); shape++, text.len = 0) {
        tarn_builder_text(&text, shapes[shape][0]);
        for (int i = 1; i <= (shape == 0 ? 100000 : 20000); i++)
            tarn_builder_printf(&text, "%s%d", shapes[shape][1], i);
        tarn_builder_text(&text, shapes[shape][2]);
        OK(run(&arena, tarn_builder_string(&text), "bool", &out, &err));
        test_column_is(out, "false; true; null");
        tarn_column_release(out);
    }
    for (int i = 0; i < 100000; i++)
        tarn_builder_text(&text, "(");
    FAILS(run(&arena, tarn_builder_string(&text), "bool", &out, &err), TARN_TOO_LARGE, "200 deep");
    tarn_builder_free(&text);
    tarn_arena_free(&arena);
}
