/* Stores a snapshot of one version, from an earlier one and the files that have changed since. */
#ifndef TARN_INTEROP_ICEBERG_SNAPSHOT_H
#define TARN_INTEROP_ICEBERG_SNAPSHOT_H

#include "client/interop/iceberg/folder.h"
#include "client/table/table.h"

#include <jansson.h>

typedef struct {
    tarn_client *client;
    tarn_iceberg_folder *folder;
    const tarn_table_state *table;
    int64_t base_version;              /* -1: there is no earlier snapshot */
    const Tarn__V1__IcebergRoot *base; /* and then NULL */
    json_t *metadata;                  /* gains the snapshot */
} tarn_iceberg_snapshot_options;

/* Gives the key of its root. Both versions must be pinned. */
TARN_CHECKED tarn_status tarn_iceberg_snapshot_store(const tarn_iceberg_snapshot_options *options,
                                                     tarn_arena *arena, char **root_key,
                                                     tarn_error *err);

#endif
