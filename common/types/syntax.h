/*
 * The words, names and quotes that schemas, partition specs and expressions share. Readers take a
 * position in NUL-terminated text, skip spaces, and move past what they read only on success.
 */
#ifndef TARN_TYPES_SYNTAX_H
#define TARN_TYPES_SYNTAX_H

#include "common/base/arena.h"

/* The next character after spaces, which it skips. */
char tarn_syntax_peek(const char **at);

/* Letters, digits, `_` and anything beyond ASCII; empty if there are none. */
tarn_bytes tarn_syntax_word(const char **at);

bool tarn_syntax_accept(const char **at, char symbol);
/* Whole words in any case. The phrase separates them with one space: "not null". */
bool tarn_syntax_accept_words(const char **at, const char *phrase);

TARN_CHECKED tarn_status tarn_syntax_expect(const char **at, char symbol, tarn_error *err);
/* A whole number up to INT32_MAX. */
TARN_CHECKED tarn_status tarn_syntax_count(const char **at, int *out, tarn_error *err);
/* Text within the quote that comes next, where a doubled quote stands for itself. */
TARN_CHECKED tarn_status tarn_syntax_quoted(tarn_arena *arena, const char **at, const char **out,
                                            tarn_error *err);
/* A word, or any text within double quotes or backticks. */
TARN_CHECKED tarn_status tarn_syntax_name(tarn_arena *arena, const char **at, const char **out,
                                          tarn_error *err);

/* Records "expected `what`" and the text at `at`. Evaluates to TARN_INVALID. */
#define tarn_syntax_fail(at, what, err) (tarn_syntax_set_error(at, what, err), TARN_INVALID)
void tarn_syntax_set_error(const char *at, const char *what, tarn_error *err);

/* Quoted unless it is a plain word. */
void tarn_syntax_format_name(const char *name, tarn_builder *out);

#endif
