/* The methods that workers call. */
#ifndef TARN_JOBS_LEASES_H
#define TARN_JOBS_LEASES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_lease_job(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_renew_job(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_finish_job(tarn_request *request, tarn_error *err);

#endif
