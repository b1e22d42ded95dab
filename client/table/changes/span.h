/* What several small versions did to a keyed table, in version order. */
#ifndef TARN_TABLE_CHANGES_SPAN_H
#define TARN_TABLE_CHANGES_SPAN_H

#include "client/table/changes/changelog.h"

/* Borrows its arguments. */
TARN_CHECKED tarn_status tarn_span_open(const tarn_reading *reading, const tarn_piece *piece,
                                        tarn_stream **out, tarn_error *err);

#endif
