/* Counts a scan's rows, reading only what decides which rows there are. */
#ifndef TARN_TABLE_SCAN_COUNT_H
#define TARN_TABLE_SCAN_COUNT_H

#include "client/table/scan/scan.h"

/* Writes the rows of each of some of its pieces. The limit does not apply. */
TARN_CHECKED tarn_status tarn_count_pieces(tarn_scan *scan, tarn_pieces pieces, uint64_t *rows,
                                           tarn_error *err);

#endif
