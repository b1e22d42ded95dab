/* Reads every piece into Arrow arrays at once, for a caller that will keep them all. */
#ifndef TARN_TABLE_SCAN_COLLECT_H
#define TARN_TABLE_SCAN_COLLECT_H

#include "client/table/scan/result.h"

/* The stream borrows nothing. */
TARN_CHECKED tarn_status tarn_collect(const tarn_reading *reading, tarn_pieces pieces,
                                      bool string_views, struct ArrowArrayStream *out,
                                      tarn_error *err);

#endif
