/* From a flat column in memory to physical values. */
#ifndef TARN_PARQUET_WRITE_GATHER_H
#define TARN_PARQUET_WRITE_GATHER_H

#include "client/arrow/column.h"
#include "client/parquet/write/values.h"

/* Appends the rows that are not null. TARN_INVALID if the physical type cannot hold one. */
TARN_CHECKED tarn_status tarn_gather_values(tarn_page_values *values, const tarn_column *column,
                                            size_t start, size_t count, tarn_error *err);

#endif
