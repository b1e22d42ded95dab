/* Expiry of versions and of old commits, and the pins that hold it back. */
#ifndef TARN_CLEANUP_EXPIRY_H
#define TARN_CLEANUP_EXPIRY_H

#include "server/catalog/request.h"

tarn_status tarn_serve_lease_read(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_expire(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_advance_horizon(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_pins(tarn_request *request, tarn_error *err);

#endif
