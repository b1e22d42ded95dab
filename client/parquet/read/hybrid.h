/*
 * Parquet's hybrid of repeated and bit-packed runs: levels, dictionary ids and booleans. Input and
 * output need TARN_UNPACK_SLACK. A decoder can be copied, to go back to that point later.
 */
#ifndef TARN_PARQUET_READ_HYBRID_H
#define TARN_PARQUET_READ_HYBRID_H

#include "client/parquet/read/unpack.h"
#include "common/base/cursor.h"

typedef struct {
    tarn_cursor rest;
    unsigned width;
    uint32_t repeated;
    const uint8_t *packed; /* NULL in a repeated run */
    size_t taken;          /* of this run's values */
    size_t left;
} tarn_hybrid;

/* The width is at most 32. */
static inline tarn_hybrid tarn_hybrid_over(tarn_bytes runs, unsigned width)
{
    return (tarn_hybrid){.rest = tarn_cursor_over(runs), .width = width};
}

/* One packed run with no header. */
static inline tarn_hybrid tarn_hybrid_over_packed(tarn_bytes packed, unsigned width)
{
    return (tarn_hybrid){.width = width, .packed = packed.data, .left = packed.len * 8 / width};
}

/* These return false if the runs are malformed or end too soon. */
bool tarn_hybrid_read_8(tarn_hybrid *runs, size_t count, uint8_t *out);
bool tarn_hybrid_read_32(tarn_hybrid *runs, size_t count, uint32_t *out);
bool tarn_hybrid_skip(tarn_hybrid *runs, size_t count);

/* Skips the next `count` values, and returns true, only if they are one run of `value`. */
bool tarn_hybrid_skip_repeats(tarn_hybrid *runs, size_t count, uint32_t value);

#endif
