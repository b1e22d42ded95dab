/* What has been published, for those who read it. */
#ifndef TARN_ICEBERG_PUBLISHED_H
#define TARN_ICEBERG_PUBLISHED_H

#include "server/catalog/request.h"

tarn_status tarn_serve_get_iceberg_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_iceberg_tables(tarn_request *request, tarn_error *err);

#endif
