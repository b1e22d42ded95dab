/* Levels are compared 64 at a time, into a word with one bit for each entry. */
#include "client/parquet/read/levels.h"

#include "common/base/arithmetic.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define WORD_ENTRIES 64

/* Signed, which is what processors compare; a level has at most 7 bits. */
typedef int8_t level_lanes __attribute__((vector_size(16)));

static inline uint64_t lane_bits(level_lanes flags)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
    uint64_t halves[2];
    memcpy(halves, &flags, sizeof halves);
    return (halves[0] & 0x8040201008040201U) * 0x0101010101010101U >> 56 |
           (halves[1] & 0x8040201008040201U) * 0x0101010101010101U >> 56 << 8;
#endif
}

/* The entries from `at` on, and before `count`, whose level is below `limit`. */
static inline uint64_t below(const uint8_t *levels, size_t at, size_t count, int limit)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < WORD_ENTRIES; i += sizeof(level_lanes)) {
        level_lanes lanes;
        memcpy(&lanes, levels + at + i, sizeof lanes);
        bits |= lane_bits(lanes < (int8_t)limit) << i;
    }
    return count - at < WORD_ENTRIES ? bits & (((uint64_t)1 << (count - at)) - 1) : bits;
}

static inline size_t ones(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

TARN_VECTORIZED static size_t count_below(const uint8_t *levels, size_t count, int limit)
{
    size_t found = 0;

    for (size_t at = 0; at < count; at += WORD_ENTRIES)
        found += ones(below(levels, at, count, limit));
    return found;
}

size_t tarn_levels_count_at_least(const uint8_t *levels, size_t count, uint8_t least)
{
    return count - count_below(levels, count, least);
}

TARN_VECTORIZED static size_t cut_rows(const uint8_t *repetitions, size_t count, size_t *rows)
{
    for (size_t at = 0; at < count; at += WORD_ENTRIES) {
        uint64_t starts = below(repetitions, at, count, 1);
        if (ones(starts) > *rows) {
            for (; *rows > 0; --*rows)
                starts &= starts - 1;
            return at + (size_t)__builtin_ctzll(starts);
        }
        *rows -= ones(starts);
    }
    return count;
}

size_t tarn_levels_cut_rows(const uint8_t *repetitions, size_t count, size_t *rows)
{
    return cut_rows(repetitions, count, rows);
}

TARN_VECTORIZED static void mark_at_least(const uint8_t *restrict levels, size_t count,
                                          uint8_t least, uint8_t *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = levels[i] >= least;
}

size_t tarn_levels_leaf_validity(const tarn_parquet_node *leaf, const uint8_t *definitions,
                                 size_t count, uint8_t *valid)
{
    const uint8_t row_level = leaf->row_level;
    const uint8_t valid_level = leaf->valid_level;
    size_t length = 0;

    if (count_below(definitions, count, row_level) == 0) {
        mark_at_least(definitions, count, valid_level, valid);
        return count;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint8_t level = definitions[i];
        valid[length] = level >= valid_level;
        length += level >= row_level;
    }
    return length;
}

/* For a node in or of a list, so that the leaf has both kinds of level. */
static inline uint64_t row_starts(const tarn_levels *levels, size_t at,
                                  const tarn_parquet_node *node)
{
    return below(levels->repetitions->data, at, levels->count, node->repeat_level + 1) &
           ~below(levels->definitions->data, at, levels->count, node->row_level);
}

TARN_VECTORIZED static size_t count_rows(const tarn_levels *levels, const tarn_parquet_node *node)
{
    size_t rows = 0;

    for (size_t at = 0; at < levels->count; at += WORD_ENTRIES)
        rows += ones(row_starts(levels, at, node));
    return rows;
}

size_t tarn_levels_count_rows(const tarn_levels *levels, const tarn_parquet_node *node)
{
    return levels->repetitions ? count_rows(levels, node) : levels->count;
}

TARN_VECTORIZED static void describe_rows(const tarn_levels *levels, const tarn_parquet_node *node,
                                          uint8_t *restrict valid, uint32_t *restrict offsets)
{
    const uint8_t *definitions = levels->definitions->data;
    const uint8_t valid_level = node->valid_level;
    size_t items = 0;

    for (size_t at = 0; at < levels->count; at += WORD_ENTRIES) {
        uint64_t item_starts = offsets ? row_starts(levels, at, node->children) : 0;
        for (uint64_t starts = row_starts(levels, at, node); starts; starts &= starts - 1) {
            if (offsets)
                *offsets++ = (uint32_t)(items + ones(item_starts & (starts - 1) & ~starts));
            if (valid)
                *valid++ = definitions[at + (size_t)__builtin_ctzll(starts)] >= valid_level;
        }
        items += ones(item_starts);
    }
    if (offsets)
        *offsets = (uint32_t)items;
}

void tarn_levels_describe_rows(const tarn_levels *levels, const tarn_parquet_node *node,
                               uint8_t *valid, uint32_t *offsets)
{
    if (levels->repetitions && (valid || offsets))
        describe_rows(levels, node, valid, offsets);
    else if (valid)
        mark_at_least(levels->definitions->data, levels->count, node->valid_level, valid);
}
