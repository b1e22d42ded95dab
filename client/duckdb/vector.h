/* Arrow arrays into DuckDB's vectors. */
#ifndef TARN_DUCKDB_VECTOR_H
#define TARN_DUCKDB_VECTOR_H

#include "client/duckdb/shape.h"

/*
 * Puts rows [start, start + count) at the front of a fresh vector. Long text is not copied, so the
 * array must live until DuckDB asks this thread for more, as the pages of its own tables do.
 */
TARN_CHECKED tarn_status duck_vector_fill(duckdb_vector vector, const duck_shape *shape,
                                          const struct ArrowArray *array, size_t start,
                                          size_t count, tarn_error *err);

#endif
