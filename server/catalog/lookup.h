/* GetTable: a table by its name or id, at a version, a tag or a time. */
#ifndef TARN_CATALOG_LOOKUP_H
#define TARN_CATALOG_LOOKUP_H

#include "server/catalog/request.h"

tarn_status tarn_serve_get_table(tarn_request *request, tarn_error *err);

#endif
