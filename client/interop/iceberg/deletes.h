/* The rows of one data file that readers must pass over, and the delete files that name them. */
#ifndef TARN_INTEROP_ICEBERG_DELETES_H
#define TARN_INTEROP_ICEBERG_DELETES_H

#include "client/interop/iceberg/draft.h"

/* A bit for each row. Start from {0}. */
typedef struct {
    uint64_t *before;
    uint64_t *now;
} tarn_dead_rows;

/* Sets both to what the entry says, in the arena. It does nothing the second time. */
TARN_CHECKED tarn_status tarn_dead_rows_load(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                             const tarn_iceberg_entry *entry, tarn_dead_rows *dead,
                                             tarn_error *err);

static inline void tarn_dead_rows_set(tarn_dead_rows *dead, uint64_t row, bool is_dead)
{
    uint64_t bit = UINT64_C(1) << row % 64;

    dead->now[row / 64] = is_dead ? dead->now[row / 64] | bit : dead->now[row / 64] & ~bit;
}

/*
 * Makes the entry say what is dead now, with at most one new file, and uses up the bits. If every
 * row is, the entry becomes spent.
 */
TARN_CHECKED tarn_status tarn_dead_rows_save(tarn_iceberg_draft *draft, tarn_arena *arena,
                                             tarn_iceberg_entry *entry, tarn_dead_rows *dead,
                                             tarn_error *err);

#endif
