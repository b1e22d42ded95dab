#include "server/catalog/methods.h"

#include "server/catalog/history.h"
#include "server/catalog/namespaces.h"
#include "server/catalog/plan.h"
#include "server/catalog/tables.h"

const tarn_method tarn_catalog_methods[] = {
    {&tarn__v1__plan_request__descriptor, tarn_serve_plan},
    {&tarn__v1__snapshot_request__descriptor, tarn_serve_snapshot},
    {&tarn__v1__history_request__descriptor, tarn_serve_history},
    {&tarn__v1__pull_request__descriptor, tarn_serve_pull},
    {&tarn__v1__create_table_request__descriptor, tarn_serve_create_table},
    {&tarn__v1__get_table_request__descriptor, tarn_serve_get_table},
    {&tarn__v1__list_tables_request__descriptor, tarn_serve_list_tables},
    {&tarn__v1__set_properties_request__descriptor, tarn_serve_set_properties},
    {&tarn__v1__drop_table_request__descriptor, tarn_serve_drop_table},
    {&tarn__v1__create_namespace_request__descriptor, tarn_serve_create_namespace},
    {&tarn__v1__drop_namespace_request__descriptor, tarn_serve_drop_namespace},
    {&tarn__v1__list_namespaces_request__descriptor, tarn_serve_list_namespaces},
    {0},
};
