/*
 * Columns for tests: written as text, made at random, and compared. Any failure fails the test.
 * Types live in the arena; release columns with tarn_column_release().
 *
 * In text, ";" separates rows and "," a batch's columns. A list is [a,b], a struct {a,b} and a map
 * [{k,v},{k,v}]. Values are spelled as tarn_value_parse() reads them, or null; single quotes
 * (doubled inside) protect anything else:
 *
 *   test_batch(&arena, "id int64, name string, tags list<int8>", "1,ann,[1,2]; 2,'b, c',null")
 */
#ifndef TARN_TESTS_COLUMNS_H
#define TARN_TESTS_COLUMNS_H

#include "client/arrow/stream.h"
#include "tests/support/test.h"

const tarn_type *test_type(tarn_arena *arena, const char *text);
const tarn_schema *test_schema(tarn_arena *arena, const char *text);

tarn_column *test_column(tarn_arena *arena, const char *type, const char *rows);
tarn_batch *test_batch(tarn_arena *arena, const char *schema, const char *rows);
/* The same for a type or schema that exists already. */
tarn_column *test_column_of(const tarn_type *type, const char *rows);

/* In the form above, with "; " between rows. A struct column's rows have no braces, as a batch's.
 */
const char *test_column_text(tarn_arena *arena, const tarn_column *column);

/* Of any kind, unit and layout, nested at most `depth` deep (0: flat). */
const tarn_type *test_random_type(tarn_arena *arena, uint64_t *seed, size_t depth);
/* Columns c0, c1 and so on. Every field, nested ones too, has an id of its own. */
const tarn_schema *test_random_schema(tarn_arena *arena, uint64_t *seed, size_t columns,
                                      size_t depth);
/*
 * Each column gets its own share of nulls (none unless its field is nullable), of repeats and of
 * edge values: the ends of ranges, NaN, -0.0, and text on both sides of the inline length.
 */
tarn_column *test_random_column(const tarn_type *type, uint64_t *seed, size_t length,
                                bool nullable);
tarn_batch *test_random_batch(const tarn_schema *schema, uint64_t *seed, size_t length);

/* Asserts the invariants of column.h. */
void test_column_check(const tarn_column *column);
/* Floats must have the same sign, and NaN equals NaN. */
bool test_rows_equal(const tarn_column *a, size_t a_row, const tarn_column *b, size_t b_row);
/* Asserts the invariants, equal types and equal rows, and shows the first row that differs. */
void test_columns_equal(const tarn_column *got, const tarn_column *expected);
/* Asserts the invariants, and that test_column_text() gives `expected`. */
void test_column_is(const tarn_column *got, const char *expected);

/* Every remaining row as one batch, with a copy of the schema in the arena. Closes the stream. */
tarn_batch *test_stream_collect(tarn_arena *arena, tarn_stream *stream);

#endif
