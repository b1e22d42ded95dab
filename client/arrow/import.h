/* Columns and schemas in through the Arrow C data interface. */
#ifndef TARN_ARROW_IMPORT_H
#define TARN_ARROW_IMPORT_H

#include "client/arrow/column.h"
#include "client/include/tarn_arrow.h"

/* Borrows the Arrow schema. Dictionary and run-end encoded columns take their values' type. */
TARN_CHECKED tarn_status tarn_import_schema(tarn_arena *arena, const struct ArrowSchema *arrow,
                                            tarn_schema *out, tarn_error *err);

#endif
