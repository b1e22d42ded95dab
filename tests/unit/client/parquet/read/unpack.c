#include "client/parquet/read/unpack.h"

#include "tests/support/test.h"

#define VALUES 100

static uint64_t bit_by_bit(const uint8_t *packed, unsigned width, size_t index)
{
    uint64_t value = 0;

    for (size_t i = 0, bit = index * width; i < width; i++, bit++)
        value |= (uint64_t)(packed[bit / 8] >> bit % 8 & 1) << i;
    return value;
}

TEST(every_width_unpacks_from_every_start)
{
    uint64_t seed = 1;
    uint8_t packed[VALUES * 8 + TARN_UNPACK_SLACK];
    uint8_t bytes[VALUES + TARN_UNPACK_SLACK] = {0};
    uint32_t words[VALUES + TARN_UNPACK_SLACK / 4] = {0};
    uint64_t longs[VALUES];

    for (size_t i = 0; i < sizeof packed; i++)
        packed[i] = (uint8_t)test_random(&seed);
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t first = 0; first < 17; first++) {
            size_t count = VALUES - first;
            tarn_unpack_64(packed, width, first, count, longs);
            if (width <= 32)
                tarn_unpack_32(packed, width, first, count, words);
            if (width <= 7)
                tarn_unpack_8(packed, width, first, count, bytes);
            for (size_t i = 0; i < count; i++) {
                uint64_t expected = bit_by_bit(packed, width, first + i);
                REQUIRE(longs[i] == expected && (width > 32 || words[i] == expected) &&
                            (width > 7 || bytes[i] == expected),
                        "width %u, value %zu from %zu", width, i, first);
            }
        }
    }
}
