#include "client/parquet/write/dictionary.h"

#include "common/base/arithmetic.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define MIN_SLOT_BITS 11
#define MAX_SLOT_BITS 18
/* Each collision is a mispredicted branch, and slots are small. */
#define SLOTS_PER_ENTRY 8
/* Values that collide this often are better off without a dictionary. */
#define MAX_PROBES 64

#define SHORT_BYTES 32

typedef uint64_t short_words __attribute__((vector_size(SHORT_BYTES)));

/* The first len bytes, then zeros: short values are hashed and compared with no branch on len. */
ALWAYS_INLINE void load_short(const uint8_t *data, size_t len, short_words *out)
{
    static const uint64_t ones[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    short_words mask;

    memcpy(out, data, sizeof *out);
    memcpy(&mask, (const uint8_t *)ones + SHORT_BYTES - len, sizeof mask);
    *out &= mask;
}

ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b)
{
    tarn_uint128 product = (tarn_uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* `word_bytes` is a constant in each caller: 4 or 8 for values of that width, otherwise 0. */
ALWAYS_INLINE uint64_t hash_value(tarn_bytes value, size_t word_bytes)
{
    if (word_bytes) {
        uint64_t word = 0;
        memcpy(&word, value.data, word_bytes);
        return (word ^ word >> 32) * XXH_PRIME64_1;
    }
    if (value.len > SHORT_BYTES)
        return XXH3_64bits(value.data, value.len);
    short_words words;
    load_short(value.data, value.len, &words);
    return (fold(words[0] ^ XXH_PRIME64_2, words[1] ^ XXH_PRIME64_3) +
            fold(words[2] ^ XXH_PRIME64_4, words[3] ^ XXH_PRIME64_5) + value.len) *
           XXH_PRIME64_1;
}

ALWAYS_INLINE bool values_equal(tarn_bytes a, tarn_bytes b, size_t word_bytes)
{
    if (word_bytes)
        return memcmp(a.data, b.data, word_bytes) == 0;
    if (a.len > SHORT_BYTES)
        return tarn_bytes_equal(a, b);
    short_words left;
    short_words right;
    load_short(a.data, a.len, &left);
    load_short(b.data, a.len, &right);
    left ^= right;
    return (left[0] | left[1] | left[2] | left[3] | (a.len ^ b.len)) == 0;
}

ALWAYS_INLINE tarn_bytes value_at(const tarn_page_values *values, size_t index, size_t word_bytes)
{
    if (word_bytes)
        return (tarn_bytes){values->data.data + index * word_bytes, word_bytes};
    return tarn_page_values_at(values, index);
}

static size_t word_bytes_of(const tarn_page_values *values)
{
    return values->width == 4 || values->width == 8 ? values->width : 0;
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
    for (size_t id = 0; id < entries->count; id++) {
        tarn_bytes entry = tarn_page_values_at(entries, id);
        size_t slot = hash_value(entry, word_bytes_of(entries)) >> (64 - bits);
        while (slots[slot])
            slot = (slot + 1) & (count - 1);
        slots[slot] = (uint16_t)(id + 1);
    }
    return true;
}

ALWAYS_INLINE bool add_entry(tarn_dictionary *dictionary, tarn_bytes value, uint16_t *slot)
{
    tarn_page_values *entries = &dictionary->entries;
    uint32_t end = (uint32_t)(entries->data.len + value.len);

    if (entries->count == TARN_DICTIONARY_MAX_ENTRIES ||
        tarn_page_values_size(entries) + value.len > TARN_DICTIONARY_MAX_BYTES ||
        !tarn_builder_reserve(&entries->data, value.len + TARN_VALUES_PADDING))
        return false;
    if (entries->width == 0)
        tarn_builder_append(&entries->offsets, &end, sizeof end);
    if (entries->offsets.failed)
        return false;
    tarn_builder_append(&entries->data, value.data, value.len);
    *slot = (uint16_t)++entries->count;

    unsigned bits = dictionary->slot_bits;
    if (bits < MAX_SLOT_BITS && entries->count * SLOTS_PER_ENTRY > (size_t)1 << bits)
        return rebuild_slots(dictionary, TARN_MIN(bits + 2, MAX_SLOT_BITS));
    return true;
}

ALWAYS_INLINE bool add_values(tarn_dictionary *dictionary, const tarn_page_values *values,
                              size_t start, size_t end, uint16_t *ids, size_t word_bytes)
{
    for (size_t i = start; i < end; i++) {
        uint16_t *slots = (uint16_t *)dictionary->slots.data;
        tarn_bytes value = value_at(values, i, word_bytes);
        size_t slot = hash_value(value, word_bytes) >> (64 - dictionary->slot_bits);

        for (size_t probes = 0;; probes++) {
            size_t id = (size_t)slots[slot] - 1;
            if (slots[slot] == 0) {
                ids[i] = (uint16_t)dictionary->entries.count;
                if (!add_entry(dictionary, value, &slots[slot]))
                    return false;
                break;
            }
            if (values_equal(value, value_at(&dictionary->entries, id, word_bytes), word_bytes)) {
                ids[i] = (uint16_t)id;
                break;
            }
            if (probes == MAX_PROBES)
                return false;
            slot = (slot + 1) & (((size_t)1 << dictionary->slot_bits) - 1);
        }
    }
    return true;
}

TARN_VECTORIZED bool tarn_dictionary_add(tarn_dictionary *dictionary,
                                         const tarn_page_values *values, size_t start, size_t end,
                                         uint16_t *ids)
{
    if (dictionary->slot_bits == 0 && !rebuild_slots(dictionary, MIN_SLOT_BITS))
        return false;
    switch (word_bytes_of(values)) {
    case 4:
        return add_values(dictionary, values, start, end, ids, 4);
    case 8:
        return add_values(dictionary, values, start, end, ids, 8);
    default:
        return add_values(dictionary, values, start, end, ids, 0);
    }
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
    dictionary->slot_bits = 0;
}

void tarn_dictionary_free(tarn_dictionary *dictionary)
{
    tarn_page_values_free(&dictionary->entries);
    tarn_builder_free(&dictionary->slots);
}
