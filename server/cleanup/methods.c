#include "server/cleanup/methods.h"

#include "server/cleanup/expiry.h"
#include "server/cleanup/files.h"
#include "server/cleanup/ownership.h"
#include "server/cleanup/usage.h"

const tarn_method tarn_cleanup_methods[] = {
    {&tarn__v1__lease_read_request__descriptor, tarn_serve_lease_read},
    {&tarn__v1__expire_request__descriptor, tarn_serve_expire},
    {&tarn__v1__advance_horizon_request__descriptor, tarn_serve_advance_horizon},
    {&tarn__v1__list_pins_request__descriptor, tarn_serve_list_pins},
    {&tarn__v1__list_locations_request__descriptor, tarn_serve_list_locations},
    {&tarn__v1__list_files_request__descriptor, tarn_serve_list_files},
    {&tarn__v1__claim_orphans_request__descriptor, tarn_serve_claim_orphans},
    {&tarn__v1__finish_sweep_request__descriptor, tarn_serve_finish_sweep},
    {&tarn__v1__list_garbage_request__descriptor, tarn_serve_list_garbage},
    {&tarn__v1__forget_garbage_request__descriptor, tarn_serve_forget_garbage},
    {&tarn__v1__list_warehouses_request__descriptor, tarn_serve_list_warehouses},
    {&tarn__v1__stamp_warehouse_request__descriptor, tarn_serve_stamp_warehouse},
    {&tarn__v1__list_usage_request__descriptor, tarn_serve_list_usage},
    {0},
};
