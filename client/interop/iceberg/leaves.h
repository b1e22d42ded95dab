/* Applies a change of files to a root, rewriting only the leaves that it touches. */
#ifndef TARN_INTEROP_ICEBERG_LEAVES_H
#define TARN_INTEROP_ICEBERG_LEAVES_H

#include "client/interop/iceberg/draft.h"

/*
 * Each change is fresh or gone, and its entry has only a file. The new leaves live in the arena.
 * TARN_CORRUPT if a file that is gone was never there.
 */
TARN_CHECKED tarn_status tarn_iceberg_leaves_update(tarn_iceberg_draft *draft, tarn_arena *arena,
                                                    const tarn_iceberg_item *changes, size_t count,
                                                    Tarn__V1__IcebergRoot *root, tarn_error *err);

#endif
