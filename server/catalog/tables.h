/* The methods on tables that take no version. Each is the first step of its request. */
#ifndef TARN_CATALOG_TABLES_H
#define TARN_CATALOG_TABLES_H

#include "server/catalog/request.h"

tarn_status tarn_serve_create_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_get_table(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_list_tables(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_set_properties(tarn_request *request, tarn_error *err);
tarn_status tarn_serve_drop_table(tarn_request *request, tarn_error *err);

/* Queues CreateTable's one statement, which yields the table's id. */
TARN_CHECKED tarn_status tarn_table_creation_queue(tarn_request *request,
                                                   const Tarn__V1__CreateTableRequest *message,
                                                   tarn_error *err);

#endif
