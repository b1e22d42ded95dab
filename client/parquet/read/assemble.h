/* Builds a struct, a list or a map around its children, from the levels of its first leaf. */
#ifndef TARN_PARQUET_READ_ASSEMBLE_H
#define TARN_PARQUET_READ_ASSEMBLE_H

#include "client/arrow/column.h"
#include "client/parquet/read/levels.h"

/*
 * Gives a bare column, whose children are in place, its length, validity and offsets. Fails if the
 * children, which come from separate pages, do not agree with them.
 */
TARN_CHECKED tarn_status tarn_assemble(const tarn_parquet_node *node, const tarn_levels *levels,
                                       tarn_column *column, tarn_error *err);

#endif
