#include "client/arrow/block.h"

#include "common/base/pool.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define STRIDE (8 * TARN_KIB)

/* Marks each block, and checks when it frees one that no other block has overwritten it. */
static tarn_status churn(void *context, size_t index, tarn_error *err)
{
    uint64_t seed = index;
    tarn_block blocks[32] = {0};
    uint64_t marks[TARN_COUNT(blocks)];
    size_t rounds = *(size_t *)context;

    for (size_t round = 0; round < rounds + TARN_COUNT(blocks); round++) {
        size_t slot = round < rounds ? test_below(&seed, TARN_COUNT(blocks)) : round - rounds;
        tarn_block *block = &blocks[slot];
        for (size_t at = 0; at < block->size; at += STRIDE) {
            if (memcmp(block->data + at, &marks[slot], sizeof *marks) != 0)
                return tarn_fail(err, TARN_INTERNAL, "blocks overlap");
        }
        if (block->data)
            tarn_block_free(*block);
        if (round >= rounds)
            continue;
        size_t size = 1 + test_below(&seed, TARN_BLOCK_MIN_BYTES << test_below(&seed, 9));
        if (!tarn_block_alloc(size, block) || block->size < size)
            return tarn_fail_no_memory(err);
        marks[slot] = test_random(&seed);
        for (size_t at = 0; at < block->size; at += STRIDE)
            memcpy(block->data + at, &marks[slot], sizeof *marks);
    }
    return TARN_OK;
}

TEST(blocks_never_overlap_across_threads_and_forks)
{
    tarn_pool *pool = NULL;
    tarn_job job;
    size_t rounds = 1500;

    OK(tarn_pool_new(4, &pool, &err));
    tarn_pool_start(pool, &job, churn, &rounds, 3);
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(churn(&(size_t){20}, 9, NULL) != TARN_OK);
        int outcome = -1;
        waitpid(child, &outcome, 0);
        ck_assert_int_eq(outcome, 0);
    }
    OK(tarn_pool_finish(pool, &job, &err));
    tarn_pool_free(pool);
}

TEST(the_block_freed_last_is_used_first)
{
    tarn_block first;
    tarn_block second;
    tarn_block again;

    ck_assert(tarn_block_alloc(TARN_MIB, &first) && tarn_block_alloc(TARN_MIB, &second));
    tarn_block_free(first);
    tarn_block_free(second);
    ck_assert(tarn_block_alloc(TARN_MIB - 10000, &again));
    ck_assert_ptr_eq(again.data, second.data);
    tarn_block_free(again);
}

/* What the process holds that the kernel cannot simply take. */
static size_t held_bytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[200];
    size_t kib = 0;

    ck_assert(file);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "Anonymous:", 10) == 0)
            kib += strtoul(line + 10, NULL, 10);
        if (strncmp(line, "LazyFree:", 9) == 0)
            kib -= strtoul(line + 9, NULL, 10);
    }
    fclose(file);
    return kib * TARN_KIB;
}

TEST(freed_memory_past_the_bound_is_the_systems_to_take)
{
    tarn_block blocks[200];
    size_t before = held_bytes();

    for (size_t i = 0; i < TARN_COUNT(blocks); i++) {
        ck_assert(tarn_block_alloc(TARN_MIB, &blocks[i]));
        memset(blocks[i].data, 1, TARN_MIB);
    }
    ck_assert_uint_ge(held_bytes(), before + 2 * TARN_BLOCK_KEPT_BYTES);
    for (size_t i = 0; i < TARN_COUNT(blocks); i++)
        tarn_block_free(blocks[i]);
    ck_assert_uint_le(held_bytes(), before + TARN_BLOCK_KEPT_BYTES + 8 * TARN_MIB);
}

TEST(a_block_larger_than_a_region_is_served_and_an_absurd_one_refused)
{
    tarn_block block;

    ck_assert(tarn_block_alloc(100 * TARN_MIB, &block));
    block.data[100 * TARN_MIB - 1] = 1;
    tarn_block_free(block);
    ck_assert(!tarn_block_alloc(SIZE_MAX / 4, &block));
}
