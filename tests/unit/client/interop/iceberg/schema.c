#include "client/interop/iceberg/schema.h"
#include "tests/support/test.h"

static const struct {
    const char *type;
    const char *value;
    const char *hex;
} BOUNDS[] = {
    {"bool", "true", "01"},
    {"int32", "-2", "feffffff"},
    {"int64", "258", "0201000000000000"},
    {"float32", "1", "0000803f"},
    {"float64", "-0.0", "0000000000000080"},
    {"date", "1969-12-31", "ffffffff"},
    {"timestamp(us)", "1970-01-01T00:00:00.000256", "0001000000000000"},
    {"decimal(9,2)", "0", "00"},
    {"decimal(9,2)", "1.27", "7f"},
    {"decimal(9,2)", "1.28", "0080"},
    {"decimal(9,2)", "-1.28", "80"},
    {"decimal(9,2)", "-1.29", "ff7f"},
    {"decimal(38,0)", "-99999999999999999999999999999999999999",
     "b4c4b357a5793b85f675ddc000000001"},
    {"string", "é", "c3a9"},
};

TEST_EACH(a_bound_is_spelled_as_iceberg_specifies, TARN_COUNT(BOUNDS))
{
    uint8_t room[sizeof(tarn_int128)];
    tarn_arena arena = {0};
    tarn_builder hex = {0};
    tarn_type type;
    tarn_value value;

    OK(tarn_type_parse(&arena, BOUNDS[_i].type, &type, &err));
    OK(tarn_value_parse(&arena, &type, tarn_bytes_of(BOUNDS[_i].value), &value, &err));
    tarn_builder_hex(&hex, tarn_iceberg_value_bytes(&type, &value, room));
    ck_assert_str_eq(tarn_builder_string(&hex), BOUNDS[_i].hex);
    tarn_builder_free(&hex);
    tarn_arena_free(&arena);
}
