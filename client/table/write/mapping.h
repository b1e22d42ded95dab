/* Which of an input's columns feeds which of a table's. */
#ifndef TARN_TABLE_WRITE_MAPPING_H
#define TARN_TABLE_WRITE_MAPPING_H

#include "client/table/table.h"
#include "common/types/schema_index.h"

/* Each is an index in the input, or TARN_NO_COLUMN. */
typedef struct {
    size_t *sources; /* for each of the table's columns */
    size_t change;
    size_t absent;
    size_t source;             /* TARN_INPUT_SOURCE */
    tarn_schema_index columns; /* of the table */
} tarn_mapping;

/* Matches by name. TARN_INVALID spells out every difference between the two. */
TARN_CHECKED tarn_status tarn_mapping_make(tarn_arena *arena, const tarn_table_state *table,
                                           tarn_write_mode mode, const tarn_schema *input,
                                           tarn_mapping *out, tarn_error *err);

#endif
