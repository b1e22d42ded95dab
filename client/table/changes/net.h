/* What an update did to a table without a key: the rows that it did not merely carry over. */
#ifndef TARN_TABLE_CHANGES_NET_H
#define TARN_TABLE_CHANGES_NET_H

#include "client/table/changes/changelog.h"

/* The deletes, and then the inserts. Borrows its arguments. */
TARN_CHECKED tarn_status tarn_net_open(const tarn_reading *reading, const tarn_piece *piece,
                                       tarn_stream **out, tarn_error *err);

#endif
