/* Partition transforms, and partitions as order bytes. */
#ifndef TARN_TYPES_PARTITION_H
#define TARN_TYPES_PARTITION_H

#include "common/types/definition.h"

/* Partitions from `lower` up to but not including `upper`. An empty `upper` has no end. */
typedef struct {
    tarn_bytes lower;
    tarn_bytes upper;
} tarn_partition_range;

/* Sorted and disjoint. */
typedef struct {
    size_t count;
    tarn_partition_range *ranges;
} tarn_scope;

/* Appends one part of a partition, given the source column's value, which may be null. */
void tarn_partition_append(const tarn_definition *definition, size_t part, const tarn_value *source,
                           tarn_builder *out);

/*
 * For people: `region='eu', day(ts)=2027-01-02`; empty for a table without partitions.
 * TARN_INVALID if the bytes are not a partition of this table, so it also serves as the check.
 */
TARN_CHECKED tarn_status tarn_partition_format(const tarn_definition *definition,
                                               tarn_bytes partition, tarn_builder *out,
                                               tarn_error *err);

/* `region` or `day(ts)`. */
void tarn_partition_part_format(const tarn_definition *definition, size_t part, tarn_builder *out);

bool tarn_scope_contains(const tarn_scope *scope, tarn_bytes partition);
bool tarn_scope_overlaps(const tarn_scope *a, const tarn_scope *b);

#endif
