/* What some versions did to a bucket of a keyed table, each of which only put files on top. */
#ifndef TARN_TABLE_CHANGES_STACK_H
#define TARN_TABLE_CHANGES_STACK_H

#include "client/table/changes/changelog.h"
#include "client/table/changes/files.h"

/* Each key's entries come in version order, but not those of different keys. Borrows everything. */
TARN_CHECKED tarn_status tarn_stack_open(const tarn_reading *reading, tarn_files bucket,
                                         tarn_events writes, tarn_stream **out, tarn_error *err);

#endif
