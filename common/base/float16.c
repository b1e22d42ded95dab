#include "common/base/float16.h"

#include "common/base/arithmetic.h"

#include <math.h>

#define HALF_SIGN 0x8000
#define HALF_INFINITY 0x7c00
#define HALF_NAN 0x7e00
#define HALF_FRACTION_BITS 10
#define HALF_LEAST_EXPONENT (-24)
#define HALF_OVERFLOW 65520.0

double tarn_float16_load(uint16_t bits)
{
    int biased = (bits & HALF_INFINITY) >> HALF_FRACTION_BITS;
    int fraction = bits & ((1 << HALF_FRACTION_BITS) - 1);
    double magnitude = ldexp(fraction + (biased ? 1 << HALF_FRACTION_BITS : 0),
                             TARN_MAX(biased, 1) - 1 + HALF_LEAST_EXPONENT);

    if ((bits & HALF_INFINITY) == HALF_INFINITY)
        magnitude = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

uint16_t tarn_float16_round(double value)
{
    int sign = signbit(value) ? HALF_SIGN : 0;
    double magnitude = fabs(value);

    if (!(magnitude < HALF_OVERFLOW))
        return (uint16_t)(sign | (isnan(value) ? HALF_NAN : HALF_INFINITY));
    int last_place =
        magnitude < 0x1p-14 ? HALF_LEAST_EXPONENT : ilogb(magnitude) - HALF_FRACTION_BITS;
    int significand = (int)nearbyint(ldexp(magnitude, -last_place));
    return (uint16_t)(sign |
                      (((last_place - HALF_LEAST_EXPONENT) << HALF_FRACTION_BITS) + significand));
}
