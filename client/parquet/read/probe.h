/* Asks a column chunk's bloom filter about values. */
#ifndef TARN_PARQUET_READ_PROBE_H
#define TARN_PARQUET_READ_PROBE_H

#include "client/parquet/read/footer_parts.h"

/*
 * Removes the values, given as order bytes, that the chunk cannot hold; the rest keep their order.
 * Without a filter that Tarn can use, it removes none.
 */
TARN_CHECKED tarn_status tarn_probe_values(tarn_chunk_address at, tarn_bytes *values, size_t *count,
                                           tarn_error *err);

/* Adds the filter's extent to an array of them, if it is small enough to fetch whole. */
void tarn_probe_list_extent(tarn_chunk_address at, tarn_builder *extents);

#endif
