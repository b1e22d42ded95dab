/* What any version did to a bucket of a keyed table: it is read before and after, and compared. */
#ifndef TARN_TABLE_CHANGES_COMPARE_H
#define TARN_TABLE_CHANGES_COMPARE_H

#include "client/table/changes/changelog.h"
#include "client/table/changes/files.h"

/* Borrows its arguments. */
TARN_CHECKED tarn_status tarn_compare_open(const tarn_reading *reading, tarn_files bucket,
                                           int64_t version, tarn_stream **out, tarn_error *err);

#endif
