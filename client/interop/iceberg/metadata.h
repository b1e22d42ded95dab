/* Iceberg's table metadata, as a JSON object that each publication edits. No I/O. */
#ifndef TARN_INTEROP_ICEBERG_METADATA_H
#define TARN_INTEROP_ICEBERG_METADATA_H

#include "client/interop/iceberg/draft.h"

/* That of a table with no snapshot. NULL if out of memory. */
json_t *tarn_iceberg_metadata_new(const char *table_uuid, const char *location);

/* Makes the draft's schema and spec the current ones, and gives the draft their text. */
TARN_CHECKED tarn_status tarn_iceberg_metadata_define(json_t *metadata, tarn_arena *arena,
                                                      tarn_iceberg_draft *draft, tarn_error *err);
/* Makes the draft the current snapshot. */
TARN_CHECKED tarn_status tarn_iceberg_metadata_add(json_t *metadata,
                                                   const tarn_iceberg_draft *draft,
                                                   const Tarn__V1__IcebergRoot *root,
                                                   tarn_error *err);

/*
 * Leaves out the snapshots from before the one that a generation published, which may be older than
 * it, and the oldest if there are too many. Returns whether it left any out.
 */
bool tarn_iceberg_metadata_trim(json_t *metadata, int64_t least_generation);

/* The text, in the arena, as of a generation's time. */
TARN_CHECKED tarn_status tarn_iceberg_metadata_encode(json_t *metadata, tarn_arena *arena,
                                                      int64_t generation, char **out,
                                                      tarn_error *err);

#endif
