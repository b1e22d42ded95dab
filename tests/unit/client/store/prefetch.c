/* With no pool, a request is made by the first read that needs it, so counts are exact. */
#include "client/store/prefetch.h"

#include "tests/support/range_source.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define SPAN TARN_PREFETCH_SPAN_BYTES
#define GAP TARN_PREFETCH_GAP_BYTES

static test_source source;

static tarn_prefetcher *wanting(const tarn_extent *extents, size_t count)
{
    tarn_prefetcher *prefetcher = NULL;

    source = (test_source){0};
    OK(tarn_prefetcher_new((tarn_range_source){test_source_read, &source}, NULL, &prefetcher,
                           &err));
    tarn_prefetcher_want(prefetcher, extents, count);
    return prefetcher;
}

/* Returns how many requests it took. */
static size_t read_back(tarn_prefetcher *prefetcher, uint64_t offset, size_t len)
{
    uint8_t *got = malloc(len);
    size_t before = source.reads;

    OK(tarn_prefetcher_read(prefetcher, offset, got, len, &err));
    REQUIRE(test_source_gave(offset, got, len), "wrong bytes");
    free(got);
    return source.reads - before;
}

TEST(close_extents_share_a_request_and_long_ones_are_split)
{
    const tarn_extent extents[] = {{10, 5}, {15 + GAP, 5}, {21 + 2 * GAP, 2 * SPAN + 1}};
    tarn_prefetcher *prefetcher = wanting(extents, 3);

    ck_assert_uint_eq(read_back(prefetcher, 10, 5), 1);
    ck_assert_uint_eq(read_back(prefetcher, 15 + GAP, 5), 0);
    ck_assert_uint_eq(read_back(prefetcher, extents[2].offset, extents[2].len), 3);
    ck_assert_uint_eq(source.bytes, 10 + GAP + 2 * SPAN + 1);
    ck_assert_uint_eq(read_back(prefetcher, 0, 20), 1);
    tarn_prefetcher_free(prefetcher);
}

TEST(bytes_are_held_until_all_that_wanted_them_forget)
{
    tarn_prefetcher *prefetcher = wanting((tarn_extent[]){{0, 100}, {200, 100}}, 2);

    ck_assert_uint_eq(read_back(prefetcher, 0, 300), 1);
    tarn_prefetcher_want(prefetcher, &(tarn_extent){250, 50}, 1);
    tarn_prefetcher_forget(prefetcher, (tarn_extent){200, 100});
    tarn_prefetcher_forget(prefetcher, (tarn_extent){0, 40});
    tarn_prefetcher_forget(prefetcher, (tarn_extent){40, 60});
    ck_assert_uint_eq(read_back(prefetcher, 250, 50), 0);
    tarn_prefetcher_forget(prefetcher, (tarn_extent){250, 50});
    ck_assert_uint_eq(read_back(prefetcher, 250, 50), 1);
    tarn_prefetcher_free(prefetcher);
}

TEST(a_failed_prefetch_fails_each_read_of_it)
{
    tarn_prefetcher *prefetcher = wanting(&(tarn_extent){0, 100}, 1);
    uint8_t byte;

    source.failing = true;
    FAILS(tarn_prefetcher_read(prefetcher, 5, &byte, 1, &err), TARN_IO, "injected");
    FAILS(tarn_prefetcher_read(prefetcher, 6, &byte, 1, &err), TARN_IO, "injected");
    tarn_prefetcher_free(prefetcher);
}

TEST_EACH(overlapping_extents_are_fetched_once_and_all_freed, 20)
{
    tarn_prefetcher *prefetcher = wanting(NULL, 0);
    tarn_extent extents[12];
    uint64_t seed = (uint64_t)_i;

    for (size_t i = 0; i < 12; i++) {
        extents[i] = (tarn_extent){test_below(&seed, 3000), 1 + test_below(&seed, 900)};
        tarn_prefetcher_want(prefetcher, &extents[i], 1);
    }
    for (size_t i = 0; i < 12; i++)
        read_back(prefetcher, extents[i].offset, extents[i].len);
    ck_assert_uint_le(source.bytes, 3900);
    for (size_t i = 0; i < 12; i++) {
        tarn_extent extent = extents[(i * 5 + (size_t)_i) % 12];
        ck_assert_uint_eq(read_back(prefetcher, extent.offset, extent.len), 0);
        tarn_prefetcher_forget(prefetcher, extent);
    }
    source.bytes = 0;
    read_back(prefetcher, 0, 3900);
    ck_assert_uint_eq(source.bytes, 3900);
    tarn_prefetcher_free(prefetcher);
}
