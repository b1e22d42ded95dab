/* The catalog's side of comparing it with storage: locations, files, orphans and garbage. */
#ifndef TARN_CLEANUP_FILES_H
#define TARN_CLEANUP_FILES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_list_locations(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_files(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_claim_orphans(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_finish_sweep(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_garbage(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_forget_garbage(tarn_request *request, tarn_error *err);

#endif
