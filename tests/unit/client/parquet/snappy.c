#include "client/parquet/snappy.h"

#include "common/base/arithmetic.h"
#include "tests/support/test.h"

#include <snappy-c.h>
#include <stdlib.h>

/* Literals, and repeats of every short period and of far distances. */
static void fill(uint64_t *seed, uint8_t *plain, size_t len)
{
    size_t longest = 1 + test_below(seed, 300);

    for (size_t at = 0; at < len;) {
        size_t reach = test_below(seed, 2) ? 20 : 70000;
        size_t distance = test_below(seed, 3) ? test_below(seed, TARN_MIN(at, reach) + 1) : 0;
        for (size_t end = at + 1 + test_below(seed, longest); at < TARN_MIN(end, len); at++)
            plain[at] = distance ? plain[at - distance] : (uint8_t)test_random(seed);
    }
}

TEST_EACH(it_agrees_with_the_reference_library_on_whole_and_damaged_streams, 40)
{
    uint64_t seed = (uint64_t)_i;
    size_t len = 1 + test_below(&seed, _i % 4 ? 600 : 200000);
    size_t packed_len = snappy_max_compressed_length(len);
    uint8_t *plain = malloc(len);
    uint8_t *got = malloc(len);
    char *packed = malloc(packed_len);

    fill(&seed, plain, len);
    ck_assert(snappy_compress((char *)plain, len, packed, &packed_len) == SNAPPY_OK);
    packed = realloc(packed, packed_len);
    tarn_bytes in = {(uint8_t *)packed, packed_len};
    ck_assert(tarn_snappy_decode(in, got, len) && memcmp(got, plain, len) == 0);
    ck_assert(!tarn_snappy_decode(in, got, len - 1));
    ck_assert(!tarn_snappy_decode((tarn_bytes){in.data, in.len - 1}, got, len));

    for (int round = 0; round < 30; round++) {
        size_t at = test_below(&seed, packed_len);
        size_t made = len;
        char kept = packed[at];
        packed[at] = (char)test_random(&seed);
        bool is_valid =
            snappy_uncompress(packed, packed_len, (char *)plain, &made) == SNAPPY_OK && made == len;
        REQUIRE(tarn_snappy_decode(in, got, len) == is_valid, "byte %zu", at);
        REQUIRE(!is_valid || memcmp(got, plain, len) == 0, "byte %zu", at);
        packed[at] = kept;
    }
    free(packed);
    free(got);
    free(plain);
}

TEST(a_copy_can_give_its_distance_in_four_bytes)
{
    const uint8_t stream[] = {7, 1 << 2, 'a', 'b', 4 << 2 | 3, 2, 0, 0, 0};
    uint8_t got[7];

    ck_assert(tarn_snappy_decode((tarn_bytes){stream, sizeof stream}, got, sizeof got));
    ck_assert_mem_eq(got, "abababa", sizeof got);
}
