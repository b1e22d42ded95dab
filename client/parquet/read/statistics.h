/* Which of a file's statistics can be trusted, and what they say in order bytes. */
#ifndef TARN_PARQUET_READ_STATISTICS_H
#define TARN_PARQUET_READ_STATISTICS_H

#include "client/parquet/read/footer_parts.h"
#include "common/types/order.h"

/* For `rows` rows of a flat column. Bytes live in the arena or beside the statistics. */
TARN_CHECKED tarn_status tarn_statistics_bounds(tarn_arena *arena,
                                                const tarn_parquet_footer *footer,
                                                const tarn_parquet_node *leaf,
                                                const tarn_parquet_statistics *statistics,
                                                uint64_t rows, tarn_bounds *out, tarn_error *err);

#endif
