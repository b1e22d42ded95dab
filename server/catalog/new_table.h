/* From what a user asks for to a table's definition. No I/O. */
#ifndef TARN_CATALOG_NEW_TABLE_H
#define TARN_CATALOG_NEW_TABLE_H

#include "common/wire/definition.h"

/*
 * Checks the columns, key, partitioning and merge rules against each other, and gives out field
 * ids from 1 to *last_field_id. Key and sequence columns become non-null, and sums widen.
 */
TARN_CHECKED tarn_status tarn_new_table_define(tarn_arena *arena,
                                               const Tarn__V1__CreateTableRequest *request,
                                               tarn_definition *out, int32_t *last_field_id,
                                               tarn_error *err);

/* That the properties suit the table. */
TARN_CHECKED tarn_status tarn_table_check_properties(const tarn_definition *definition,
                                                     Tarn__V1__Pair *const *properties,
                                                     size_t count, tarn_error *err);

#endif
