/* Abort: ends a commit unless it has ended already, and says which way it went (C3). */
#ifndef TARN_COMMIT_ABORT_H
#define TARN_COMMIT_ABORT_H

#include "server/catalog/request.h"

tarn_status tarn_serve_abort(tarn_request *request, tarn_error *err);

#endif
