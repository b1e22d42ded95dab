/*
 * Parsing follows Eisel and Lemire, and printing follows Giulietti's Schubfach. Both multiply by a
 * power of ten held to 128 bits. The C library is several times slower at the first, and has no
 * call for the second.
 */
#include "common/types/float_text.h"

#include "common/base/ascii.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_POWER (-342)
#define MAX_POWER 324
#define MAX_EXACT_POWER 55 /* 5^55 fits in 128 bits */
#define LIMBS 16           /* 5^342 and 128 bits more */
#define MAX_EXACT_DIGITS 19
#define DECIDING_DIGITS 768 /* no midpoint of two float64s has more */

/* The leading 128 bits of each power of ten, rounded down. Written once. */
static tarn_uint128 leading_bits[MAX_POWER - MIN_POWER + 1];
static pthread_once_t leading_bits_once = PTHREAD_ONCE_INIT;

static tarn_uint128 lead_of(const uint64_t limbs[LIMBS])
{
    size_t top = LIMBS - 1;

    while (limbs[top] == 0)
        top--;
    int zeros = __builtin_clzll(limbs[top]);
    tarn_uint128 lead = ((tarn_uint128)limbs[top] << 64 | limbs[top - 1]) << zeros;
    return zeros ? lead | limbs[top - 2] >> (64 - zeros) : lead;
}

/* Powers of five have the same leading bits as powers of ten. */
static void fill_leading_bits(void)
{
    uint64_t growing[LIMBS] = {[2] = 1};
    uint64_t shrinking[LIMBS] = {[LIMBS - 1] = (uint64_t)1 << 63};

    for (int power = 0; power <= MAX_POWER; power++) {
        tarn_uint128 carry = 0;
        leading_bits[power - MIN_POWER] = lead_of(growing);
        for (size_t i = 0; i < LIMBS; i++, carry >>= 64) {
            carry += (tarn_uint128)growing[i] * 5;
            growing[i] = (uint64_t)carry;
        }
    }
    for (int power = -1; power >= MIN_POWER; power--) {
        tarn_uint128 rest = 0;
        for (size_t i = LIMBS; i-- > 0; rest %= 5) {
            rest = rest << 64 | shrinking[i];
            shrinking[i] = (uint64_t)(rest / 5);
        }
        leading_bits[power - MIN_POWER] = lead_of(shrinking);
    }
}

static tarn_uint128 power_of_ten_bits(int power)
{
    pthread_once(&leading_bits_once, fill_leading_bits);
    return leading_bits[power - MIN_POWER];
}

/* floor(log2(10^power)) */
static int binary_exponent(int power)
{
    return (power * 1741647) >> 19;
}

/* The high 128 bits of the product. */
static tarn_uint128 multiply_high(tarn_uint128 wide, uint64_t narrow)
{
    return (wide >> 64) * narrow + ((tarn_uint128)(uint64_t)wide * narrow >> 64);
}

/* digits * 10^power, or false where 128 bits cannot settle the rounding or it is not normal. */
static bool scale_quickly(uint64_t digits, int64_t power, double *out)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

    if (digits <= (uint64_t)1 << DBL_MANT_DIG && llabs(power) < (int64_t)TARN_COUNT(exact)) {
        *out = power < 0 ? (double)digits / exact[-power] : (double)digits * exact[power];
        return true;
    }
    if (digits == 0 || power < MIN_POWER || power > MAX_POWER)
        return false;

    int zeros = __builtin_clzll(digits);
    tarn_uint128 product = multiply_high(power_of_ten_bits((int)power), digits << zeros);
    int top = (int)(product >> 127);
    int dropped = 127 + top - DBL_MANT_DIG;
    tarn_uint128 half = (tarn_uint128)1 << (dropped - 1);
    tarn_uint128 rest = product & (2 * half - 1);
    /* The true product is less than 2 above this one. */
    if (rest <= half && rest + 2 > half)
        return false;

    uint64_t significand = (uint64_t)(product >> dropped) + (rest > half);
    int biased = binary_exponent((int)power) + 63 - zeros + top + DBL_MAX_EXP - 1;
    if (biased < 1 || biased >= 2 * DBL_MAX_EXP - 2)
        return false;
    /* The significand's leading bit, and any carry out of it, add to the exponent. */
    uint64_t bits = ((uint64_t)(biased - 1) << (DBL_MANT_DIG - 1)) + significand;
    memcpy(out, &bits, sizeof bits);
    return true;
}

static bool convert_quickly(const tarn_numeral *numeral, double *out)
{
    size_t count = numeral->whole.len + numeral->fraction.len;

    if (count > MAX_EXACT_DIGITS && numeral->whole.len == 1 && numeral->whole.data[0] == '0') {
        count--;
        for (size_t i = 0; i < numeral->fraction.len && numeral->fraction.data[i] == '0'; i++)
            count--;
    }
    return count <= MAX_EXACT_DIGITS &&
           scale_quickly(numeral->digits, numeral->exponent - (int64_t)numeral->fraction.len, out);
}

/* The C library settles the rest. Spelled with no decimal point, it reads alike in any locale. */
static double convert_slowly(const tarn_numeral *numeral, bool as_float32)
{
    char text[DECIDING_DIGITS + TARN_NUMBER_TEXT_BYTES] = "0";
    const tarn_bytes parts[] = {numeral->whole, numeral->fraction};
    int64_t power = numeral->exponent - (int64_t)numeral->fraction.len;
    size_t len = 1;
    bool lost_nonzero = false;

    for (size_t part = 0; part < TARN_COUNT(parts); part++) {
        for (size_t i = 0; i < parts[part].len; i++) {
            char digit = (char)parts[part].data[i];
            if (len > DECIDING_DIGITS) {
                lost_nonzero |= digit != '0';
                power++;
            } else if (len > 1 || digit != '0') {
                text[len++] = digit;
            }
        }
    }
    snprintf(text + len, sizeof text - len, "%de%lld", lost_nonzero, (long long)power - 1);
    return as_float32 ? strtof(text, NULL) : strtod(text, NULL);
}

static bool parse_special(tarn_bytes text, double *out)
{
    bool negative = text.len > 0 && text.data[0] == '-';

    if (negative || (text.len > 0 && text.data[0] == '+'))
        text = (tarn_bytes){text.data + 1, text.len - 1};
    if (tarn_ascii_spells(text, "nan"))
        *out = NAN;
    else if (tarn_ascii_spells(text, "inf") || tarn_ascii_spells(text, "infinity"))
        *out = negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

/* Whether rounding a second time, to float32, may differ from rounding the numeral once. */
static bool may_round_twice(double magnitude)
{
    const uint64_t half = (uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    uint64_t bits;

    memcpy(&bits, &magnitude, sizeof bits);
    return (bits & (2 * half - 1)) == half || (magnitude < FLT_MIN && magnitude != 0) ||
           magnitude > FLT_MAX;
}

static inline bool parse_float(tarn_bytes text, bool as_float32, double *out)
{
    tarn_numeral numeral;
    double magnitude = 0;

    if (!tarn_parse_numeral(text, &numeral))
        return parse_special(text, out);
    if (!convert_quickly(&numeral, &magnitude) || (as_float32 && may_round_twice(magnitude)))
        magnitude = convert_slowly(&numeral, as_float32);
    if (isinf(magnitude))
        return false;
    *out = numeral.negative ? -magnitude : magnitude;
    return true;
}

bool tarn_parse_float64(tarn_bytes text, double *out)
{
    return parse_float(text, false, out);
}

bool tarn_parse_float32(tarn_bytes text, float *out)
{
    double value = 0;

    if (!parse_float(text, true, &value))
        return false;
    *out = (float)value;
    return true;
}

double tarn_decimal_to_float64(tarn_int128 unscaled, int scale)
{
    char text[TARN_NUMBER_TEXT_BYTES];
    double value = 0;

    if (unscaled >= -INT64_MAX && unscaled <= INT64_MAX &&
        scale_quickly((uint64_t)llabs((int64_t)unscaled), -scale, &value))
        return unscaled < 0 ? -value : value;
    size_t len = tarn_format_decimal(unscaled, scale, text);
    return tarn_parse_float64((tarn_bytes){(const uint8_t *)text, len}, &value) ? value : NAN;
}

typedef struct {
    uint64_t digits;
    int power;
} short_decimal;

/* The integer part of the product, made odd if it has a fraction. */
static uint64_t scale_to_odd(tarn_uint128 factor, uint64_t value)
{
    tarn_uint128 product = multiply_high(factor, value);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* For significand * 2^exponent. Its neighbours' midpoints are scaled in quarters of a digit. */
static short_decimal shortest(uint64_t significand, int exponent, bool gap_below_is_half)
{
    int power = (exponent * 1262611 - (gap_below_is_half ? 524031 : 0)) >> 22;
    int shift = exponent + binary_exponent(-power) + 1;
    tarn_uint128 factor = power_of_ten_bits(-power) + (-power < 0 || -power > MAX_EXACT_POWER);
    uint64_t is_odd = significand & 1;
    uint64_t low =
        scale_to_odd(factor, (4 * significand - 2 + gap_below_is_half) << shift) + is_odd;
    uint64_t high = scale_to_odd(factor, (4 * significand + 2) << shift) - is_odd;
    uint64_t value = scale_to_odd(factor, 4 * significand << shift);
    uint64_t digits = value / 4;

    if (digits >= 10) {
        uint64_t tens = digits / 10;
        bool up_fits = 40 * (tens + 1) <= high;
        if (up_fits != (low <= 40 * tens))
            return (short_decimal){tens + up_fits, power + 1};
    }
    bool up_fits = 4 * (digits + 1) <= high;
    if (up_fits != (low <= 4 * digits))
        return (short_decimal){digits + up_fits, power};
    return (short_decimal){digits + (value + (digits & 1) > 4 * digits + 2), power};
}

static size_t lay_out(short_decimal number, char *out)
{
    char digits[TARN_NUMBER_TEXT_BYTES];

    for (; number.digits % 10000 == 0; number.digits /= 10000)
        number.power += 4;
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.power++;
    size_t count = tarn_format_uint64(number.digits, digits);
    int leading_power = number.power + (int)count - 1;

    if (leading_power < -4 || leading_power >= 16) {
        size_t len = count > 1 ? count + 1 : 1;
        size_t width = abs(leading_power) >= 100 ? 3 : 2;
        out[0] = digits[0];
        out[1] = '.';
        memcpy(out + 2, digits + 1, count - 1);
        out[len++] = 'e';
        out[len++] = leading_power < 0 ? '-' : '+';
        tarn_format_padded((uint64_t)abs(leading_power), width, out + len);
        return len + width;
    }
    if (number.power < 0)
        return tarn_format_decimal(number.digits, -number.power, out);
    size_t len = count + (size_t)number.power;
    memset(out, '0', len + 2);
    memcpy(out, digits, count);
    out[len] = '.';
    return len + 2;
}

static size_t format_bits(uint64_t bits, int fraction_bits, int exponent_bits, char *out)
{
    uint64_t leading_one = (uint64_t)1 << fraction_bits;
    uint64_t fraction = bits & (leading_one - 1);
    int max_biased = (1 << exponent_bits) - 1;
    int biased = (int)(bits >> fraction_bits) & max_biased;
    bool is_nan = biased == max_biased && fraction != 0;
    size_t sign = !is_nan && bits >> (fraction_bits + exponent_bits);

    out[0] = '-';
    if (biased == max_biased || (biased == 0 && fraction == 0)) {
        static const char words[][3] = {{'n', 'a', 'n'}, {'i', 'n', 'f'}, {'0', '.', '0'}};
        memcpy(out + sign, words[is_nan ? 0 : biased ? 1 : 2], sizeof words[0]);
        return sign + sizeof words[0];
    }
    int exponent = TARN_MAX(biased, 1) - max_biased / 2 - fraction_bits;
    uint64_t significand = biased ? leading_one | fraction : fraction;
    return sign + lay_out(shortest(significand, exponent, fraction == 0 && biased > 1), out + sign);
}

size_t tarn_format_float64(double value, char *out)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return format_bits(bits, DBL_MANT_DIG - 1, 11, out);
}

size_t tarn_format_float32(float value, char *out)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return format_bits(bits, FLT_MANT_DIG - 1, 8, out);
}
