/* Columns and schemas out through the Arrow C data interface. */
#ifndef TARN_ARROW_EXPORT_H
#define TARN_ARROW_EXPORT_H

#include "client/arrow/column.h"
#include "client/include/tarn_arrow.h"

TARN_CHECKED tarn_status tarn_export_schema(const tarn_schema *schema, bool string_views,
                                            struct ArrowSchema *out, tarn_error *err);

/*
 * Shares the column's memory wherever Arrow's layout is the same. `type` equals the column's and
 * decides the layouts.
 */
TARN_CHECKED tarn_status tarn_export_column(const tarn_column *column, const tarn_type *type,
                                            bool string_views, struct ArrowArray *out,
                                            tarn_error *err);

#endif
