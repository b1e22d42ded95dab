/* Whether this catalog is the one that may delete from its warehouses (G4). */
#ifndef TARN_CLEANUP_OWNERSHIP_H
#define TARN_CLEANUP_OWNERSHIP_H

#include "server/catalog/request.h"

tarn_status tarn_serve_list_warehouses(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_stamp_warehouse(tarn_request *request, tarn_error *err);

#endif
