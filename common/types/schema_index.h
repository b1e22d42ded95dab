/* Repeated lookups among a schema's direct children, each in logarithmic time. Thread-safe. */
#ifndef TARN_TYPES_SCHEMA_INDEX_H
#define TARN_TYPES_SCHEMA_INDEX_H

#include "common/types/type.h"

/* Lives in an arena and borrows the schema. */
typedef struct {
    size_t count;
    const tarn_field **by_name;
    const tarn_field **by_id;
} tarn_schema_index;

TARN_CHECKED tarn_status tarn_schema_index_build(tarn_arena *arena, const tarn_schema *schema,
                                                 tarn_schema_index *out, tarn_error *err);

/* The same answers as tarn_schema_find() and tarn_schema_find_id(). */
const tarn_field *tarn_schema_index_find(const tarn_schema_index *index, const char *name);
const tarn_field *tarn_schema_index_find_id(const tarn_schema_index *index, int32_t id);

/* A name that two children share, or NULL. */
const char *tarn_schema_index_duplicate(const tarn_schema_index *index);

#endif
