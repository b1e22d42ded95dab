#ifndef TARN_CATALOG_CHANGES_H
#define TARN_CATALOG_CHANGES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_plan_changes(tarn_request *request, tarn_error *err);

#endif
