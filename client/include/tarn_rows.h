/* Part of tarn.h: builds Arrow rows a cell at a time, for programs that have no Arrow library. */
#ifndef TARN_ROWS_H
#define TARN_ROWS_H

#include "tarn_base.h"

/* One thread uses it at a time. */
typedef struct tarn_rows tarn_rows;

/* Each pair is a column's name and its type, such as "int64" or "list<string>". */
TARN_CALL tarn_rows_new(tarn_pairs columns, tarn_rows **out, tarn_error *err);
TARN_API void tarn_rows_free(tarn_rows *rows);

/* ---- The open row ---- */

/*
 * These set one cell, once, in any order. A cell that is not set is NULL. A value that its column
 * cannot hold exactly, floats aside, is TARN_INVALID and leaves the cell unset.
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

/* In a keyed table, the row deletes its key. */
TARN_API void tarn_rows_set_deleted(tarn_rows *rows);
/* For a write's errors and its quarantine. Borrows `file` until the row ends; -1 is no line. */
TARN_API void tarn_rows_set_origin(tarn_rows *rows, const char *file, int64_t line);

typedef enum {
    TARN_CELL_NULL,
    TARN_CELL_ABSENT,
    TARN_CELL_VALUE,
} tarn_cell_state;

TARN_API tarn_cell_state tarn_rows_cell_state(const tarn_rows *rows, size_t column);
/* These three are for a flat column. The first two take builders that have the same columns. */
TARN_API bool tarn_rows_cells_equal(const tarn_rows *a, const tarn_rows *b, size_t column);
TARN_CALL tarn_rows_copy_cell(tarn_rows *rows, const tarn_rows *from, size_t column,
                              tarn_error *err);
/* As a SQL literal. Free with free(). */
TARN_CALL tarn_rows_format_cell(const tarn_rows *rows, size_t column, char **out, tarn_error *err);

TARN_CALL tarn_rows_end_row(tarn_rows *rows, tarn_error *err);
/* Forgets all that was set. */
TARN_API void tarn_rows_cancel_row(tarn_rows *rows);

/* ---- Rows that have ended ---- */

TARN_API size_t tarn_rows_count(const tarn_rows *rows);
/* About the memory that they take. */
TARN_API size_t tarn_rows_bytes(const tarn_rows *rows);
/*
 * Moves the oldest `count` rows, or all if there are fewer, to a stream that outlives the builder.
 * It cancels the open row. Marks and origins leave in the columns that tarn_write.h describes.
 */
TARN_CALL tarn_rows_take(tarn_rows *rows, size_t count, struct ArrowArrayStream *out,
                         tarn_error *err);

/* ---- Types. Free each with free(). ---- */

/*
 * The type for a column that must hold this JSON value, and whatever `known` does (NULL: nothing).
 * If there is none, it is `known`. As the values to come cannot be seen, a string is always text,
 * and a new column of fractions is float64 unless that would round this one.
 */
TARN_CALL tarn_type_for_json(const char *known, const char *text, size_t len, char **out,
                             tarn_error *err);
/* What a column becomes when a write evolves it for this input. TARN_INVALID if it cannot take it.
 */
TARN_CALL tarn_type_for_input(const char *known, const char *input, char **out, tarn_error *err);

#endif
