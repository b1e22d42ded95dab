/* Floats to and from text, correctly rounded and in no locale. */
#ifndef TARN_TYPES_FLOAT_TEXT_H
#define TARN_TYPES_FLOAT_TEXT_H

#include "common/types/number_text.h"

/* A numeral, `nan`, `inf` or `infinity`. False too for a numeral beyond the type's range. */
bool tarn_parse_float64(tarn_bytes text, double *out);
bool tarn_parse_float32(tarn_bytes text, float *out);

/*
 * The fewest digits that parse back to the value, in at most TARN_NUMBER_TEXT_BYTES: `1.0`,
 * `0.001`, `1.5e+300`, `nan`, `-inf`. Each returns the length.
 */
size_t tarn_format_float64(double value, char *out);
size_t tarn_format_float32(float value, char *out);

/* The float64 nearest to unscaled / 10^scale. */
double tarn_decimal_to_float64(tarn_int128 unscaled, int scale);

#endif
