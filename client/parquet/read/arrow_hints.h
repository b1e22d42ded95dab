/* What the ARROW:schema metadata of pyarrow and Polars says and Parquet's own types cannot. */
#ifndef TARN_PARQUET_READ_ARROW_HINTS_H
#define TARN_PARQUET_READ_ARROW_HINTS_H

#include "common/types/type.h"

/*
 * Restores time zones, seconds, durations, fixed-size lists and layouts. A hint that does not suit
 * the stored type is ignored.
 */
TARN_CHECKED tarn_status tarn_arrow_hints_apply(tarn_arena *arena, tarn_bytes base64,
                                                tarn_schema *schema, tarn_error *err);

#endif
