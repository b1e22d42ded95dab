/* The least and greatest values of a page, a column chunk or a whole column. */
#ifndef TARN_PARQUET_WRITE_EXTREMES_H
#define TARN_PARQUET_WRITE_EXTREMES_H

#include "client/parquet/write/plan.h"
#include "client/parquet/write/values.h"
#include "common/types/order.h"

/* Longer text and binary is shortened to this. */
#define TARN_EXTREME_MAX_BYTES 64

/* A physical value. */
typedef struct {
    uint8_t len;
    bool is_shortened;
    uint8_t data[TARN_EXTREME_MAX_BYTES + 6]; /* rounding text up can lengthen its last character */
} tarn_extreme;

/* {0} describes no rows. */
typedef struct {
    uint64_t null_count;
    bool has_min; /* some value is neither null nor NaN */
    bool has_max; /* and nothing is too great for a shortened bound */
    bool has_nan;
    tarn_extreme min;
    tarn_extreme max;
} tarn_extremes;

/* Leaves the null count at 0. */
TARN_CHECKED tarn_status tarn_extremes_find(const tarn_plan_leaf *leaf,
                                            const tarn_page_values *values, tarn_extremes *out,
                                            tarn_error *err);
void tarn_extremes_merge(const tarn_plan_leaf *leaf, tarn_extremes *into,
                         const tarn_extremes *other);

int tarn_extreme_compare(const tarn_plan_leaf *leaf, const tarn_extreme *a, const tarn_extreme *b);

static inline tarn_bytes tarn_extreme_bytes(const tarn_extreme *extreme)
{
    return (tarn_bytes){extreme->data, extreme->len};
}

/* Whether every reader can safely be shown the min and max. */
bool tarn_extremes_are_portable(const tarn_plan_leaf *leaf, const tarn_extremes *extremes);

/* For a leaf that is a whole column. The bytes live in the arena. */
TARN_CHECKED tarn_status tarn_extremes_to_bounds(tarn_arena *arena, const tarn_plan_leaf *leaf,
                                                 const tarn_extremes *extremes, tarn_bounds *out,
                                                 tarn_error *err);

#endif
