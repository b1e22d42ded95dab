/* Which files a background compaction takes. It does no I/O; docs/maintenance.md gives the rules.
 */
#ifndef TARN_MAINTAIN_TIERS_H
#define TARN_MAINTAIN_TIERS_H

#include "client/table/scan/plan.h"

typedef struct {
    bool is_keyed;
    uint64_t target_bytes;
    size_t deltas; /* after which a partition asks for a compaction */
    bool is_major; /* it works below the fence, not above, and has no limit */
    uint64_t limit_bytes;
    const Tarn__V1__CompactionAdvice *advice;
} tarn_tier_rules;

/*
 * Marks some of a bucket's files, oldest first, in `chosen`, which starts all false. Sets
 * *needs_major if it would have taken more without the limit.
 */
TARN_CHECKED tarn_status tarn_tiers_choose(const tarn_tier_rules *rules,
                                           tarn_planned_file *const *files, size_t count,
                                           bool *chosen, bool *needs_major, tarn_error *err);

#endif
