#include "common/types/properties.h"

#include "tests/support/test.h"

TEST(known_properties_are_checked_and_others_pass)
{
    tarn_properties properties = {0};

    OK(tarn_properties_set(&properties, "compression", "Snappy", &err));
    OK(tarn_properties_set(&properties, "target_file_size", "2MiB", &err));
    OK(tarn_properties_set(&properties, "owner", "anything", &err));
    ck_assert_str_eq(properties.compression, "snappy");
    ck_assert_uint_eq(properties.target_file_bytes, 2 << 20);
    FAILS(tarn_properties_set(&properties, "compression", "rar", &err), TARN_INVALID, "zstd");
    FAILS(tarn_properties_set(&properties, "row_group_rows", "-1", &err), TARN_INVALID, "\"-1\"");
}
