/* How much storage tables take. */
#ifndef TARN_CLEANUP_USAGE_H
#define TARN_CLEANUP_USAGE_H

#include "server/catalog/request.h"

tarn_status tarn_serve_list_usage(tarn_request *request, tarn_error *err);

#endif
