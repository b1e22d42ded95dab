/* The methods on namespaces. Each is the first step of its request. */
#ifndef TARN_CATALOG_NAMESPACES_H
#define TARN_CATALOG_NAMESPACES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_create_namespace(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_drop_namespace(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_namespaces(tarn_request *request, tarn_error *err);

#endif
