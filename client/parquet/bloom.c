#include "client/parquet/bloom.h"

#include "common/base/arithmetic.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define BITS_PER_VALUE 10

typedef uint32_t block_words __attribute__((vector_size(TARN_BLOOM_BLOCK_BYTES)));

/* One bit in each word. A macro, since passing a vector depends on the instruction set. */
#define BLOCK_MASK(hash) \
    ((block_words){1, 1, 1, 1, 1, 1, 1, 1} << ((salts * (uint32_t)(hash)) >> 27))

static const block_words salts = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU, 0xa2b7289dU,
                                  0x705495c7U, 0x2df1424bU, 0x9efc4947U, 0x5c6bfb31U};

__attribute__((flatten)) uint64_t tarn_bloom_hash(const void *value, size_t len)
{
    return XXH64(value ? value : "", len, 0);
}

bool tarn_bloom_probe(const uint8_t *block, uint64_t hash)
{
    block_words words;
    uint32_t missing = 0;

    memcpy(&words, block, sizeof words);
    words = BLOCK_MASK(hash) & ~words;
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++)
        missing |= words[i];
    return missing == 0;
}

size_t tarn_bloom_block_count(size_t values)
{
    size_t blocks = 1;

    /* The format allows any count, but Arrow's reader takes only powers of two. */
    while (blocks * TARN_BLOOM_BLOCK_BYTES * 8 < values * BITS_PER_VALUE)
        blocks *= 2;
    return blocks;
}

TARN_VECTORIZED void tarn_bloom_insert(uint8_t *filter, size_t block_count, const uint64_t *hashes,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t *block = filter + tarn_bloom_block(hashes[i], block_count) * TARN_BLOOM_BLOCK_BYTES;
        block_words words;
        memcpy(&words, block, sizeof words);
        words |= BLOCK_MASK(hashes[i]);
        memcpy(block, &words, sizeof words);
    }
}
