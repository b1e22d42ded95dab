/* Asks the daemon for the files that the changes of a range of versions can be read from. */
#ifndef TARN_TABLE_CHANGES_RANGE_H
#define TARN_TABLE_CHANGES_RANGE_H

#include "client/table/scan/plan.h"

/*
 * The files that the range added or removed and, where before-images need them, those that lay
 * beneath. A snapshot's files all count as added by its version.
 */
TARN_CHECKED tarn_status tarn_range_fetch(tarn_client *client, tarn_arena *arena, int64_t table_id,
                                          const tarn_changes_options *options, tarn_plan *out,
                                          tarn_error *err);

#endif
