/* Reads pieces side by side, and gives their rows in order, within a budget (M4). */
#ifndef TARN_TABLE_SCAN_ORDERED_H
#define TARN_TABLE_SCAN_ORDERED_H

#include "client/table/scan/result.h"

/* Copies `reading` and borrows the rest. Each lane takes lane_bytes again, for rows that wait. */
TARN_CHECKED tarn_status tarn_ordered_open(const tarn_reading *reading, tarn_pieces pieces,
                                           tarn_stream **out, tarn_error *err);

#endif
