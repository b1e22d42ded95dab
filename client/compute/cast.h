/* Changing a column's type without changing any value. */
#ifndef TARN_COMPUTE_CAST_H
#define TARN_COMPUTE_CAST_H

#include "client/arrow/column.h"

typedef enum {
    TARN_CAST_BY_NAME, /* a write's input: a struct's missing field is null, an extra one refused */
    TARN_CAST_BY_ID,   /* a stored file: a missing field is null, an extra one was dropped */
} tarn_cast_matching;

/*
 * Whether a cast is worth trying: among numbers, among units of time, between text and JSON or
 * UUID, among binaries, from the null type to anything, and through nested types. Text never
 * becomes a number. Otherwise TARN_INVALID, with both types in the message.
 */
TARN_CHECKED tarn_status tarn_cast_check(const tarn_type *from, const tarn_type *to,
                                         tarn_cast_matching matching, tarn_error *err);

/*
 * The result has exactly the type `to`, and shares the memory that it can. A value that would
 * change (a float64 may round to a narrower float), or a null in a nested field that is not
 * nullable, is TARN_INVALID with the value in the message and its row in *bad_row.
 */
TARN_CHECKED tarn_status tarn_cast(const tarn_column *column, const tarn_type *to,
                                   tarn_cast_matching matching, tarn_column **out, size_t *bad_row,
                                   tarn_error *err);

#endif
