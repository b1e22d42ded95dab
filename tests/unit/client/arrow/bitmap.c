#include "client/arrow/bitmap.h"

#include "tests/support/test.h"

TEST(any_range_of_bits_unpacks_and_packs_again)
{
    uint64_t seed = 1;

    for (size_t start = 0; start < 64; start++) {
        for (size_t count = 0; start + count < 64; count++) {
            uint64_t bits = test_random(&seed);
            uint64_t packed = 0;
            uint8_t bytes[64];
            tarn_bitmap_unpack((const uint8_t *)&bits, start, count, bytes);
            for (size_t i = 0; i < count; i++)
                REQUIRE(bytes[i] == (bits >> (start + i) & 1), "bit %zu from %zu", i, start);
            tarn_bitmap_pack(bytes, count, (uint8_t *)&packed);
            REQUIRE(packed == (bits >> start & ((1ULL << count) - 1)), "%zu bits", count);
        }
    }
}
