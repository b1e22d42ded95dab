#include "common/types/value.h"

#include "common/base/float16.h"
#include "common/types/calendar.h"
#include "common/types/number_text.h"

double tarn_value_round(const tarn_type *type, double real)
{
    if (type->kind == TARN_TYPE_FLOAT16)
        return tarn_float16_load(tarn_float16_round(real));
    return type->kind == TARN_TYPE_FLOAT32 ? (float)real : real;
}

/* A slot may lie at any address. */
#define LOAD(type, slot) (*(type *)memcpy(&(type){0}, slot, sizeof(type)))
#define STORE(type, value, slot) memcpy(slot, &(type){(type)(value)}, sizeof(type))

tarn_value tarn_value_load(const tarn_type *type, const void *slot)
{
    switch (type->kind) {
    case TARN_TYPE_BOOL:
    case TARN_TYPE_UINT8:
        return (tarn_value){.integer = LOAD(uint8_t, slot)};
    case TARN_TYPE_UINT16:
        return (tarn_value){.integer = LOAD(uint16_t, slot)};
    case TARN_TYPE_UINT32:
        return (tarn_value){.integer = LOAD(uint32_t, slot)};
    case TARN_TYPE_UINT64:
        return (tarn_value){.integer = LOAD(uint64_t, slot)};
    case TARN_TYPE_INT8:
        return (tarn_value){.integer = LOAD(int8_t, slot)};
    case TARN_TYPE_INT16:
        return (tarn_value){.integer = LOAD(int16_t, slot)};
    case TARN_TYPE_INT32:
    case TARN_TYPE_DATE:
        return (tarn_value){.integer = LOAD(int32_t, slot)};
    case TARN_TYPE_TIME:
        return (tarn_value){.integer = tarn_type_width(type) == 4 ? LOAD(int32_t, slot)
                                                                  : LOAD(int64_t, slot)};
    case TARN_TYPE_INT64:
    case TARN_TYPE_TIMESTAMP:
    case TARN_TYPE_DURATION:
        return (tarn_value){.integer = LOAD(int64_t, slot)};
    case TARN_TYPE_DECIMAL:
        return (tarn_value){.integer = LOAD(tarn_int128, slot)};
    case TARN_TYPE_FLOAT16:
        return (tarn_value){.real = tarn_float16_load(LOAD(uint16_t, slot))};
    case TARN_TYPE_FLOAT32:
        return (tarn_value){.real = LOAD(float, slot)};
    case TARN_TYPE_FLOAT64:
        return (tarn_value){.real = LOAD(double, slot)};
    case TARN_TYPE_FIXED_BINARY:
    case TARN_TYPE_UUID:
        return (tarn_value){.bytes = {slot, tarn_type_width(type)}};
    default:
        return (tarn_value){.is_null = true};
    }
}

void tarn_value_store(const tarn_type *type, const tarn_value *value, void *slot)
{
    size_t width = tarn_type_width(type);

    if (type->kind == TARN_TYPE_FLOAT64)
        STORE(double, value->real, slot);
    else if (type->kind == TARN_TYPE_FLOAT32)
        STORE(float, value->real, slot);
    else if (type->kind == TARN_TYPE_FLOAT16)
        STORE(uint16_t, tarn_float16_round(value->real), slot);
    else if (tarn_type_holds_bytes(type))
        memcpy(slot, value->bytes.data, width);
    else if (width == 8)
        STORE(uint64_t, value->integer, slot);
    else if (width == 4)
        STORE(uint32_t, value->integer, slot);
    else if (width > 0)
        memcpy(slot, &value->integer, width);
}

tarn_int128 tarn_value_max(const tarn_type *type)
{
    if (type->kind == TARN_TYPE_BOOL)
        return 1;
    if (type->kind == TARN_TYPE_DECIMAL)
        return tarn_power_of_ten(type->precision) - 1;
    if (type->kind == TARN_TYPE_TIME)
        return tarn_ticks_per_day(type); /* SQL has 24:00:00 */
    return UINT64_MAX >> (64 - 8 * tarn_type_width(type) + !tarn_type_is_unsigned(type));
}

tarn_int128 tarn_value_min(const tarn_type *type)
{
    if (type->kind == TARN_TYPE_BOOL || type->kind == TARN_TYPE_TIME || tarn_type_is_unsigned(type))
        return 0;
    return -tarn_value_max(type) - (type->kind != TARN_TYPE_DECIMAL);
}

bool tarn_value_fits(const tarn_type *type, tarn_int128 integer)
{
    return integer < 0 ? integer >= tarn_value_min(type) : integer <= tarn_value_max(type);
}

int tarn_value_compare(const tarn_type *type, const tarn_value *a, const tarn_value *b)
{
    if (tarn_type_holds_bytes(type))
        return tarn_bytes_compare(a->bytes, b->bytes);
    if (tarn_type_is_float(type))
        return tarn_real_compare(a->real, b->real);
    return (a->integer > b->integer) - (a->integer < b->integer);
}
