#include "server/catalog/methods.h"

#include "server/catalog/changes.h"
#include "server/catalog/drafts.h"
#include "server/catalog/history.h"
#include "server/catalog/listing.h"
#include "server/catalog/lookup.h"
#include "server/catalog/namespaces.h"
#include "server/catalog/plan.h"
#include "server/catalog/tables.h"
#include "server/catalog/tags.h"

const tarn_method tarn_catalog_methods[] = {
    {&tarn__v1__plan_request__descriptor, tarn_serve_plan},
    {&tarn__v1__plan_changes_request__descriptor, tarn_serve_plan_changes},
    {&tarn__v1__snapshot_request__descriptor, tarn_serve_snapshot},
    {&tarn__v1__history_request__descriptor, tarn_serve_history},
    {&tarn__v1__pull_request__descriptor, tarn_serve_pull},
    {&tarn__v1__create_table_request__descriptor, tarn_serve_create_table},
    {&tarn__v1__get_table_request__descriptor, tarn_serve_get_table},
    {&tarn__v1__list_tables_request__descriptor, tarn_serve_list_tables},
    {&tarn__v1__set_properties_request__descriptor, tarn_serve_set_properties},
    {&tarn__v1__drop_table_request__descriptor, tarn_serve_drop_table},
    {&tarn__v1__undrop_table_request__descriptor, tarn_serve_undrop_table},
    {&tarn__v1__rename_table_request__descriptor, tarn_serve_rename_table},
    {&tarn__v1__clone_table_request__descriptor, tarn_serve_clone_table},
    {&tarn__v1__draft_schema_request__descriptor, tarn_serve_draft_schema},
    {&tarn__v1__create_tag_request__descriptor, tarn_serve_create_tag},
    {&tarn__v1__drop_tag_request__descriptor, tarn_serve_drop_tag},
    {&tarn__v1__list_tags_request__descriptor, tarn_serve_list_tags},
    {&tarn__v1__create_namespace_request__descriptor, tarn_serve_create_namespace},
    {&tarn__v1__drop_namespace_request__descriptor, tarn_serve_drop_namespace},
    {&tarn__v1__list_namespaces_request__descriptor, tarn_serve_list_namespaces},
    {0},
};
