#include "client/parquet/write/encode.h"

#include "common/base/arithmetic.h"
#include "common/base/cursor.h"

#define GROUP_VALUES 8
/* A shorter run saves little, and costs the reader a branch. */
#define RUN_MIN_BYTES 32

#define MINIBLOCK_VALUES 64
#define BLOCK_MINIBLOCKS 4
#define BLOCK_VALUES (BLOCK_MINIBLOCKS * MINIBLOCK_VALUES)

/* Moves the upper half of each lane down to just after the `bits` that its lower half uses. */
TARN_ALWAYS_INLINE uint64_t close_gaps(uint64_t word, uint64_t lower_halves, unsigned half_bits,
                                       unsigned bits)
{
    return (word & lower_halves) | (word & ~lower_halves) >> (half_bits - bits);
}

/* Packs the values of `size` bytes in a word into its low bits. */
TARN_ALWAYS_INLINE uint64_t pack_word(uint64_t word, size_t size, unsigned bits)
{
    if (size == 1) {
        word = close_gaps(word, 0x00ff00ff00ff00ffU, 8, bits);
        bits *= 2;
    }
    word = close_gaps(word, 0x0000ffff0000ffffU, 16, bits);
    return close_gaps(word, 0x00000000ffffffffU, 32, 2 * bits);
}

TARN_ALWAYS_INLINE void pack_group(const uint8_t *in, size_t size, unsigned bits, uint8_t *out)
{
    uint64_t low = pack_word(tarn_load_word(in), size, bits);

    if (size == 1) {
        memcpy(out, &low, sizeof low);
        return;
    }
    uint64_t high = pack_word(tarn_load_word(in + sizeof low), size, bits);
    uint64_t words[] = {low | high << (4 * bits - 1) << 1, high >> (64 - 4 * bits)};
    memcpy(out, &words[0], sizeof low);
    memcpy(out + sizeof low, &words[1], sizeof low);
}

/* Values of one or two bytes, padded with zeros to a whole group. */
TARN_ALWAYS_INLINE void pack_groups(const uint8_t *in, size_t count, size_t size, unsigned bits,
                                    tarn_builder *out)
{
    size_t whole = count / GROUP_VALUES;
    size_t left = count % GROUP_VALUES;
    uint8_t *room = tarn_builder_reserve(out, (whole + 1) * bits + TARN_VALUES_PADDING);

    if (!room)
        return;
    for (size_t group = 0; group < whole; group++)
        pack_group(in + group * GROUP_VALUES * size, size, bits, room + group * bits);
    if (left > 0) {
        uint8_t last[GROUP_VALUES * sizeof(uint16_t)] = {0};
        memcpy(last, in + whole * GROUP_VALUES * size, left * size);
        pack_group(last, size, bits, room + whole * bits);
    }
    out->len += tarn_divide_up(count, GROUP_VALUES) * bits;
}

/* How many values from the first are equal to it, if they make a run or reach the end; else 0. */
TARN_ALWAYS_INLINE size_t run_length(const uint8_t *in, size_t count, size_t size)
{
    uint64_t word = tarn_load_word(in);
    uint64_t pattern =
        size == 1 ? (word & 0xff) * 0x0101010101010101U : (word & 0xffff) * 0x0001000100010001U;
    size_t len = count * size;
    size_t same = 0;

    for (; same + RUN_MIN_BYTES <= len; same += RUN_MIN_BYTES) {
        uint64_t differences = 0;
        for (size_t i = 0; i < RUN_MIN_BYTES; i += sizeof word)
            differences |= tarn_load_word(in + same + i) ^ pattern;
        if (differences && same == 0)
            return 0;
        if (differences)
            break;
    }
    while (same < len && tarn_load_word(in + same) == pattern)
        same += sizeof word;
    if (same < len)
        same += (size_t)__builtin_ctzll(tarn_load_word(in + same) ^ pattern) / 8;
    return same >= len ? count : same >= RUN_MIN_BYTES ? same / size : 0;
}

TARN_ALWAYS_INLINE void encode_hybrid(const uint8_t *in, size_t count, size_t size, unsigned bits,
                                      tarn_builder *out)
{
    for (size_t start = 0; start < count;) {
        size_t end = start;
        size_t run = 0;
        while (end < count && (run = run_length(in + end * size, count - end, size)) == 0)
            end += GROUP_VALUES;
        if (end > start) {
            tarn_builder_varint(out, (end - start) / GROUP_VALUES << 1 | 1);
            pack_groups(in + start * size, TARN_MIN(end, count) - start, size, bits, out);
        }
        if (run > 0) {
            tarn_builder_varint(out, run << 1);
            tarn_builder_append(out, in + end * size, bits > 8 ? 2 : 1);
        }
        start = end + run;
    }
}

TARN_VECTORIZED void tarn_encode_levels(tarn_bytes levels, uint8_t max_level, tarn_builder *out)
{
    if (max_level > 0)
        encode_hybrid(levels.data, levels.len, 1, tarn_encode_bit_width(max_level), out);
}

TARN_VECTORIZED void tarn_encode_ids(const uint16_t *ids, size_t count, size_t dictionary_count,
                                     tarn_builder *out)
{
    unsigned bits = dictionary_count > 1 ? tarn_encode_bit_width(dictionary_count - 1) : 1;

    tarn_builder_byte(out, (uint8_t)bits);
    encode_hybrid((const uint8_t *)ids, count, sizeof *ids, bits, out);
}

void tarn_encode_bools(const tarn_page_values *values, tarn_builder *out)
{
    pack_groups(values->data.data, values->count, 1, 1, out);
}

void tarn_encode_byte_arrays(const tarn_page_values *values, tarn_builder *out)
{
    for (size_t i = 0; i < values->count; i++) {
        tarn_bytes value = tarn_page_values_at(values, i);
        uint32_t len = (uint32_t)value.len;
        tarn_builder_append(out, &len, sizeof len);
        tarn_builder_append(out, value.data, value.len);
    }
}

/* Overwrites the values, and up to a word past the 8 * bits bytes that they pack into. */
TARN_ALWAYS_INLINE void pack_miniblock(uint64_t *values, unsigned bits, uint8_t *out)
{
    size_t count = MINIBLOCK_VALUES;
    uint64_t pending = 0;
    unsigned pending_bits = 0;

    /* Joining neighbours vectorizes, and leaves fewer values for the serial loop. */
    for (; bits <= 32 && count > 1; bits *= 2) {
        count /= 2;
        for (size_t i = 0; i < count; i++)
            values[i] = values[2 * i] | values[2 * i + 1] << bits;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = pending | values[i] << pending_bits;
        uint64_t spilled = values[i] >> 1 >> (63 - pending_bits);
        memcpy(out, &word, sizeof word);
        pending_bits += bits;
        uint64_t is_full = pending_bits / 64;
        pending = spilled | (word & (is_full - 1));
        out += is_full * sizeof word;
        pending_bits %= 64;
    }
}

TARN_ALWAYS_INLINE void encode_block(int64_t *deltas, size_t count, tarn_builder *out)
{
    int64_t least = INT64_MAX;

    for (size_t i = 0; i < count; i++)
        least = TARN_MIN(least, deltas[i]);
    for (size_t i = count; i % MINIBLOCK_VALUES != 0; i++)
        deltas[i] = least;
    tarn_builder_zigzag(out, least);

    uint8_t *widths = tarn_builder_reserve(out, BLOCK_VALUES * sizeof least + TARN_VALUES_PADDING);
    if (!widths)
        return;
    memset(widths, 0, BLOCK_MINIBLOCKS);
    out->len += BLOCK_MINIBLOCKS;
    for (size_t miniblock = 0; miniblock * MINIBLOCK_VALUES < count; miniblock++) {
        uint64_t *values = (uint64_t *)deltas + miniblock * MINIBLOCK_VALUES;
        uint64_t any = 0;
        for (size_t i = 0; i < MINIBLOCK_VALUES; i++)
            any |= values[i] -= (uint64_t)least;
        unsigned bits = tarn_encode_bit_width(any);
        if (bits > 0)
            pack_miniblock(values, bits, out->data + out->len);
        widths[miniblock] = (uint8_t)bits;
        out->len += bits * MINIBLOCK_VALUES / 8;
    }
}

/* Each value from first + 1 on, less the one before it, wrapping at the type's width. */
TARN_ALWAYS_INLINE void subtract(const tarn_page_values *values, size_t first, size_t count,
                                 int64_t *restrict deltas)
{
    if (values->width == sizeof(uint64_t)) {
        const uint64_t *in = (const uint64_t *)values->data.data + first;
        for (size_t i = 0; i < count; i++)
            deltas[i] = (int64_t)(in[i + 1] - in[i]);
    } else if (values->width == sizeof(uint32_t)) {
        const uint32_t *in = (const uint32_t *)values->data.data + first;
        for (size_t i = 0; i < count; i++)
            deltas[i] = (int32_t)(in[i + 1] - in[i]);
    } else {
        const uint32_t *offsets = tarn_page_values_offsets(values) + first;
        for (size_t i = 0; i < count; i++)
            deltas[i] = (int32_t)(offsets[i + 2] - 2 * offsets[i + 1] + offsets[i]);
    }
}

static int64_t first_value(const tarn_page_values *values)
{
    if (values->count == 0)
        return 0;
    if (values->width == 0)
        return tarn_page_values_offsets(values)[1];
    if (values->width == sizeof(int32_t))
        return *(const int32_t *)values->data.data;
    return *(const int64_t *)values->data.data;
}

TARN_VECTORIZED void tarn_encode_deltas(const tarn_page_values *values, tarn_builder *out)
{
    tarn_builder_varint(out, BLOCK_VALUES);
    tarn_builder_varint(out, BLOCK_MINIBLOCKS);
    tarn_builder_varint(out, values->count);
    tarn_builder_zigzag(out, first_value(values));
    for (size_t first = 0; first + 1 < values->count; first += BLOCK_VALUES) {
        int64_t deltas[BLOCK_VALUES];
        size_t count = TARN_MIN(values->count - 1 - first, BLOCK_VALUES);
        subtract(values, first, count, deltas);
        encode_block(deltas, count, out);
    }
}
