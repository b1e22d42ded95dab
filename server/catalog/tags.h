/* The methods on tags. Each is the first step of its request. */
#ifndef TARN_CATALOG_TAGS_H
#define TARN_CATALOG_TAGS_H

#include "server/catalog/request.h"

tarn_status tarn_serve_create_tag(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_drop_tag(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_tags(tarn_request *request, tarn_error *err);

#endif
