/* The methods that make, name and drop tables. Each is the first step of its request. */
#ifndef TARN_CATALOG_TABLES_H
#define TARN_CATALOG_TABLES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_create_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_clone_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_rename_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_undrop_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_set_properties(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_drop_table(tarn_request *request, tarn_error *err);

/* Queues CreateTable's one statement, which yields the table's id. */
TARN_CHECKED tarn_status tarn_table_creation_queue(tarn_request *request,
                                                   const Tarn__V1__CreateTableRequest *message,
                                                   tarn_error *err);

#endif
