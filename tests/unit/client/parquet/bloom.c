#include "client/parquet/bloom.h"

#include "tests/support/test.h"

#include <stdlib.h>

static bool may_hold(const uint8_t *filter, size_t blocks, uint64_t value)
{
    uint64_t hash = tarn_bloom_hash(&value, sizeof value);

    return tarn_bloom_probe(filter + tarn_bloom_block(hash, blocks) * TARN_BLOOM_BLOCK_BYTES, hash);
}

TEST(the_hash_is_xxh64_with_no_seed)
{
    ck_assert_uint_eq(tarn_bloom_hash("", 0), 0xef46db3751d8e999U);
    ck_assert_uint_eq(tarn_bloom_hash("abc", 3), 0x44bc2cf5ad770999U);
}

TEST_EACH(a_filter_finds_every_value_and_few_others, 4)
{
    /* The last is the most that a filter of its size is given. */
    const size_t count = (size_t[]){0, 1, 1000, 104857}[_i];
    size_t blocks = tarn_bloom_block_count(count);
    uint8_t *filter = calloc(blocks, TARN_BLOOM_BLOCK_BYTES);
    size_t false_positives = 0;

    ck_assert_uint_eq(blocks & (blocks - 1), 0);
    for (uint64_t value = 0; value < count; value++)
        tarn_bloom_insert(filter, blocks, &(uint64_t){tarn_bloom_hash(&value, sizeof value)}, 1);
    for (uint64_t value = 0; value < count; value++)
        REQUIRE(may_hold(filter, blocks, value), "%d is missing", (int)value);
    for (uint64_t value = count; value < count + 100000; value++)
        false_positives += may_hold(filter, blocks, value);
    ck_assert_uint_lt(false_positives, 1500);
    free(filter);
}
