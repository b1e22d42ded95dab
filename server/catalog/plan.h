/* Plan: the files of one version that a filter needs, a page at a time. */
#ifndef TARN_CATALOG_PLAN_H
#define TARN_CATALOG_PLAN_H

#include "server/catalog/request.h"

#define TARN_PLAN_PAGE_MAX_FILES 10000

tarn_status tarn_serve_plan(tarn_request *request, tarn_error *err);

/* Of a membership `m`, given the SQL for its bounds and for the id of its table's location. */
#define TARN_PLANNED_COLUMNS(bounds, own_location)                                                 \
    "partition, bucket, position, membership_id, added_version, row_count, size_bytes,"            \
    " bucket_count, key, key_lower, key_upper, " bounds ", CASE WHEN location_id <> " own_location \
    " THEN (SELECT url FROM location l WHERE l.location_id = m.location_id)"                       \
    " END, fingerprint"
#define TARN_PLANNED_COLUMN_COUNT 14

/* Gives an empty page the files and locations of such rows, which it borrows. */
TARN_CHECKED tarn_status tarn_planned_rows_read(tarn_arena *arena, const tarn_pg_rows *rows,
                                                char *own_location, Tarn__V1__PlanResponse *page,
                                                tarn_error *err);

#endif
