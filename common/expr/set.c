#include "common/expr/set.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASHED_MIN_POINTS 4

/* Open addressing, at most half full. The tag settles most misses without a look at the value. */
typedef struct tarn_point_table {
    size_t mask;
    struct {
        uint32_t tag;
        uint32_t past_cut; /* 0: free */
    } slots[];
} point_table;

/* Seeded by the table's address, so that no list can be prepared to collide. */
static uint64_t hash_point(const point_table *table, tarn_bytes value)
{
    return XXH3_64bits_withSeed(value.data, value.len, (uintptr_t)table);
}

static tarn_status hash_points(tarn_arena *arena, tarn_set *set, tarn_error *err)
{
    size_t capacity = 1;

    while (capacity < set->cut_count)
        capacity *= 2;
    point_table *table = tarn_arena_alloc(arena, sizeof *table + capacity * sizeof table->slots[0]);
    if (!table)
        return tarn_fail_no_memory(err);
    table->mask = capacity - 1;
    for (size_t cut = 0; cut < set->cut_count; cut += 2) {
        uint64_t hash = hash_point(table, set->cuts[cut]);
        size_t slot = hash & table->mask;
        while (table->slots[slot].past_cut)
            slot = (slot + 1) & table->mask;
        table->slots[slot].tag = (uint32_t)(hash >> 32);
        table->slots[slot].past_cut = (uint32_t)cut + 1;
    }
    set->table = table;
    return TARN_OK;
}

static bool is_point(tarn_bytes from, tarn_bytes to)
{
    return to.len == from.len + 1 && to.data[from.len] == 0 &&
           tarn_bytes_equal(from, (tarn_bytes){to.data, from.len});
}

static tarn_status finish(tarn_arena *arena, tarn_set set, tarn_set *out, tarn_error *err)
{
    set.cuts_are_points = set.cut_count % 2 == 0;
    for (size_t i = 0; i < set.cut_count && set.cuts_are_points; i += 2)
        set.cuts_are_points = is_point(set.cuts[i], set.cuts[i + 1]);
    if (set.cuts_are_points && set.cut_count / 2 >= HASHED_MIN_POINTS)
        TARN_TRY(hash_points(arena, &set, err));
    *out = set;
    return TARN_OK;
}

tarn_status tarn_set_of_cuts(tarn_arena *arena, const tarn_bytes *cuts, size_t count, tarn_set *out,
                             tarn_error *err)
{
    const tarn_bytes *copy = tarn_arena_copy(arena, cuts, count * sizeof *cuts);

    if (!copy)
        return tarn_fail_no_memory(err);
    return finish(arena, (tarn_set){.cut_count = count, .cuts = copy}, out, err);
}

/* Also for structs that begin with their bytes. */
static int compare_bytes(const void *a, const void *b)
{
    return tarn_bytes_compare(*(const tarn_bytes *)a, *(const tarn_bytes *)b);
}

tarn_status tarn_set_of_points(tarn_arena *arena, tarn_bytes *values, size_t count, tarn_set *out,
                               tarn_error *err)
{
    tarn_bytes *cuts = TARN_ARENA_NEW(arena, tarn_bytes, 2 * count);
    tarn_set set = {.cuts = cuts};

    if (!cuts)
        return tarn_fail_no_memory(err);
    qsort(values, count, sizeof *values, compare_bytes);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && tarn_bytes_equal(values[i - 1], values[i]))
            continue;
        cuts[set.cut_count++] = values[i];
        cuts[set.cut_count++] = tarn_set_past(values[i]);
    }
    return finish(arena, set, out, err);
}

typedef struct {
    tarn_bytes cut;
    bool enters;
} crossing;

/* Walks the crossings in order, counting the sets that the position is in. */
static size_t sweep(const crossing *crossings, size_t count, ptrdiff_t depth, ptrdiff_t needed,
                    tarn_bytes *cuts)
{
    bool inside = depth >= needed;
    size_t cut_count = 0;

    for (size_t i = 0; i < count; i++) {
        depth += crossings[i].enters ? 1 : -1;
        if (i + 1 < count && tarn_bytes_equal(crossings[i].cut, crossings[i + 1].cut))
            continue;
        if (inside != (depth >= needed)) {
            inside = !inside;
            cuts[cut_count++] = crossings[i].cut;
        }
    }
    return cut_count;
}

tarn_status tarn_set_combine(tarn_arena *arena, const tarn_set *sets, size_t count, bool every,
                             tarn_set *out, tarn_error *err)
{
    ptrdiff_t needed = every ? (ptrdiff_t)count : 1;
    ptrdiff_t depth = 0;
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        total += sets[i].cut_count;
        depth += sets[i].starts_inside;
    }
    /* The usual case is one set among others that change nothing. */
    for (size_t i = 0; i < count; i++) {
        if (sets[i].cut_count == total && depth - sets[i].starts_inside == needed - 1) {
            *out = sets[i];
            return TARN_OK;
        }
    }

    tarn_bytes *cuts = TARN_ARENA_NEW(arena, tarn_bytes, total);
    crossing *crossings = cuts ? malloc((total + 1) * sizeof *crossings) : NULL;
    if (!crossings)
        return tarn_fail_no_memory(err);
    crossing *next = crossings;
    for (const tarn_set *set = sets; set < sets + count; set++)
        for (size_t i = 0; i < set->cut_count; i++)
            *next++ = (crossing){set->cuts[i], i % 2 == set->starts_inside};
    qsort(crossings, total, sizeof *crossings, compare_bytes);
    tarn_set result = {.starts_inside = depth >= needed,
                       .cut_count = sweep(crossings, total, depth, needed, cuts),
                       .cuts = cuts};
    free(crossings);
    return finish(arena, result, out, err);
}

size_t tarn_set_rank(const tarn_set *set, tarn_bytes value)
{
    size_t low = 0;

    for (size_t high = set->cut_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tarn_bytes_compare(set->cuts[middle], value) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tarn_set_contains(const tarn_set *set, tarn_bytes value)
{
    const point_table *table = set->table;

    if (!table)
        return tarn_set_rank(set, value) % 2 != set->starts_inside;
    uint64_t hash = hash_point(table, value);
    for (size_t i = hash & table->mask; table->slots[i].past_cut; i = (i + 1) & table->mask)
        if (table->slots[i].tag == hash >> 32 &&
            tarn_bytes_equal(set->cuts[table->slots[i].past_cut - 1], value))
            return !set->starts_inside;
    return set->starts_inside;
}

size_t tarn_set_range_count(const tarn_set *set)
{
    return (set->cut_count + set->starts_inside + 1) / 2;
}

tarn_set_range tarn_set_range_at(const tarn_set *set, size_t index)
{
    size_t end = 2 * index + !set->starts_inside;
    tarn_set_range range = {.is_endless = end == set->cut_count};

    if (end > 0)
        range.from = set->cuts[end - 1];
    if (!range.is_endless)
        range.to = set->cuts[end];
    return range;
}

tarn_int128 tarn_set_cut_integer(const tarn_type *type, tarn_bytes cut)
{
    return tarn_order_decode(type, cut).integer + (cut.len > tarn_order_width(type));
}

bool tarn_set_range_integers(const tarn_type *type, tarn_set_range range, tarn_int128 *first,
                             tarn_int128 *last)
{
    tarn_int128 least = tarn_value_min(type);
    tarn_int128 greatest = tarn_value_max(type);
    tarn_int128 from = range.from.len ? tarn_set_cut_integer(type, range.from) : least;
    tarn_int128 to = range.is_endless ? greatest : tarn_set_cut_integer(type, range.to) - 1;

    *first = TARN_MAX(from, least);
    *last = TARN_MIN(to, greatest);
    return *first <= *last;
}
