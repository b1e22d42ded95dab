/* Iceberg's REST catalog, read-only. Each request becomes calls to the Catalog service. */
#ifndef TARN_ICEBERG_REST_H
#define TARN_ICEBERG_REST_H

#include "server/rpc/connect.h"

bool tarn_iceberg_rest_claims(const tarn_httpd_request *request);
/* Answers the request, now or later. */
void tarn_iceberg_rest_serve(const tarn_connect_service *service, tarn_httpd_request *request);
/* Answers with an error in Iceberg's form. */
void tarn_iceberg_rest_refuse(tarn_httpd_request *request, const tarn_error *error);

#endif
