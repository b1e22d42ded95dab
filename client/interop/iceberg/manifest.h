/* Iceberg's manifests and manifest lists, in format version 2. */
#ifndef TARN_INTEROP_ICEBERG_MANIFEST_H
#define TARN_INTEROP_ICEBERG_MANIFEST_H

#include "client/interop/iceberg/draft.h"

/* Stores some entries, at least one, and their manifests, and describes all that in the leaf. */
TARN_CHECKED tarn_status tarn_iceberg_leaf_write(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                                 tarn_iceberg_entry **entries, size_t count,
                                                 Tarn__V1__IcebergLeaf *leaf, tarn_error *err);

/* Stores the list of its leaves' manifests, and names it in the root. */
TARN_CHECKED tarn_status tarn_iceberg_list_write(const tarn_iceberg_draft *draft, tarn_arena *arena,
                                                 Tarn__V1__IcebergRoot *root, tarn_error *err);

#endif
