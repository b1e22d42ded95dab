#include "client/parquet/write/dictionary.h"

#include "common/base/arithmetic.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MIN_SLOT_BITS 11
#define MAX_SLOT_BITS 18
/* Each collision is a mispredicted branch, and slots are small. */
#define SLOTS_PER_ENTRY 8
/* Values that collide this often are better off without a dictionary. */
#define MAX_PROBES 64

#define BLOCK_VALUES 256
#define SHORT_BYTES 32

/*
 * One word of a short value that is padded with zeros, so that it is hashed and compared with no
 * branch on its length.
 */
TARN_ALWAYS_INLINE uint64_t short_word(const uint8_t *data, size_t len, size_t index)
{
    static const uint64_t ones[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const uint8_t *mask = (const uint8_t *)ones + SHORT_BYTES - len;

    return tarn_load_word(data + 8 * index) & tarn_load_word(mask + 8 * index);
}

TARN_ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b)
{
    tarn_uint128 product = (tarn_uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* What is known of the values at hand. It is a constant in each copy of the loops below. */
typedef enum {
    FOUR_BYTES = 4,
    EIGHT_BYTES = 8,
    HALF_SHORT, /* at most SHORT_BYTES / 2 */
    ANY_LENGTH,
} shape;

TARN_ALWAYS_INLINE uint64_t hash_value(tarn_bytes value, shape known)
{
    if (known <= EIGHT_BYTES) {
        uint64_t word = 0;
        memcpy(&word, value.data, known);
        return (word ^ word >> 32) * XXH_PRIME64_1;
    }
    if (known == ANY_LENGTH && value.len > SHORT_BYTES)
        return XXH3_64bits(value.data, value.len);
    uint64_t third = known == HALF_SHORT ? 0 : short_word(value.data, value.len, 2);
    uint64_t fourth = known == HALF_SHORT ? 0 : short_word(value.data, value.len, 3);
    return (fold(short_word(value.data, value.len, 0) ^ XXH_PRIME64_2,
                 short_word(value.data, value.len, 1) ^ XXH_PRIME64_3) +
            fold(third ^ XXH_PRIME64_4, fourth ^ XXH_PRIME64_5) + value.len) *
           XXH_PRIME64_1;
}

TARN_ALWAYS_INLINE bool values_equal(tarn_bytes value, tarn_bytes entry, shape known)
{
    if (known <= EIGHT_BYTES)
        return memcmp(value.data, entry.data, known) == 0;
    if (known == ANY_LENGTH && value.len > SHORT_BYTES)
        return tarn_bytes_equal(value, entry);
    uint64_t differences = value.len ^ entry.len;
    for (size_t i = 0; i < (known == HALF_SHORT ? 2U : 4U); i++)
        differences |= short_word(value.data, value.len, i) ^ short_word(entry.data, value.len, i);
    return differences == 0;
}

TARN_ALWAYS_INLINE tarn_bytes value_at(const tarn_page_values *values, size_t index, shape known)
{
    if (known <= EIGHT_BYTES)
        return (tarn_bytes){values->data.data + index * known, known};
    return tarn_page_values_at(values, index);
}

TARN_ALWAYS_INLINE shape shape_of(const tarn_page_values *values, size_t start, size_t end)
{
    const uint32_t *offsets = tarn_page_values_offsets(values);
    uint32_t longest = (uint32_t)values->width;

    if (longest == FOUR_BYTES || longest == EIGHT_BYTES)
        return (shape)longest;
    for (size_t i = start; values->width == 0 && i < end; i++)
        longest = TARN_MAX(longest, offsets[i + 1] - offsets[i]);
    return longest <= SHORT_BYTES / 2 ? HALF_SHORT : ANY_LENGTH;
}

static bool rebuild_slots(tarn_dictionary *dictionary, unsigned bits)
{
    const tarn_page_values *entries = &dictionary->entries;
    size_t count = (size_t)1 << bits;
    uint16_t *slots = (uint16_t *)tarn_builder_reserve(&dictionary->slots, count * sizeof *slots);

    if (!slots)
        return false;
    memset(slots, 0, count * sizeof *slots);
    dictionary->slot_bits = bits;
    shape known = shape_of(entries, 0, entries->count);
    for (size_t id = 0; id < entries->count; id++) {
        tarn_bytes entry = tarn_page_values_at(entries, id);
        size_t slot = hash_value(entry, known) >> (64 - bits);
        while (slots[slot])
            slot = (slot + 1) & (count - 1);
        slots[slot] = (uint16_t)(id + 1);
    }
    return true;
}

TARN_ALWAYS_INLINE bool add_entry(tarn_dictionary *dictionary, tarn_bytes value, uint16_t *slot)
{
    tarn_page_values *entries = &dictionary->entries;

    if (entries->count == TARN_DICTIONARY_MAX_ENTRIES ||
        tarn_page_values_size(entries) + value.len > TARN_DICTIONARY_MAX_BYTES ||
        !tarn_page_values_append(entries, value))
        return false;
    *slot = (uint16_t)entries->count;

    unsigned bits = dictionary->slot_bits;
    if (bits < MAX_SLOT_BITS && entries->count * SLOTS_PER_ENTRY > (size_t)1 << bits)
        return rebuild_slots(dictionary, TARN_MIN(bits + 2, MAX_SLOT_BITS));
    return true;
}

TARN_ALWAYS_INLINE bool find_or_add(tarn_dictionary *dictionary, tarn_bytes value, uint64_t hash,
                                    uint16_t *id, shape known)
{
    uint16_t *slots = (uint16_t *)dictionary->slots.data;
    size_t slot = hash >> (64 - dictionary->slot_bits);

    for (size_t probes = 0; probes < MAX_PROBES; probes++) {
        if (slots[slot] == 0) {
            *id = (uint16_t)dictionary->entries.count;
            return add_entry(dictionary, value, &slots[slot]);
        }
        *id = (uint16_t)(slots[slot] - 1);
        if (values_equal(value, value_at(&dictionary->entries, *id, known), known))
            return true;
        slot = (slot + 1) & (((size_t)1 << dictionary->slot_bits) - 1);
    }
    return false;
}

/*
 * Most values are in the first slot that they hash to. Separate passes try that with no branch, so
 * that cache misses overlap, and only the rest are probed for. The dictionary is not empty.
 */
TARN_ALWAYS_INLINE bool add_block(tarn_dictionary *dictionary, const tarn_page_values *values,
                                  size_t start, size_t end, uint16_t *ids, shape known)
{
    const tarn_page_values input = *values;
    const tarn_page_values entries = dictionary->entries;
    const uint16_t *slots = (const uint16_t *)dictionary->slots.data;
    unsigned shift = 64 - dictionary->slot_bits;
    uint64_t hashes[BLOCK_VALUES];
    size_t missed[BLOCK_VALUES];
    size_t missed_count = 0;

    for (size_t i = start; i < end; i++)
        hashes[i - start] = hash_value(value_at(&input, i, known), known);
    for (size_t i = start; i < end; i++) {
        uint16_t slot = slots[hashes[i - start] >> shift];
        ids[i] = (uint16_t)(slot - (slot > 0));
    }
    for (size_t i = start; i < end; i++) {
        missed[missed_count] = i;
        missed_count +=
            !values_equal(value_at(&input, i, known), value_at(&entries, ids[i], known), known);
    }
    for (const size_t *i = missed; i < missed + missed_count; i++)
        if (!find_or_add(dictionary, value_at(&input, *i, known), hashes[*i - start], &ids[*i],
                         known))
            return false;
    return true;
}

TARN_VECTORIZED bool tarn_dictionary_add(tarn_dictionary *dictionary,
                                         const tarn_page_values *values, size_t start, size_t end,
                                         uint16_t *ids)
{
    bool fits = true;

    if (dictionary->entries.count == 0 && start < end)
        fits = tarn_page_values_at(values, start).len <= TARN_DICTIONARY_MAX_BYTES &&
               tarn_page_values_append(&dictionary->entries, tarn_page_values_at(values, start)) &&
               rebuild_slots(dictionary, MIN_SLOT_BITS);
    for (; fits && start < end; start += BLOCK_VALUES) {
        size_t stop = TARN_MIN(start + BLOCK_VALUES, end);
        switch (shape_of(values, start, stop)) {
        case FOUR_BYTES:
            fits = add_block(dictionary, values, start, stop, ids, FOUR_BYTES);
            break;
        case EIGHT_BYTES:
            fits = add_block(dictionary, values, start, stop, ids, EIGHT_BYTES);
            break;
        case HALF_SHORT:
            fits = add_block(dictionary, values, start, stop, ids, HALF_SHORT);
            break;
        default:
            fits = add_block(dictionary, values, start, stop, ids, ANY_LENGTH);
        }
    }
    return fits;
}

void tarn_dictionary_truncate(tarn_dictionary *dictionary, size_t count)
{
    tarn_page_values *entries = &dictionary->entries;

    if (count >= entries->count)
        return;
    entries->data.len = (size_t)(tarn_page_values_at(entries, count).data - entries->data.data);
    entries->count = count;
}

void tarn_dictionary_reset(tarn_dictionary *dictionary, size_t width)
{
    tarn_page_values_reset(&dictionary->entries, width);
}

void tarn_dictionary_free(tarn_dictionary *dictionary)
{
    tarn_page_values_free(&dictionary->entries);
    tarn_builder_free(&dictionary->slots);
}
