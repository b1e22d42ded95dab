#include "client/compute/cast_numbers.h"

#include "common/types/convert.h"

#include <math.h>

#define CHUNK_ROWS 1024

/* Integers pass through int64: they are checked against limits, then multiplied or divided. */
typedef struct {
    int64_t least;
    int64_t greatest;
    int64_t multiplier;
    int64_t divisor;
} integer_plan;

static bool is_integer_like(const tarn_type *type)
{
    return type->kind >= TARN_TYPE_INT8 && type->kind <= TARN_TYPE_DURATION &&
           !tarn_type_is_float(type);
}

static bool is_wide_float(const tarn_type *type)
{
    return type->kind == TARN_TYPE_FLOAT32 || type->kind == TARN_TYPE_FLOAT64;
}

static bool plan_integers(const tarn_type *from, const tarn_type *to, integer_plan *plan)
{
    if (!is_integer_like(from) || from->kind == TARN_TYPE_DECIMAL)
        return false;
    *plan = (integer_plan){INT64_MIN, INT64_MAX, 1, 1};
    if (is_wide_float(to)) {
        plan->greatest = (int64_t)1 << (to->kind == TARN_TYPE_FLOAT64 ? 53 : 24);
        plan->least = -plan->greatest;
    } else if (is_integer_like(to) && tarn_convert_steps(to) <= INT64_MAX) {
        int64_t source = (int64_t)tarn_convert_steps(from);
        int64_t target = (int64_t)tarn_convert_steps(to);
        plan->multiplier = TARN_MAX(target / source, 1);
        plan->divisor = TARN_MAX(source / target, 1);
        tarn_int128 least = tarn_value_min(to) * plan->divisor;
        tarn_int128 greatest = tarn_value_max(to) * plan->divisor;
        plan->least = (int64_t)TARN_MAX(least, INT64_MIN) / plan->multiplier;
        plan->greatest = (int64_t)TARN_MIN(greatest, INT64_MAX) / plan->multiplier;
    } else {
        return false;
    }
    if (from->kind == TARN_TYPE_UINT64)
        plan->least = 0;
    return true;
}

#define COPY(to_type, to, from_type, from) \
    for (size_t i = 0; i < count; i++)     \
    ((to_type *)(to))[i] = (to_type)((const from_type *)(from))[i]

TARN_VECTORIZED static void load_integers(const tarn_type *type, const void *values, size_t count,
                                          int64_t *out)
{
    size_t width = tarn_type_width(type);

    if (width == 8)
        memcpy(out, values, count * width);
    else if (type->kind == TARN_TYPE_UINT32)
        COPY(int64_t, out, uint32_t, values);
    else if (width == 4)
        COPY(int64_t, out, int32_t, values);
    else if (type->kind == TARN_TYPE_UINT16)
        COPY(int64_t, out, uint16_t, values);
    else if (width == 2)
        COPY(int64_t, out, int16_t, values);
    else if (type->kind == TARN_TYPE_UINT8)
        COPY(int64_t, out, uint8_t, values);
    else
        COPY(int64_t, out, int8_t, values);
}

TARN_VECTORIZED static void store_integers(const tarn_type *type, const int64_t *values,
                                           size_t count, void *out)
{
    size_t width = tarn_type_width(type);

    if (type->kind == TARN_TYPE_FLOAT64)
        COPY(double, out, int64_t, values);
    else if (type->kind == TARN_TYPE_FLOAT32)
        COPY(float, out, int64_t, values);
    else if (width == 16)
        COPY(tarn_int128, out, int64_t, values);
    else if (width == 8)
        memcpy(out, values, count * width);
    else if (width == 4)
        COPY(uint32_t, out, int64_t, values);
    else if (width == 2)
        COPY(uint16_t, out, int64_t, values);
    else
        COPY(uint8_t, out, int64_t, values);
}

TARN_VECTORIZED static bool rescale(integer_plan plan, const uint8_t *valid, int64_t *values,
                                    size_t count)
{
    int64_t misfits = 0;

    for (size_t i = 0; valid && i < count; i++)
        values[i] &= -(int64_t)valid[i];
    for (size_t i = 0; i < count; i++)
        misfits |= (values[i] < plan.least) | (values[i] > plan.greatest);
    if (misfits)
        return false;
    for (size_t i = 0; plan.multiplier > 1 && i < count; i++)
        values[i] *= plan.multiplier;
    for (size_t i = 0; plan.divisor > 1 && i < count; i++) {
        misfits |= values[i] % plan.divisor;
        values[i] /= plan.divisor;
    }
    return !misfits;
}

static bool cast_integers(integer_plan plan, const tarn_column *column, tarn_column *result)
{
    const uint8_t *in = column->values;
    uint8_t *out = result->values;
    int64_t chunk[CHUNK_ROWS];

    for (size_t row = 0; row < column->length; row += CHUNK_ROWS) {
        size_t count = TARN_MIN(column->length - row, CHUNK_ROWS);
        load_integers(column->type, in + row * tarn_type_width(column->type), count, chunk);
        if (!rescale(plan, column->valid ? column->valid + row : NULL, chunk, count))
            return false;
        store_integers(result->type, chunk, count, out + row * tarn_type_width(result->type));
    }
    return true;
}

TARN_VECTORIZED static bool cast_floats(const tarn_column *column, tarn_column *result)
{
    size_t count = column->length;
    int overflows = 0;

    if (result->type->kind == TARN_TYPE_FLOAT64) {
        COPY(double, result->values, float, column->values);
        return true;
    }
    const double *wide = column->values;
    float *narrow = result->values;
    for (size_t i = 0; i < count; i++) {
        narrow[i] = (float)wide[i];
        overflows |= (fabsf(narrow[i]) == INFINITY) & (fabs(wide[i]) != INFINITY);
    }
    return !overflows;
}

tarn_status tarn_cast_numbers(const tarn_column *column, const tarn_type *to, tarn_column **out,
                              tarn_error *err)
{
    const tarn_type *from = column->type;
    bool are_floats = is_wide_float(from) && is_wide_float(to) && from->kind != to->kind;
    integer_plan plan = {0};
    tarn_column *result = NULL;

    *out = NULL;
    if (!are_floats && !plan_integers(from, to, &plan))
        return TARN_OK;
    TARN_TRY(tarn_column_new(to, column->length, &result, err));
    result->valid = column->valid;
    result->valid_buffer = tarn_buffer_retain(column->valid_buffer);
    if (are_floats ? cast_floats(column, result) : cast_integers(plan, column, result))
        *out = result;
    else
        tarn_column_release(result);
    return TARN_OK;
}
