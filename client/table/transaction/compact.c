#include "client/table/transaction/compact.h"

#include "client/table/scan/piece_reader.h"
#include "common/wire/message.h"

typedef struct {
    const tarn_operation *operation;
    tarn_reading reading;
    tarn_pieces *pieces; /* for each of the edit's compactions */
} compacting;

static bool is_small(const tarn_table_state *table, const tarn_planned_file *file)
{
    return (uint64_t)file->size < tarn_output_target_bytes(table) / 2;
}

static void choose_fully(void *context, const tarn_table_state *table,
                         tarn_planned_file *const *files, size_t count, bool *chosen)
{
    size_t small_count = 0;
    bool overlaps = false;

    (void)context;
    for (size_t i = 0; i < count; i++) {
        small_count += is_small(table, files[i]);
        overlaps |= i > 0 && !tarn_file_precedes(files[i - 1], files[i]);
    }
    /* One commit's files are as few as its writer could make them, unless they overlap. */
    bool is_one_commit = files[0]->added_version == files[count - 1]->added_version;
    for (size_t i = 0; i < count; i++) {
        if (tarn_table_is_keyed(table))
            chosen[i] = overlaps || (small_count > 1 && !is_one_commit);
        else
            chosen[i] = small_count > 1 && is_small(table, files[i]);
    }
}

/* Moves the chosen files to the front of the list. */
static tarn_status add_compaction(tarn_operation *operation, tarn_planned_file **files,
                                  const bool *chosen, size_t count, tarn_pieces *pieces,
                                  tarn_error *err)
{
    const tarn_table_state *table = operation->output.table;
    size_t input_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (chosen[i])
            files[input_count++] = files[i];
    }
    if (input_count == 0)
        return TARN_OK;

    Tarn__V1__Compaction *out = tarn_wire_new(operation->kept, &tarn__v1__compaction__descriptor);
    int64_t *ids = TARN_ARENA_NEW(operation->kept, int64_t, input_count);
    ProtobufCBinaryData partition = files[0]->partition;
    partition.data = tarn_arena_copy(operation->kept, partition.data, partition.len);
    if (!out || !ids || !partition.data)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < input_count; i++)
        ids[i] = files[i]->membership_id;
    out->partition = partition;
    out->bucket = files[0]->bucket;
    out->input_membership_ids = ids;
    out->n_input_membership_ids = input_count;
    /* A delete with a sequence must go on beating older rows that arrive late. */
    out->dropped_deletes =
        chosen[0] && tarn_table_is_keyed(table) && table->definition.sequence == TARN_NO_COLUMN;
    pieces += operation->edit.compaction_count;
    operation->edit.compactions[operation->edit.compaction_count++] = out;
    return tarn_pieces_cut(&operation->scratch, table, files, input_count, TARN_PIECES_UNDIVIDED,
                           pieces, err);
}

static tarn_status compact_bucket(void *context, size_t index, tarn_error *err)
{
    const compacting *job = context;
    const tarn_output *output = &job->operation->output;
    const Tarn__V1__Compaction *compaction = job->operation->edit.compactions[index];
    tarn_reading reading = job->reading;
    tarn_sink *sink = NULL;

    reading.is_partial = tarn_table_is_keyed(output->table) && !compaction->dropped_deletes;
    TARN_TRY(tarn_output_open(
        output, (tarn_group){tarn_wire_bytes(compaction->partition), compaction->bucket},
        reading.lane_bytes, &sink, err));
    tarn_status status = TARN_OK;
    for (size_t i = 0; status == TARN_OK && i < job->pieces[index].count; i++)
        status = tarn_piece_read(&reading, &job->pieces[index].items[i], sink, err);
    return tarn_sink_end(sink, status, err);
}

tarn_status tarn_compact_perform(tarn_operation *operation, void *policy, tarn_error *err)
{
    static const tarn_compaction_policy fully = {.choose = choose_fully};
    const tarn_compaction_policy *rule = policy ? policy : &fully;
    tarn_edit *edit = &operation->edit;
    compacting job = {.operation = operation};
    tarn_plan plan;

    TARN_TRY(tarn_change_view(operation->earlier, operation->client, &operation->scratch, NULL,
                              &plan, err));
    TARN_TRY(tarn_operation_target(operation, plan.table, err));
    bool *chosen = TARN_ARENA_NEW(&operation->scratch, bool, plan.file_count);
    job.pieces = TARN_ARENA_NEW(&operation->scratch, tarn_pieces, plan.file_count);
    edit->compactions = TARN_ARENA_NEW(operation->kept, Tarn__V1__Compaction *, plan.file_count);
    if (!chosen || !job.pieces || !edit->compactions)
        return tarn_fail_no_memory(err);
    for (size_t first = 0, count = 0; first < plan.file_count; first += count) {
        tarn_planned_file **files = plan.files + first;
        count = tarn_plan_group_length(files, plan.file_count - first);
        rule->choose(rule->context, plan.table, files, count, chosen + first);
        TARN_TRY(add_compaction(operation, files, chosen + first, count, job.pieces, err));
    }
    TARN_TRY(tarn_operation_reading(operation, &plan, &(tarn_scan_options){0},
                                    edit->compaction_count, &job.reading, err));
    return tarn_pool_run_lanes(operation->output.pool, job.reading.lanes, compact_bucket, &job,
                               edit->compaction_count, err);
}
