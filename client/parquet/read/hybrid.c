#include "client/parquet/read/hybrid.h"

#include "common/base/arithmetic.h"

#define PACKED_GROUP 8

static inline bool start_run(tarn_hybrid *runs)
{
    uint64_t header = tarn_cursor_varint(&runs->rest);
    size_t length = (uint32_t)(header >> 1);

    runs->taken = 0;
    runs->packed = NULL;
    if (!(header & 1)) {
        runs->repeated = (uint32_t)tarn_cursor_uint(&runs->rest, tarn_divide_up(runs->width, 8));
        runs->left = runs->rest.failed ? 0 : length;
        return !runs->rest.failed;
    }
    size_t bytes = length * runs->width;
    runs->left = length * PACKED_GROUP;
    if (bytes > runs->rest.left) { /* some writers leave out the last group's padding */
        bytes = runs->rest.left;
        runs->left = bytes * 8 / runs->width;
    }
    runs->packed = tarn_cursor_take(&runs->rest, bytes).data;
    return true;
}

/* How many of `wanted` values the current run has; 0 if there is no run. */
static inline size_t available(tarn_hybrid *runs, size_t wanted)
{
    while (runs->left == 0)
        if (!start_run(runs))
            return 0;
    return TARN_MIN(runs->left, wanted);
}

static inline void advance(tarn_hybrid *runs, size_t count)
{
    runs->taken += count;
    runs->left -= count;
}

bool tarn_hybrid_read_8(tarn_hybrid *runs, size_t count, uint8_t *out)
{
    for (size_t part; count > 0; count -= part, out += part) {
        part = available(runs, count);
        if (part == 0)
            return false;
        if (runs->packed)
            tarn_unpack_8(runs->packed, runs->width, runs->taken, part, out);
        else if (runs->repeated >> runs->width != 0)
            return false;
        else if (part <= TARN_UNPACK_SLACK)
            memset(out, (int)runs->repeated, TARN_UNPACK_SLACK);
        else
            memset(out, (int)runs->repeated, part);
        advance(runs, part);
    }
    return true;
}

static void fill_32(uint32_t value, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i += PACKED_GROUP)
        for (size_t lane = 0; lane < PACKED_GROUP; lane++)
            out[i + lane] = value;
}

bool tarn_hybrid_read_32(tarn_hybrid *runs, size_t count, uint32_t *out)
{
    for (size_t part; count > 0; count -= part, out += part) {
        part = available(runs, count);
        if (part == 0)
            return false;
        if (runs->packed)
            tarn_unpack_32(runs->packed, runs->width, runs->taken, part, out);
        else
            fill_32(runs->repeated, part, out);
        advance(runs, part);
    }
    return true;
}

bool tarn_hybrid_skip(tarn_hybrid *runs, size_t count)
{
    for (size_t part; count > 0; count -= part) {
        part = available(runs, count);
        if (part == 0)
            return false;
        advance(runs, part);
    }
    return true;
}

bool tarn_hybrid_skip_repeats(tarn_hybrid *runs, size_t count, uint32_t value)
{
    if (available(runs, count) < count || runs->packed || runs->repeated != value)
        return false;
    advance(runs, count);
    return true;
}
