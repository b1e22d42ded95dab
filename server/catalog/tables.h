/* The methods on tables that take no version. Each is the first step of its request. */
#ifndef TARN_CATALOG_TABLES_H
#define TARN_CATALOG_TABLES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_create_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_get_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_tables(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_set_properties(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_drop_table(tarn_request *request, tarn_error *err);

#endif
