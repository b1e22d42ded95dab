#include "server/iceberg/methods.h"

#include "server/iceberg/published.h"
#include "server/iceberg/publishing.h"

const tarn_method tarn_iceberg_methods[] = {
    {&tarn__v1__get_iceberg_table_request__descriptor, tarn_serve_get_iceberg_table},
    {&tarn__v1__list_iceberg_tables_request__descriptor, tarn_serve_list_iceberg_tables},
    {&tarn__v1__begin_iceberg_request__descriptor, tarn_serve_begin_iceberg},
    {&tarn__v1__list_iceberg_changes_request__descriptor, tarn_serve_list_iceberg_changes},
    {&tarn__v1__publish_iceberg_request__descriptor, tarn_serve_publish_iceberg},
    {&tarn__v1__finish_iceberg_request__descriptor, tarn_serve_finish_iceberg},
    {0},
};
