/* OpenWriter: fences a named writer's older instance, and returns its checkpoint (C4). */
#ifndef TARN_COMMIT_WRITERS_H
#define TARN_COMMIT_WRITERS_H

#include "server/catalog/request.h"

tarn_status tarn_serve_open_writer(tarn_request *request, tarn_error *err);

#endif
