/* Part of tarn.h: builds Arrow rows a cell at a time, for programs that have no Arrow library. */
#ifndef TARN_ROWS_H
#define TARN_ROWS_H

#include "tarn_base.h"

/* One thread uses it at a time. */
typedef struct tarn_rows tarn_rows;

/* Each pair is a column's name and its type, such as "int64" or "list<string>". */
TARN_CALL tarn_rows_new(tarn_pairs columns, tarn_rows **out, tarn_error *err);
TARN_API void tarn_rows_free(tarn_rows *rows);

/*
 * These set one cell of the open row, once, in any order. A cell that is not set is NULL. A value
 * that its column cannot hold exactly is TARN_INVALID, and leaves the cell as it was.
 */

/* Any flat type as docs/types.md spells it; a nested one as JSON. */
TARN_CALL tarn_rows_set_text(tarn_rows *rows, size_t column, const char *text, size_t len,
                             tarn_error *err);
/* A number; 0 or 1 for a bool; days for a date; a time, timestamp or duration in its own unit. */
TARN_CALL tarn_rows_set_integer(tarn_rows *rows, size_t column, int64_t value, tarn_error *err);
TARN_CALL tarn_rows_set_real(tarn_rows *rows, size_t column, double value, tarn_error *err);
/* Binary, text or a UUID as it is; a decimal's unscaled value, big-endian in two's complement. */
TARN_CALL tarn_rows_set_bytes(tarn_rows *rows, size_t column, const void *bytes, size_t len,
                              tarn_error *err);
/* One JSON value, as a JSON Lines file would give it to this column. */
TARN_CALL tarn_rows_set_json(tarn_rows *rows, size_t column, const char *text, size_t len,
                             tarn_error *err);
/* In a keyed table, the row leaves this column as it is. */
TARN_CALL tarn_rows_set_absent(tarn_rows *rows, size_t column, tarn_error *err);

TARN_CALL tarn_rows_end_row(tarn_rows *rows, tarn_error *err);
/* Forgets the cells of the open row. */
TARN_API void tarn_rows_cancel_row(tarn_rows *rows);

/* The rows so far, for a write. The builder is then empty. */
TARN_CALL tarn_rows_finish(tarn_rows *rows, struct ArrowArrayStream *out, tarn_error *err);

#endif
