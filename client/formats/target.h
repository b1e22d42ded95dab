/* The columns that files are read as: a table's, or those inferred from the first file. */
#ifndef TARN_FORMATS_TARGET_H
#define TARN_FORMATS_TARGET_H

#include "client/include/tarn.h"
#include "common/types/definition.h"
#include "common/types/schema_index.h"

typedef struct {
    tarn_arena *arena;
    const char *owner; /* for messages */
    tarn_schema
        known; /* what a file may have; only the fields that rows must fill are not nullable */
    tarn_schema_index index;
    bool ignores_others;
    bool is_keyed;
    /* The known columns that the first file has, in their known order, and all nullable. */
    tarn_schema output;
    bool *required; /* for each of them */
    const char *first_file;
} tarn_target;

/* Both copy the types into the arena. */
TARN_CHECKED tarn_status tarn_target_of_table(tarn_arena *arena, const tarn_definition *table,
                                              tarn_write_mode mode, tarn_target *out,
                                              tarn_error *err);
TARN_CHECKED tarn_status tarn_target_of_schema(tarn_arena *arena, const tarn_schema *schema,
                                               tarn_target *out, tarn_error *err);

/* The index of a known column, or TARN_NO_COLUMN for one that is ignored. Refuses any other. */
TARN_CHECKED tarn_status tarn_target_find(const tarn_target *target, const char *name, size_t *out,
                                          tarn_error *err);

/*
 * Matches a file's columns, of which those with no name are passed over. The first file decides
 * the output, and later ones must agree with it. *sources, in `scratch`, gives the file's column
 * for each output column.
 */
TARN_CHECKED tarn_status tarn_target_bind(tarn_target *target, const char *file, tarn_strings names,
                                          tarn_arena *scratch, const size_t **sources,
                                          tarn_error *err);
/*
 * For a file in which each row names its own columns. The output is every known column and then,
 * for a keyed table, TARN_INPUT_ABSENT.
 */
TARN_CHECKED tarn_status tarn_target_bind_all(tarn_target *target, const char *file,
                                              tarn_error *err);

#endif
