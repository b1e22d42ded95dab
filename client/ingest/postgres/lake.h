/*
 * The lake's side of a mirror. Rows and columns change in the checkpoint's commit, but the names of
 * tables cannot. So a new table is filled under another, and gets its own after that commit.
 */
#ifndef TARN_MIRROR_LAKE_H
#define TARN_MIRROR_LAKE_H

#include "client/ingest/postgres/mirror.h"
#include "client/ingest/postgres/route.h"

/*
 * Gives the tables of a checkpoint their names, and drops those that were being filled for a commit
 * that never came. Marks any that someone has dropped, or taken a column from.
 */
TARN_CHECKED tarn_status mirror_lake_settle(mirror *job, mirror_tables *tables, tarn_error *err);
/* That each of `after` will find its name free. */
TARN_CHECKED tarn_status mirror_lake_check_names(mirror *job, const mirror_tables *before,
                                                 const mirror_tables *after, tarn_error *err);
/* Sets each route's `lake` and its table's lake_id, making or altering tables as they need. */
TARN_CHECKED tarn_status mirror_lake_prepare(mirror *job, mirror_router *router, tarn_error *err);
/* Just before the commit: drops the tables that it would leave behind the others. */
TARN_CHECKED tarn_status mirror_lake_retire(mirror *job, const mirror_tables *before,
                                            const mirror_tables *after, tarn_error *err);

#endif
