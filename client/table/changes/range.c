#include "client/table/changes/range.h"

#include "client/table/changes/files.h"
#include "common/wire/message.h"

#include <stdlib.h>

#define PARTITIONS_A_REQUEST 1000

static tarn_status fetch_snapshot(tarn_client *client, tarn_arena *arena, int64_t table_id,
                                  const int64_t *version, tarn_plan *out, tarn_error *err)
{
    TARN_TRY(tarn_plan_fetch(client, arena, table_id, &(tarn_scan_options){.version = version}, out,
                             err));
    for (size_t i = 0; i < out->file_count; i++)
        out->files[i]->added_version = out->table->message->version;
    return TARN_OK;
}

static int by_partition(const void *a, const void *b)
{
    return tarn_bytes_compare(tarn_wire_bytes(*(const ProtobufCBinaryData *)a),
                              tarn_wire_bytes(*(const ProtobufCBinaryData *)b));
}

/* Sorted and distinct. */
static tarn_status list_partitions(tarn_arena *arena, tarn_events events, bool is_raw,
                                   ProtobufCBinaryData **out, size_t *count, tarn_error *err)
{
    ProtobufCBinaryData *partitions = TARN_ARENA_NEW(arena, ProtobufCBinaryData, events.count);
    size_t listed = 0;

    if (!partitions)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < events.count; i++) {
        if (!is_raw || !tarn_event_is_blind(&events.items[i]))
            partitions[listed++] = events.items[i].file->partition;
    }
    qsort(partitions, listed, sizeof *partitions, by_partition);
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        if (*count == 0 || by_partition(&partitions[*count - 1], &partitions[i]) != 0)
            partitions[(*count)++] = partitions[i];
    }
    *out = partitions;
    return TARN_OK;
}

static tarn_status add_older_files(tarn_client *client, tarn_arena *arena,
                                   const tarn_changes_options *options, tarn_plan *plan,
                                   tarn_error *err)
{
    Tarn__V1__PlanRequest request = TARN__V1__PLAN_REQUEST__INIT;
    tarn_events events;
    size_t left = 0;

    TARN_TRY(tarn_events_list(arena, (tarn_files){plan->files, plan->file_count}, *options->since,
                              INT64_MAX, &events, err));
    TARN_TRY(list_partitions(arena, events, options->raw, &request.partitions, &left, err));
    request.table_id = plan->table->message->id;
    request.at_case = TARN__V1__PLAN_REQUEST__AT_VERSION;
    request.version = *options->since;
    for (; left > 0; left -= request.n_partitions, request.partitions += request.n_partitions) {
        request.n_partitions = TARN_MIN(left, PARTITIONS_A_REQUEST);
        TARN_TRY(tarn_plan_extend(client, arena, &request.base, &request.page_token, plan, err));
    }
    return TARN_OK;
}

/* An older file that the range removed is listed twice, and first with that version. */
static int by_place(const void *left, const void *right)
{
    const tarn_planned_file *a = *(tarn_planned_file *const *)left;
    const tarn_planned_file *b = *(tarn_planned_file *const *)right;
    int order = tarn_plan_compare_files(a, b);

    return order ? order : (b->removed_version > 0) - (a->removed_version > 0);
}

static void put_in_order(tarn_plan *plan)
{
    tarn_planned_file **files = plan->files;
    size_t count = 0;

    qsort(files, plan->file_count, sizeof(tarn_planned_file *), by_place);
    for (size_t i = 0; i < plan->file_count; i++) {
        if (count == 0 || files[count - 1]->membership_id != files[i]->membership_id)
            files[count++] = files[i];
    }
    plan->file_count = count;
}

tarn_status tarn_range_fetch(tarn_client *client, tarn_arena *arena, int64_t table_id,
                             const tarn_changes_options *options, tarn_plan *out, tarn_error *err)
{
    Tarn__V1__PlanChangesRequest request = TARN__V1__PLAN_CHANGES_REQUEST__INIT;
    tarn_plan plan = {0};

    if (!options->since)
        return fetch_snapshot(client, arena, table_id, options->until, out, err);
    request.table_id = table_id;
    request.since = *options->since;
    if (options->until) {
        request.end_case = TARN__V1__PLAN_CHANGES_REQUEST__END_UNTIL;
        request.until = *options->until;
    }
    TARN_TRY(tarn_plan_extend(client, arena, &request.base, &request.page_token, &plan, err));
    if (tarn_table_is_keyed(plan.table) && request.since >= 0)
        TARN_TRY(add_older_files(client, arena, options, &plan, err));
    put_in_order(&plan);
    *out = plan;
    return TARN_OK;
}
