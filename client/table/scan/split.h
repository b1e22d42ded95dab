/* Splits: runs of a scan's pieces, each worth a task of its own. */
#ifndef TARN_TABLE_SCAN_SPLIT_H
#define TARN_TABLE_SCAN_SPLIT_H

#include "client/table/scan/scan.h"

/* Gives a bound scan its default splits, and first its pieces unless it is a split itself. */
TARN_CHECKED tarn_status tarn_splits_choose(tarn_scan *scan, tarn_error *err);

#endif
