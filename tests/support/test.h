/* Check tests that register themselves. Each file is a suite: CK_RUN_SUITE=common/base/arena. */
#ifndef TARN_TESTS_TEST_H
#define TARN_TESTS_TEST_H

#include "common/base/status.h"

#include <check.h>
#include <stdint.h>
#include <string.h>

void test_register(const char *file, const TTest *test, int repeats);
/* These run once for a file's tests, in the process that forks them. */
void test_register_fixture(const char *file, void (*set_up)(void), void (*tear_down)(void));

/* The body runs once for each `_i` below `repeats`: a back end, a case or a seed. */
#define TEST_EACH(name, repeats)                              \
    static void name##_body(int _i);                          \
    START_TEST(name)                                          \
    {                                                         \
        name##_body(_i);                                      \
    }                                                         \
    __attribute__((constructor)) static void name##_add(void) \
    {                                                         \
        test_register(__FILE__, name, (int)(repeats));        \
    }                                                         \
    static void name##_body(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

/* Check writes to a file for each assertion that passes; this one is free in a loop. */
#define REQUIRE(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

/* These declare the `err` that the call passes: OK(tarn_thing(x, &err)). */
#define OK(call)                                                  \
    do {                                                          \
        tarn_error err = {0};                                     \
        REQUIRE((call) == TARN_OK, "%s: %s", #call, err.message); \
    } while (0)

#define FAILS(call, expected, phrase)                                                              \
    do {                                                                                           \
        tarn_error err = {0};                                                                      \
        tarn_status got_ = (call);                                                                 \
        REQUIRE(got_ == (expected) && strstr(err.message, phrase), "%s: status %d, \"%s\"", #call, \
                (int)got_, err.message);                                                           \
    } while (0)

/* SplitMix64: the same numbers from the same seed on every machine. */
static inline uint64_t test_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* The seed of a test's nth repeat. $TARN_TEST_SEED gives every such test other ones. */
uint64_t test_seed(int repeat);

static inline size_t test_below(uint64_t *state, size_t limit)
{
    return (size_t)(test_random(state) % limit);
}

/* A new empty directory, removed when the run ends. */
const char *test_directory(void);
/* For what the tests of one run share. */
const char *test_run_directory(void);
/* Like rm -rf. */
void test_remove(const char *path);

#endif
