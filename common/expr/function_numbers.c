/* Functions of numbers and times. */
#include "common/expr/function_bodies.h"

#include "common/base/ascii.h"
#include "common/types/calendar.h"
#include "common/types/convert.h"
#include "common/types/number_text.h"

#include <math.h>

#define DAYS_FROM_MONDAY_TO_1970 3

static tarn_status refuse(const tarn_invocation *call, bool divides_by_zero)
{
    const tarn_expr *node = call->node;
    size_t last = tarn_invoked(call) == TARN_FUNCTION_ROUND ? 0 : node->arg_count - 1;
    tarn_short_text operand = tarn_value_name(tarn_argument_type(call, last), &call->args[last]);

    if (node->function->apply != tarn_function_arithmetic)
        return tarn_fail(call->err, TARN_INVALID, "%s(%s) is out of range for %s",
                         node->function->name, operand.text, tarn_type_name(node->type).text);
    return tarn_fail(call->err, TARN_INVALID, "%s %s %s %s%s",
                     tarn_value_name(tarn_argument_type(call, 0), &call->args[0]).text,
                     node->function->name, operand.text,
                     divides_by_zero ? "is a division by zero" : "is out of range for ",
                     divides_by_zero ? "" : tarn_type_name(node->type).text);
}

static tarn_status give_integer(const tarn_invocation *call, tarn_int128 integer, tarn_value *out)
{
    out->integer = integer;
    return tarn_value_fits(call->node->type, integer) ? TARN_OK : refuse(call, false);
}

static tarn_status real_arithmetic(const tarn_invocation *call, tarn_value *out)
{
    double a = call->args[0].real;
    double b = call->args[1].real;

    switch (tarn_invoked(call)) {
    case TARN_FUNCTION_ADD:
        out->real = a + b;
        return TARN_OK;
    case TARN_FUNCTION_SUBTRACT:
        out->real = a - b;
        return TARN_OK;
    case TARN_FUNCTION_MULTIPLY:
        out->real = a * b;
        return TARN_OK;
    default:
        out->real = tarn_invoked(call) == TARN_FUNCTION_DIVIDE ? a / b : fmod(a, b);
        return b == 0 ? refuse(call, true) : TARN_OK;
    }
}

/* Binding has brought both arguments to the result's scale or unit, except for a product. */
tarn_status tarn_function_arithmetic(const tarn_invocation *call, tarn_value *out)
{
    if (tarn_type_is_float(call->node->type))
        return real_arithmetic(call, out);

    tarn_int128 a = call->args[0].integer;
    tarn_int128 b = call->args[1].integer;
    tarn_int128 result = 0;
    bool overflows = false;
    switch (tarn_invoked(call)) {
    case TARN_FUNCTION_ADD:
        overflows = __builtin_add_overflow(a, b, &result);
        break;
    case TARN_FUNCTION_SUBTRACT:
        overflows = __builtin_sub_overflow(a, b, &result);
        break;
    case TARN_FUNCTION_MULTIPLY:
        overflows = __builtin_mul_overflow(a, b, &result);
        break;
    default:
        if (b == 0)
            return refuse(call, true);
        result = tarn_invoked(call) == TARN_FUNCTION_QUOTIENT ? a / b : a % b;
    }
    return overflows ? refuse(call, false) : give_integer(call, result, out);
}

tarn_status tarn_function_sign(const tarn_invocation *call, tarn_value *out)
{
    const tarn_value *arg = &call->args[0];
    bool negates = tarn_invoked(call) == TARN_FUNCTION_NEGATE;

    if (!tarn_type_is_float(call->node->type))
        return give_integer(call, negates || arg->integer < 0 ? -arg->integer : arg->integer, out);
    out->real = negates ? -arg->real : fabs(arg->real);
    return TARN_OK;
}

static double round_real(double real, int places)
{
    double factor = pow(10, places < 0 ? -places : places);
    double rounded = places < 0 ? round(real / factor) * factor : round(real * factor) / factor;

    return isfinite(rounded) ? rounded : real;
}

tarn_status tarn_function_round(const tarn_invocation *call, tarn_value *out)
{
    const tarn_type *type = tarn_argument_type(call, 0);
    tarn_function_id id = tarn_invoked(call);
    int limit = tarn_type_is_float(type) ? 308 : 2 * TARN_DECIMAL_MAX_PRECISION;
    tarn_int128 asked = call->node->arg_count > 1 ? call->args[1].integer : 0;
    int places = (int)TARN_MAX(TARN_MIN(asked, limit), -limit);

    if (tarn_type_is_float(type)) {
        double real = call->args[0].real;
        out->real = id == TARN_FUNCTION_ROUND   ? round_real(real, places)
                    : id == TARN_FUNCTION_FLOOR ? floor(real)
                                                : ceil(real);
        return TARN_OK;
    }
    int dropped = TARN_MAX(type->scale - places, 0);
    if (dropped > TARN_DECIMAL_MAX_PRECISION)
        return TARN_OK;
    const tarn_type digits = {.kind = TARN_TYPE_DECIMAL, .scale = dropped};
    tarn_scaled kept =
        tarn_convert_scale(&digits, &call->args[0], tarn_type_simple(TARN_TYPE_INT64));
    tarn_int128 whole = id == TARN_FUNCTION_ROUND   ? kept.nearest
                        : id == TARN_FUNCTION_FLOOR ? kept.floor
                                                    : kept.floor + !kept.is_exact;
    int restored = dropped - (type->scale - call->node->type->scale);
    return give_integer(call, whole * tarn_power_of_ten(restored), out);
}

tarn_status tarn_function_time_part(const tarn_invocation *call, tarn_value *out)
{
    tarn_function_id id = tarn_invoked(call);
    int64_t per_day = tarn_ticks_per_day(tarn_argument_type(call, 0));
    int64_t ticks = (int64_t)call->args[0].integer;

    if (id <= TARN_FUNCTION_DAY) {
        tarn_date date = tarn_date_from_days(tarn_floor_divide(ticks, per_day));
        out->integer = id == TARN_FUNCTION_YEAR    ? date.year
                       : id == TARN_FUNCTION_MONTH ? date.month
                                                   : date.day;
    } else if (per_day > 1) {
        int64_t seconds = tarn_floor_modulo(ticks, per_day) / (per_day / TARN_SECONDS_PER_DAY);
        out->integer = id == TARN_FUNCTION_HOUR     ? seconds / 3600
                       : id == TARN_FUNCTION_MINUTE ? seconds / 60 % 60
                                                    : seconds % 60;
    }
    return TARN_OK;
}

tarn_status tarn_function_date_trunc(const tarn_invocation *call, tarn_value *out)
{
    static const struct {
        const char *name;
        int months;
        int days;
        int per_day;
    } periods[] = {
        {"year", 12, 0, 0},        {"quarter", 3, 0, 0},
        {"month", 1, 0, 0},        {"week", 0, 7, 0},
        {"day", 0, 1, 0},          {"hour", 0, 0, 24},
        {"minute", 0, 0, 24 * 60}, {"second", 0, 0, TARN_SECONDS_PER_DAY},
    };
    int64_t per_day = tarn_ticks_per_day(call->node->type);
    int64_t ticks = (int64_t)call->args[1].integer;
    int64_t days = tarn_floor_divide(ticks, per_day);
    size_t i = 0;

    while (i < TARN_COUNT(periods) && !tarn_ascii_spells(call->args[0].bytes, periods[i].name))
        i++;
    if (i == TARN_COUNT(periods))
        return tarn_fail(call->err, TARN_INVALID,
                         "date_trunc takes year, quarter, month, week, day, hour, minute or "
                         "second, not %s",
                         tarn_value_name(tarn_argument_type(call, 0), &call->args[0]).text);
    if (periods[i].per_day) {
        int64_t step = TARN_MAX(per_day / periods[i].per_day, 1);
        return give_integer(call, (tarn_int128)ticks - tarn_floor_modulo(ticks, step), out);
    }
    if (periods[i].days) {
        days -= tarn_floor_modulo(days + DAYS_FROM_MONDAY_TO_1970, periods[i].days);
    } else {
        tarn_date date = tarn_date_from_days(days);
        int month = date.month - (date.month - 1) % periods[i].months;
        days = tarn_date_to_days((tarn_date){date.year, month, 1});
    }
    return give_integer(call, (tarn_int128)days * per_day, out);
}
