/* What some versions did to one bucket of a keyed table. */
#ifndef TARN_TABLE_CHANGES_BUCKET_H
#define TARN_TABLE_CHANGES_BUCKET_H

#include "client/table/changes/changelog.h"

/* Each key's entries come in version order. Borrows its arguments. */
TARN_CHECKED tarn_status tarn_bucket_changes_open(const tarn_reading *reading,
                                                  const tarn_piece *piece, tarn_stream **out,
                                                  tarn_error *err);

#endif
