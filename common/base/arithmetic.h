/* Small arithmetic that C leaves out. */
#ifndef TARN_BASE_ARITHMETIC_H
#define TARN_BASE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

/* Arrow promises only 8-byte alignment for decimals. */
__extension__ typedef __int128 tarn_int128 __attribute__((aligned(8)));
__extension__ typedef unsigned __int128 tarn_uint128 __attribute__((aligned(8)));

#define TARN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* These evaluate an argument twice. */
#define TARN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TARN_MAX(a, b) ((a) > (b) ? (a) : (b))

#define TARN_KIB ((size_t)1 << 10)
#define TARN_MIB ((size_t)1 << 20)
#define TARN_GIB ((size_t)1 << 30)

/* Compiles a hot loop twice and picks the AVX2 and BMI2 copy at load time where it can run. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TARN_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define TARN_VECTORIZED
#endif

static inline size_t tarn_divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Where share `index` begins, when `total` is dealt into `count` that differ by one at most. */
static inline uint64_t tarn_portion(uint64_t total, uint64_t index, uint64_t count)
{
    return (uint64_t)((tarn_uint128)total * index / count);
}

#endif
