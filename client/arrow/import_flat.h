/* The values of flat Arrow arrays. Each fills a bare column, not empty, whose validity is set. */
#ifndef TARN_ARROW_IMPORT_FLAT_H
#define TARN_ARROW_IMPORT_FLAT_H

#include "client/arrow/import.h"

TARN_CHECKED tarn_status tarn_import_bits(tarn_import *import, tarn_import_rows rows,
                                          tarn_column *column);
TARN_CHECKED tarn_status tarn_import_fixed(tarn_import *import, tarn_import_rows rows,
                                           tarn_column *column);
TARN_CHECKED tarn_status tarn_import_bytes(tarn_import *import, tarn_import_rows rows,
                                           tarn_column *column);
TARN_CHECKED tarn_status tarn_import_views(tarn_import *import, tarn_import_rows rows,
                                           tarn_column *column);

#endif
