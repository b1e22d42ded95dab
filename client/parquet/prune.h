/* Which rows of a Parquet file a filter may pass, by statistics, bloom filters and page indexes. */
#ifndef TARN_PARQUET_PRUNE_H
#define TARN_PARQUET_PRUNE_H

#include "client/parquet/reader.h"
#include "common/expr/prune.h"

#define TARN_PARQUET_NO_COLUMN SIZE_MAX
#define TARN_PARQUET_OPAQUE_COLUMN (SIZE_MAX - 1)

typedef struct {
    const tarn_expr *filter; /* NULL passes every row */
    size_t column_count;     /* of the schema that the filter is bound to */
    /*
     * For each of those columns, the file's column, whose type is the same or widens to it; or
     * TARN_PARQUET_NO_COLUMN, which reads as null; or TARN_PARQUET_OPAQUE_COLUMN, of which
     * nothing is assumed.
     */
    const size_t *file_columns;
    const tarn_points *points; /* for each column, from tarn_prune_points(); or NULL */
    tarn_row_range within;
} tarn_parquet_filter;

/* The ranges are ascending and disjoint, and live in the arena. */
TARN_CHECKED tarn_status tarn_parquet_prune(tarn_arena *arena, tarn_object *object,
                                            tarn_parquet_footer *footer,
                                            const tarn_parquet_filter *filter,
                                            tarn_row_range **ranges, size_t *range_count,
                                            tarn_error *err);

/*
 * The rows that may hold values in [lower, upper] of a column that the file ascends by, to the
 * nearest page. The bounds are order bytes; NULL has no end.
 */
TARN_CHECKED tarn_status tarn_parquet_locate(tarn_object *object, tarn_parquet_footer *footer,
                                             size_t column, const tarn_bytes *lower,
                                             const tarn_bytes *upper, tarn_row_range *out,
                                             tarn_error *err);

/* What a row group's statistics say of a flat column. Bytes live in the arena or the footer. */
TARN_CHECKED tarn_status tarn_parquet_group_bounds(tarn_arena *arena,
                                                   const tarn_parquet_footer *footer, size_t group,
                                                   size_t column, tarn_bounds *out,
                                                   tarn_error *err);

#endif
