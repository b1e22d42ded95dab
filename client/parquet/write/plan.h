/* How a schema is laid out in a file: its Parquet elements, and a leaf for each column chunk. */
#ifndef TARN_PARQUET_WRITE_PLAN_H
#define TARN_PARQUET_WRITE_PLAN_H

#include "client/parquet/format.h"
#include "common/types/type.h"

/* A map takes two steps, and a list two names. */
#define TARN_PLAN_MAX_DEPTH (2 * TARN_TYPE_MAX_DEPTH + 2)

/* From a column in memory to one of its children. */
typedef struct {
    size_t child;
    bool is_optional;
} tarn_plan_step;

typedef struct {
    const tarn_type *type;
    tarn_parquet_physical physical;
    size_t width; /* bytes of a physical value: 1 for a bool, 0 for a byte array */
    uint8_t max_definition;
    uint8_t max_repetition;
    bool has_bloom;
    bool avoids_deltas;
    size_t step_count;
    const tarn_plan_step *steps; /* from the batch */
    size_t name_count;
    const char *const *names; /* the path in the file's schema */
} tarn_plan_leaf;

typedef struct {
    const tarn_schema *schema;
    size_t element_count;
    tarn_parquet_element *elements;
    size_t leaf_count;
    tarn_plan_leaf *leaves;
    size_t *first_leaves; /* for each column */
} tarn_file_plan;

/* Borrows the schema. */
TARN_CHECKED tarn_status tarn_file_plan_make(tarn_arena *arena, const tarn_schema *schema,
                                             tarn_file_plan *out, tarn_error *err);

/* Parquet has no seconds, so they are stored as milliseconds. */
static inline int64_t tarn_plan_multiplier(const tarn_type *type)
{
    bool has_unit = type->kind == TARN_TYPE_TIME || type->kind == TARN_TYPE_TIMESTAMP;
    return has_unit && type->unit == TARN_UNIT_SECOND ? 1000 : 1;
}

#endif
