/* Deletes the files in a table's folder for Iceberg that no kept publication needs. */
#ifndef TARN_INTEROP_ICEBERG_SWEEP_H
#define TARN_INTEROP_ICEBERG_SWEEP_H

#include "client/interop/iceberg/folder.h"
#include "tarn/v1/catalog.pb-c.h"

/* Fails, with TARN_DENIED, if the catalog may delete nothing (G4). */
typedef tarn_status (*tarn_ownership_check)(tarn_client *, tarn_error *);

/* It spares whatever the folder's own generation, or a later one, has written. */
TARN_CHECKED tarn_status tarn_iceberg_sweep(tarn_client *client, const tarn_iceberg_folder *folder,
                                            const Tarn__V1__BeginIcebergResponse *begun,
                                            tarn_ownership_check require_ownership,
                                            tarn_error *err);

#endif
