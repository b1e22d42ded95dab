/* The one way that the reader words a page that does not decode. */
#ifndef TARN_PARQUET_READ_DAMAGE_H
#define TARN_PARQUET_READ_DAMAGE_H

#include "common/base/error.h"

#define tarn_fail_damaged(err, part) \
    tarn_fail(err, TARN_CORRUPT, "a page's %s are damaged or cut short", part)

#endif
