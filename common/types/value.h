/* One value of a flat type. The type travels beside it. */
#ifndef TARN_TYPES_VALUE_H
#define TARN_TYPES_VALUE_H

#include "common/base/arithmetic.h"
#include "common/types/type_text.h"

typedef struct {
    bool is_null;
    union {
        tarn_int128 integer; /* bool, integers, unscaled decimals, dates, times and durations */
        double real;
        tarn_bytes bytes; /* borrowed: text, binary, fixed binary, UUID */
    };
} tarn_value;

/* Between a value that is not null and tarn_type_width() bytes. Not for strings and binary. */
tarn_value tarn_value_load(const tarn_type *type, const void *slot);
void tarn_value_store(const tarn_type *type, const tarn_value *value, void *slot);

/* The nearest value of a float type. */
double tarn_value_round(const tarn_type *type, double real);

/* The least and greatest values of an integer-like type. */
tarn_int128 tarn_value_min(const tarn_type *type);
tarn_int128 tarn_value_max(const tarn_type *type);

/* Whether an integer-like value is within the type's range or precision. */
bool tarn_value_fits(const tarn_type *type, tarn_int128 integer);

/* For values that are not null. -0.0 equals 0.0; NaN equals itself and is above everything. */
int tarn_value_compare(const tarn_type *type, const tarn_value *a, const tarn_value *b);

static inline int tarn_real_compare(double a, double b)
{
    return (a > b) - (a < b) + !!__builtin_isnan(a) - !!__builtin_isnan(b);
}

/*
 * Text to a value, exactly: anything that would be rounded or cut, floats aside, is TARN_INVALID
 * with a message that quotes it. Bytes point into the text or the arena, which only binaries and
 * UUIDs need. Spaces around anything but text are ignored. For whole columns, number_text.h,
 * float_text.h and time_text.h are quicker.
 */
TARN_CHECKED tarn_status tarn_value_parse(tarn_arena *arena, const tarn_type *type, tarn_bytes text,
                                          tarn_value *out, tarn_error *err);
/* The spelling that parses back to the same value: ISO 8601, shortest floats, hex for binary. */
void tarn_value_format(const tarn_type *type, const tarn_value *value, tarn_builder *out);
/* As a SQL literal, or NULL; and the same cut to fit, for messages. */
void tarn_value_format_literal(const tarn_type *type, const tarn_value *value, tarn_builder *out);
tarn_short_text tarn_value_name(const tarn_type *type, const tarn_value *value);

#endif
