/*
 * Sets of values, as ranges of order bytes. Every test of one operand against constants becomes a
 * set, so pruning and evaluation have one form to agree on, whatever the type.
 *
 * A set is a list of cuts. Membership flips at each: a value is inside if the number of cuts at or
 * below it is odd, or even for a set that starts inside. The cut just past a value is its bytes
 * and a zero byte. Sets live in an arena and never change.
 */
#ifndef TARN_EXPR_SET_H
#define TARN_EXPR_SET_H

#include "common/types/order.h"

/* {0} is empty. */
typedef struct {
    bool starts_inside;
    bool cuts_are_points; /* each pair of cuts encloses one value */
    size_t cut_count;
    const tarn_bytes *cuts; /* never descending */
    const struct tarn_point_table *table;
} tarn_set;

/* The cut just past a value whose bytes are followed by a zero, as tarn_arena_copy() leaves it. */
static inline tarn_bytes tarn_set_past(tarn_bytes value)
{
    return (tarn_bytes){value.data, value.len + 1};
}

static inline tarn_set tarn_set_complement(tarn_set set)
{
    set.starts_inside = !set.starts_inside;
    return set;
}

/* Whether it holds just the values cuts[0], cuts[2] and so on. */
static inline bool tarn_set_is_list(const tarn_set *set)
{
    return !set->starts_inside && (set->cuts_are_points || set->cut_count == 0);
}

/* Copies the list of cuts, but not their bytes. */
TARN_CHECKED tarn_status tarn_set_of_cuts(tarn_arena *arena, const tarn_bytes *cuts, size_t count,
                                          tarn_set *out, tarn_error *err);
/* Each value is followed by a zero. Sorts them in place. */
TARN_CHECKED tarn_status tarn_set_of_points(tarn_arena *arena, tarn_bytes *values, size_t count,
                                            tarn_set *out, tarn_error *err);
/* The values that are in every one of the sets, or in any. */
TARN_CHECKED tarn_status tarn_set_combine(tarn_arena *arena, const tarn_set *sets, size_t count,
                                          bool every, tarn_set *out, tarn_error *err);

/* How many cuts are at or below the value. */
size_t tarn_set_rank(const tarn_set *set, tarn_bytes value);
/* In constant time for a list or its complement. */
bool tarn_set_contains(const tarn_set *set, tarn_bytes value);

typedef struct {
    tarn_bytes from; /* inclusive; empty at the start */
    tarn_bytes to;   /* exclusive */
    bool is_endless;
} tarn_set_range;

/* Ranges ascend, and some may be empty. */
size_t tarn_set_range_count(const tarn_set *set);
tarn_set_range tarn_set_range_at(const tarn_set *set, size_t index);

/* The least value of an integer-like type, whatever its range, that is not below the cut. */
tarn_int128 tarn_set_cut_integer(const tarn_type *type, tarn_bytes cut);
/* The first and last values of an integer-like type in the range. False if it has none. */
bool tarn_set_range_integers(const tarn_type *type, tarn_set_range range, tarn_int128 *first,
                             tarn_int128 *last);

#endif
