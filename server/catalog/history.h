/* The methods that read versions. Each is the first step of its request. */
#ifndef TARN_CATALOG_HISTORY_H
#define TARN_CATALOG_HISTORY_H

#include "server/catalog/request.h"

tarn_status tarn_serve_snapshot(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_history(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_pull(tarn_request *request, tarn_error *err);

#endif
