#include "client/parquet/read/delta.h"

#include "client/parquet/read/unpack.h"
#include "common/base/arithmetic.h"

#define STEP_VALUES 256

bool tarn_delta_open(tarn_delta *delta, tarn_bytes bytes)
{
    tarn_cursor rest = tarn_cursor_over(bytes);
    uint64_t block_values = tarn_cursor_varint(&rest);
    uint64_t miniblocks = tarn_cursor_varint(&rest);
    uint64_t count = tarn_cursor_varint(&rest);
    uint64_t first = (uint64_t)tarn_cursor_zigzag(&rest);

    if (rest.failed || block_values > INT32_MAX || count > INT32_MAX || miniblocks == 0 ||
        miniblocks > block_values || block_values % (miniblocks * 8) != 0)
        return false;
    *delta = (tarn_delta){.rest = rest,
                          .miniblock_values = block_values / miniblocks,
                          .block_miniblocks = miniblocks,
                          .left = count,
                          .at_first = count > 0,
                          .last = first};
    return true;
}

static inline bool start_miniblock(tarn_delta *delta)
{
    if (delta->widths.left == 0) {
        delta->min_delta = (uint64_t)tarn_cursor_zigzag(&delta->rest);
        delta->widths = tarn_cursor_over(tarn_cursor_take(&delta->rest, delta->block_miniblocks));
    }
    delta->width = (unsigned)tarn_cursor_uint(&delta->widths, 1);
    delta->taken = 0;
    delta->held = TARN_MIN(delta->miniblock_values, delta->left);

    /* Some writers leave out the last miniblock's padding. */
    size_t bytes = TARN_MIN(delta->miniblock_values * delta->width / 8, delta->rest.left);
    delta->packed = tarn_cursor_take(&delta->rest, bytes).data;
    return !delta->rest.failed && delta->width <= 64 && delta->held * delta->width <= bytes * 8;
}

/* Inlined with a constant value_bytes. The next `count` values lie in the current miniblock. */
static inline __attribute__((always_inline)) void add_deltas(tarn_delta *delta, size_t count,
                                                             size_t value_bytes, uint8_t *out)
{
    uint64_t last = delta->last;
    uint64_t min_delta = delta->min_delta;

    if (delta->width <= 32) {
        uint32_t narrow[STEP_VALUES + TARN_UNPACK_SLACK / sizeof(uint32_t)];
        tarn_unpack_32(delta->packed, delta->width, delta->taken, count, narrow);
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            last += min_delta + narrow[i];
            memcpy(out + i * value_bytes, &last, value_bytes);
        }
    } else {
        uint64_t wide[STEP_VALUES];
        tarn_unpack_64(delta->packed, delta->width, delta->taken, count, wide);
        for (size_t i = 0; i < count; i++) {
            last += min_delta + wide[i];
            memcpy(out + i * value_bytes, &last, value_bytes);
        }
    }
    delta->last = last;
    delta->taken += count;
    delta->left -= count;
}

bool tarn_delta_read(tarn_delta *delta, size_t count, size_t value_bytes, void *out)
{
    uint8_t *next = out;

    if (count > delta->left)
        return false;
    if (count > 0 && delta->at_first) {
        memcpy(next, &delta->last, value_bytes);
        next += value_bytes;
        count--;
        delta->left--;
        delta->at_first = false;
    }
    for (size_t part; count > 0; count -= part, next += part * value_bytes) {
        if (delta->taken == delta->held && !start_miniblock(delta))
            return false;
        part = TARN_MIN(delta->held - delta->taken, TARN_MIN(count, STEP_VALUES));
        if (value_bytes == sizeof(uint32_t))
            add_deltas(delta, part, sizeof(uint32_t), next);
        else
            add_deltas(delta, part, sizeof(uint64_t), next);
    }
    return true;
}

bool tarn_delta_find_end(tarn_delta delta, tarn_bytes *after)
{
    for (delta.left -= delta.at_first + delta.held - delta.taken; delta.left > 0;
         delta.left -= delta.held)
        if (!start_miniblock(&delta))
            return false;
    *after = (tarn_bytes){delta.rest.at, delta.rest.left};
    return true;
}
