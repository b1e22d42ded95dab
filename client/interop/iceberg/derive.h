/* Writes rows that readers cannot take from the table's own files. */
#ifndef TARN_INTEROP_ICEBERG_DERIVE_H
#define TARN_INTEROP_ICEBERG_DERIVE_H

#include "client/compute/sink.h"
#include "client/interop/iceberg/draft.h"

/*
 * A sink for stored batches with every column. It yields an entry for each file that it fills,
 * with the partition, bucket and membership id of `place`. Close it before the yield is freed.
 */
TARN_CHECKED tarn_status tarn_iceberg_derive_open(const tarn_iceberg_draft *draft,
                                                  const tarn_planned_file *place,
                                                  tarn_iceberg_yield *yield, tarn_sink **out,
                                                  tarn_error *err);

#endif
