/* Splits: part of a scan as bytes, with all that another process needs to read it. */
#include "client/table/scan/scan.h"
#include "common/wire/message.h"
#include "tarn/v1/handoff.pb-c.h"

size_t tarn_scan_split_count(const tarn_scan *scan)
{
    return scan->split_count;
}

/* Shares of the same files are neighbours, and list them once. */
static tarn_status encode_pieces(tarn_arena *arena, const tarn_piece *pieces, size_t count,
                                 Tarn__V1__Split *split, tarn_error *err)
{
    split->spans = tarn_wire_new_list(arena, &tarn__v1__split_span__descriptor, count);
    if (!split->spans)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || pieces[i].index == 0) {
            Tarn__V1__SplitSpan *span = split->spans[split->n_spans++];
            span->files = pieces[i].files;
            span->n_files = pieces[i].file_count;
            span->merged = pieces[i].is_merged;
            span->share_count = pieces[i].count;
            span->first_share = pieces[i].index;
        }
        split->spans[split->n_spans - 1]->last_share = pieces[i].index;
    }
    return TARN_OK;
}

static tarn_status encode_split(tarn_arena *arena, tarn_scan *scan, size_t index, tarn_blob *out,
                                tarn_error *err)
{
    Tarn__V1__Split split = TARN__V1__SPLIT__INIT;
    const tarn_schema *schema = &scan->query.schema;
    size_t first = index ? scan->split_ends[index - 1] : 0;

    split.table = (Tarn__V1__Table *)scan->plan.table->message;
    split.locations = scan->plan.locations;
    split.n_locations = scan->plan.location_count;
    split.where = tarn_request_text(scan->where);
    split.no_pruning = scan->no_pruning;
    split.limit = scan->limit;
    split.leased_us = tarn_lease_share(&scan->lease);
    split.columns = TARN_ARENA_NEW(arena, char *, schema->child_count);
    if (!split.columns)
        return tarn_fail_no_memory(err);
    for (; split.n_columns < schema->child_count; split.n_columns++)
        split.columns[split.n_columns] = tarn_request_text(schema->children[split.n_columns].name);
    TARN_TRY(encode_pieces(arena, scan->pieces.items + first, scan->split_ends[index] - first,
                           &split, err));
    return tarn_blob_pack(&split.base, out, err);
}

tarn_status tarn_scan_split(tarn_scan *scan, size_t index, tarn_blob *out, tarn_error *err)
{
    tarn_arena arena = {0};

    if (index >= scan->split_count)
        return tarn_fail(err, TARN_INVALID, "there is no split %zu: the scan has %zu", index,
                         scan->split_count);
    tarn_status status = encode_split(&arena, scan, index, out, err);
    tarn_arena_free(&arena);
    return status;
}

static bool is_sound(const Tarn__V1__SplitSpan *span, const tarn_plan *plan)
{
    for (size_t i = 0; i < span->n_files; i++) {
        if (span->files[i]->location >= plan->location_count || span->files[i]->rows <= 0 ||
            span->files[i]->size <= 0)
            return false;
    }
    return span->n_files > 0 && span->first_share <= span->last_share &&
           span->last_share < span->share_count && span->share_count <= TARN_PIECES_MAX_SHARES &&
           (!span->merged || tarn_table_is_keyed(plan->table));
}

static tarn_status decode_pieces(tarn_scan *scan, const Tarn__V1__Split *split, tarn_error *err)
{
    tarn_plan *plan = &scan->plan;
    size_t file_count = 0;
    size_t piece_count = 0;

    for (size_t i = 0; i < split->n_spans; i++) {
        if (!is_sound(split->spans[i], plan))
            return tarn_fail(err, TARN_INVALID, "the split is damaged");
        file_count += split->spans[i]->n_files;
        piece_count += split->spans[i]->last_share - split->spans[i]->first_share + 1;
    }
    plan->files = TARN_ARENA_NEW(&scan->arena, tarn_planned_file *, file_count);
    scan->pieces.items = TARN_ARENA_NEW(&scan->arena, tarn_piece, piece_count);
    if (!plan->files || !scan->pieces.items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < split->n_spans; i++) {
        const Tarn__V1__SplitSpan *span = split->spans[i];
        uint64_t bytes = tarn_files_bytes(span->files, span->n_files) / span->share_count;
        for (size_t f = 0; f < span->n_files; f++)
            plan->files[plan->file_count++] = span->files[f];
        for (uint32_t share = span->first_share; share <= span->last_share; share++)
            scan->pieces.items[scan->pieces.count++] = (tarn_piece){
                span->files, span->n_files, span->merged, share, span->share_count, bytes};
    }
    scan->is_split = true;
    return TARN_OK;
}

static tarn_status decode_split(tarn_scan *scan, const tarn_blob *blob, tarn_error *err)
{
    Tarn__V1__Split *split = NULL;

    TARN_TRY(tarn_wire_unpack(&scan->arena, &tarn__v1__split__descriptor,
                              (tarn_bytes){blob->data, blob->len}, &split, err));
    TARN_TRY(tarn_table_state_decode(&scan->arena, split->table, &scan->plan.table, err));
    scan->plan.locations = split->locations;
    scan->plan.location_count = split->n_locations;
    TARN_TRY(decode_pieces(scan, split, err));
    tarn_lease_join(&scan->lease, split->leased_us);

    tarn_scan_options options = {
        .columns = &(tarn_strings){(const char *const *)split->columns, split->n_columns},
        .where = *split->where ? split->where : NULL,
        .limit = &split->limit,
        .no_pruning = split->no_pruning,
    };
    return tarn_scan_bind(scan, &options, err);
}

tarn_status tarn_scan_open_split(tarn_client *client, const tarn_blob *split, tarn_scan **out,
                                 tarn_error *err)
{
    tarn_scan *scan = NULL;

    TARN_TRY(tarn_scan_new(client, &scan, err));
    tarn_status status = decode_split(scan, split, err);
    if (status == TARN_OK)
        *out = scan;
    else
        tarn_scan_close(scan);
    return status;
}
