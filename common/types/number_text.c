#include "common/types/number_text.h"

#include "common/base/ascii.h"

#define MAX_DIGITS 38
#define UINT64_SAFE_DIGITS 19
/* Beyond the digits of any text, so that larger exponents all give the same answer. */
#define EXPONENT_CAP 100000000000

static const uint64_t powers[UINT64_SAFE_DIGITS + 1] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

tarn_int128 tarn_power_of_ten(int exponent)
{
    if (exponent <= UINT64_SAFE_DIGITS)
        return powers[exponent];
    return (tarn_int128)powers[UINT64_SAFE_DIGITS] * powers[exponent - UINT64_SAFE_DIGITS];
}

/* Folds a run of digits into *value, eight at a time while it can, and returns their count. */
static inline size_t read_digits(const uint8_t *text, size_t len, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t sum = *value;
    size_t i = 0;

    for (; len - i >= 8; i += 8) {
        uint64_t word;
        memcpy(&word, text + i, sizeof word);
        word -= '0' * ones;
        if ((word | (word + (0x80 - 10) * ones)) & (0x80 * ones))
            break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
        sum = sum * 100000000 + ((word * 10000 + (word >> 32)) & 0xffffffffU);
    }
    for (; i < len && tarn_ascii_is_digit(text[i]); i++)
        sum = sum * 10 + (uint64_t)(text[i] - '0');
    *value = sum;
    return i;
}

static inline size_t sign_length(tarn_bytes text)
{
    return text.len > 0 && (text.data[0] == '-' || text.data[0] == '+');
}

static bool parse_exponent(tarn_bytes text, int64_t *out)
{
    size_t at = sign_length(text);
    int64_t exponent = 0;

    if (at == text.len)
        return false;
    for (; at < text.len; at++) {
        if (!tarn_ascii_is_digit(text.data[at]))
            return false;
        exponent = TARN_MIN(exponent * 10 + (text.data[at] - '0'), EXPONENT_CAP);
    }
    *out = text.data[0] == '-' ? -exponent : exponent;
    return true;
}

bool tarn_parse_numeral(tarn_bytes text, tarn_numeral *out)
{
    size_t at = sign_length(text);
    if (at == text.len)
        return false;

    uint64_t digits = 0;
    int64_t exponent = 0;
    tarn_bytes whole = {text.data + at, read_digits(text.data + at, text.len - at, &digits)};
    at += whole.len;
    tarn_bytes fraction = {text.data + at, 0};
    if (at < text.len && text.data[at] == '.') {
        at++;
        fraction =
            (tarn_bytes){text.data + at, read_digits(text.data + at, text.len - at, &digits)};
        at += fraction.len;
    }
    if (whole.len + fraction.len == 0)
        return false;
    if (at < text.len &&
        (tarn_ascii_lower(text.data[at]) != 'e' ||
         !parse_exponent((tarn_bytes){text.data + at + 1, text.len - at - 1}, &exponent)))
        return false;
    *out = (tarn_numeral){.negative = text.data[0] == '-',
                          .has_exponent = at < text.len,
                          .whole = whole,
                          .fraction = fraction,
                          .exponent = exponent,
                          .digits = digits};
    return true;
}

bool tarn_parse_int64(tarn_bytes text, int64_t *out)
{
    size_t at = sign_length(text);
    uint64_t magnitude = 0;

    while (text.len - at > UINT64_SAFE_DIGITS && text.data[at] == '0')
        at++;
    size_t len = text.len - at;
    if (len == 0 || len > UINT64_SAFE_DIGITS || read_digits(text.data + at, len, &magnitude) != len)
        return false;
    bool negative = text.data[0] == '-';
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

tarn_remainder tarn_numeral_truncate(const tarn_numeral *numeral, int scale, tarn_int128 *magnitude)
{
    const tarn_int128 full = tarn_power_of_ten(MAX_DIGITS - 1);
    int64_t whole = (int64_t)numeral->whole.len;
    int64_t count = whole + (int64_t)numeral->fraction.len;
    int64_t kept = whole + numeral->exponent + scale;

    *magnitude = 0;
    for (int64_t i = 0; i < count || (i < kept && *magnitude != 0); i++) {
        int digit = i < whole   ? numeral->whole.data[i] - '0'
                    : i < count ? numeral->fraction.data[i - whole] - '0'
                                : 0;
        if (i >= kept && digit != 0)
            return i == kept && digit >= 5 ? TARN_REMAINDER_HALF_OR_MORE : TARN_REMAINDER_SMALL;
        if (i < kept && *magnitude >= full) {
            *magnitude = tarn_power_of_ten(MAX_DIGITS);
            return TARN_REMAINDER_SMALL;
        }
        if (i < kept)
            *magnitude = *magnitude * 10 + digit;
    }
    return TARN_REMAINDER_NONE;
}

bool tarn_parse_decimal(tarn_bytes text, int scale, tarn_int128 *unscaled)
{
    tarn_numeral numeral;
    tarn_int128 magnitude = 0;

    if (!tarn_parse_numeral(text, &numeral))
        return false;
    int64_t shift = scale + numeral.exponent - (int64_t)numeral.fraction.len;
    if (numeral.whole.len + numeral.fraction.len <= UINT64_SAFE_DIGITS && shift >= 0 &&
        shift <= UINT64_SAFE_DIGITS)
        magnitude = (tarn_int128)numeral.digits * powers[shift];
    else if (tarn_numeral_truncate(&numeral, scale, &magnitude) != TARN_REMAINDER_NONE)
        return false;
    *unscaled = numeral.negative ? -magnitude : magnitude;
    return true;
}

void tarn_format_padded(uint64_t value, size_t width, char *out)
{
#define PAIRS(tens) \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
    static const char pairs[] = PAIRS("0") PAIRS("1") PAIRS("2") PAIRS("3") PAIRS("4") PAIRS("5")
        PAIRS("6") PAIRS("7") PAIRS("8") PAIRS("9");
#undef PAIRS

    for (; width >= 2; width -= 2, value /= 100)
        memcpy(out + width - 2, pairs + 2 * (value % 100), 2);
    if (width == 1)
        out[0] = (char)('0' + value % 10);
}

size_t tarn_format_uint64(uint64_t value, char *out)
{
    /* 1233 / 4096 is just under log10(2). */
    size_t guess = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 / 4096;
    size_t len = guess + ((value | 1) >= powers[guess]);

    tarn_format_padded(value, len, out);
    return len;
}

size_t tarn_format_int64(int64_t value, char *out)
{
    size_t sign = value < 0;

    out[0] = '-';
    return sign + tarn_format_uint64(sign ? 0 - (uint64_t)value : (uint64_t)value, out + sign);
}

static size_t format_uint128(tarn_uint128 value, char *out)
{
    const uint64_t chunk = powers[UINT64_SAFE_DIGITS];

    if (value <= UINT64_MAX)
        return tarn_format_uint64((uint64_t)value, out);
    size_t len = tarn_format_uint64((uint64_t)(value / chunk), out);
    tarn_format_padded((uint64_t)(value % chunk), UINT64_SAFE_DIGITS, out + len);
    return len + UINT64_SAFE_DIGITS;
}

size_t tarn_format_decimal(tarn_int128 unscaled, int scale, char *out)
{
    size_t sign = unscaled < 0;
    size_t places = (size_t)scale;
    char *digits = out + sign;

    out[0] = '-';
    size_t len = format_uint128(sign ? 0 - (tarn_uint128)unscaled : (tarn_uint128)unscaled, digits);
    if (places == 0)
        return sign + len;
    if (len > places) {
        memmove(digits + len - places + 1, digits + len - places, places);
        digits[len - places] = '.';
        return sign + len + 1;
    }
    memmove(digits + 2 + places - len, digits, len);
    memset(digits, '0', 2 + places - len);
    digits[1] = '.';
    return sign + 2 + places;
}
