/* What a file's footer says: whether readers can be given it, and its columns' bounds. */
#ifndef TARN_INTEROP_ICEBERG_ADMIT_H
#define TARN_INTEROP_ICEBERG_ADMIT_H

#include "client/interop/iceberg/draft.h"

/* Makes each fresh item's entry shared or foreign, with no deletes. */
TARN_CHECKED tarn_status tarn_iceberg_admit(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                            tarn_iceberg_item *items, size_t count,
                                            tarn_error *err);

/* Bounds as Iceberg spells them, from two values of a derived type. Either may be NULL. */
TARN_CHECKED tarn_status tarn_iceberg_bounds_set(tarn_arena *arena, const tarn_type *derived,
                                                 const tarn_value *lower, const tarn_value *upper,
                                                 Tarn__V1__IcebergBounds *out, tarn_error *err);

#endif
