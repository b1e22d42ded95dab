/* From a leaf's physical values to its type's, where the two differ. */
#ifndef TARN_PARQUET_READ_CONVERT_H
#define TARN_PARQUET_READ_CONVERT_H

#include "client/parquet/read/schema.h"
#include "common/base/arithmetic.h"

/* What a leaf's values were multiplied by to be stored: Parquet has no unit of seconds. */
int64_t tarn_convert_multiplier(const tarn_parquet_node *leaf);

bool tarn_convert_is_needed(const tarn_parquet_node *leaf);

/* For physical values of a fixed width, at any address. */
TARN_CHECKED tarn_status tarn_convert_values(const tarn_parquet_node *leaf, const uint8_t *physical,
                                             size_t count, void *out, tarn_error *err);

/* From big-endian two's complement of any length. */
TARN_CHECKED tarn_status tarn_convert_decimal(tarn_bytes bytes, tarn_int128 *out, tarn_error *err);
/* Refuses a decimal with more digits than its type, which a writer would go on to cut short. */
TARN_CHECKED tarn_status tarn_convert_check_decimals(const tarn_type *type,
                                                     const tarn_int128 *values, size_t count,
                                                     tarn_error *err);

#endif
