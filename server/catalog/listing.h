/* ListTables: those that are there, or those that were dropped and can be brought back. */
#ifndef TARN_CATALOG_LISTING_H
#define TARN_CATALOG_LISTING_H

#include "server/catalog/request.h"

tarn_status tarn_serve_list_tables(tarn_request *request, tarn_error *err);

#endif
