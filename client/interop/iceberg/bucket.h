/* Makes one bucket of a keyed table read as merged, to readers that cannot merge. */
#ifndef TARN_INTEROP_ICEBERG_BUCKET_H
#define TARN_INTEROP_ICEBERG_BUCKET_H

#include "client/interop/iceberg/draft.h"

/* Takes all of the bucket's items, which it reorders and changes, and yields its entries. */
TARN_CHECKED tarn_status tarn_iceberg_bucket_update(tarn_iceberg_draft *draft,
                                                    tarn_iceberg_item *items, size_t count,
                                                    tarn_iceberg_yield *yield, tarn_error *err);

#endif
