/* A publisher's steps. */
#ifndef TARN_ICEBERG_PUBLISHING_H
#define TARN_ICEBERG_PUBLISHING_H

#include "server/catalog/request.h"

tarn_status tarn_serve_begin_iceberg(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_iceberg_changes(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_publish_iceberg(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_finish_iceberg(tarn_request *request, tarn_error *err);

#endif
