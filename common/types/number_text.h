/*
 * Integers and decimals to and from text, exactly and in no locale. The parsers take the whole
 * text, with no spaces, and write their output only when they return true.
 */
#ifndef TARN_TYPES_NUMBER_TEXT_H
#define TARN_TYPES_NUMBER_TEXT_H

#include "common/base/arithmetic.h"
#include "common/base/bytes.h"

/* Room for any number that a formatter writes. None of them writes a NUL. */
#define TARN_NUMBER_TEXT_BYTES 48

/* The exponent is 0 to 38. */
tarn_int128 tarn_power_of_ten(int exponent);

/* The parts of `-12.50e3`. */
typedef struct {
    bool negative;
    bool has_exponent;
    tarn_bytes whole; /* digits; one of the two may be empty */
    tarn_bytes fraction;
    int64_t exponent;
    uint64_t digits; /* whole and fraction as one number; it wraps past 19 digits */
} tarn_numeral;

bool tarn_parse_numeral(tarn_bytes text, tarn_numeral *out);

typedef enum {
    TARN_REMAINDER_NONE,
    TARN_REMAINDER_SMALL,
    TARN_REMAINDER_HALF_OR_MORE,
} tarn_remainder;

/* The whole part of |numeral| * 10^scale. Past 38 digits it is 10^38, with a remainder. */
tarn_remainder tarn_numeral_truncate(const tarn_numeral *numeral, int scale,
                                     tarn_int128 *magnitude);

/* A sign and digits, nothing else. */
bool tarn_parse_int64(tarn_bytes text, int64_t *out);
/* Any numeral that is a whole number of at most 38 digits once multiplied by 10^scale. */
bool tarn_parse_decimal(tarn_bytes text, int scale, tarn_int128 *unscaled);

/* Each returns the length. */
size_t tarn_format_uint64(uint64_t value, char *out);
size_t tarn_format_int64(int64_t value, char *out);
size_t tarn_format_decimal(tarn_int128 unscaled, int scale, char *out);

/* The last `width` digits, with zeros in front. */
void tarn_format_padded(uint64_t value, size_t width, char *out);

#endif
