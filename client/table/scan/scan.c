#include "client/table/scan/scan.h"

#include "client/arrow/export.h"
#include "client/table/report.h"
#include "client/table/scan/collect.h"
#include "client/table/scan/ordered.h"
#include "common/wire/message.h"

#include <stdlib.h>

/* Splits grow until there are this few, or until they have this much of the files. */
#define ENOUGH_SPLITS 256
#define MAX_SPLIT_BYTES (128 * TARN_MIB)

/* A read this large takes its lease before it starts. */
#define LONG_READ_BYTES (256 * TARN_MIB)
#define LONG_READ_FILES 2000

#define COLLECTING_LANE_BYTES TARN_GIB
/* Lanes mostly wait for a remote store, so more of them run than there are processors. */
#define MIN_REMOTE_LANES 8

tarn_status tarn_scan_new(tarn_client *client, tarn_scan **out, tarn_error *err)
{
    tarn_scan *scan = calloc(1, sizeof *scan);

    if (!scan)
        return tarn_fail_no_memory(err);
    atomic_init(&scan->references, 1);
    scan->client = tarn_client_retain(client);
    tarn_lease_init(&scan->lease, client, &scan->plan);
    *out = scan;
    return TARN_OK;
}

void tarn_scan_close(tarn_scan *scan)
{
    if (!scan || atomic_fetch_sub(&scan->references, 1) > 1)
        return;
    tarn_lease_end(&scan->lease);
    tarn_arena_free(&scan->arena);
    tarn_client_close(scan->client);
    free(scan);
}

static tarn_status divide_into_splits(tarn_scan *scan, tarn_error *err)
{
    const tarn_plan *plan = &scan->plan;
    uint64_t split_bytes =
        TARN_MIN(tarn_files_bytes(plan->files, plan->file_count) / ENOUGH_SPLITS, MAX_SPLIT_BYTES);

    if (!scan->is_split)
        TARN_TRY(tarn_pieces_cut(&scan->arena, plan->table, plan->files, plan->file_count,
                                 scan->query.is_lookup ? TARN_PIECES_UNDIVIDED : split_bytes,
                                 &scan->pieces, err));
    scan->split_ends = TARN_ARENA_NEW(&scan->arena, size_t, scan->pieces.count);
    if (!scan->split_ends)
        return tarn_fail_no_memory(err);
    /* Processes that read apart cannot share a limit. */
    if (scan->limit < UINT64_MAX)
        split_bytes = UINT64_MAX;
    for (size_t i = 0, bytes = 0; i < scan->pieces.count; i++) {
        const tarn_piece *piece = &scan->pieces.items[i];
        bytes += piece->bytes;
        if (bytes >= split_bytes || i + 1 == scan->pieces.count) {
            scan->split_ends[scan->split_count++] = i + 1;
            bytes = 0;
        }
    }
    return TARN_OK;
}

tarn_status tarn_scan_bind(tarn_scan *scan, const tarn_scan_options *options, tarn_error *err)
{
    scan->no_pruning = options->no_pruning;
    scan->limit = options->limit ? *options->limit : UINT64_MAX;
    if (options->where && !(scan->where = tarn_arena_string(&scan->arena, options->where)))
        return tarn_fail_no_memory(err);
    TARN_TRY(tarn_query_bind(&scan->arena, scan->plan.table, options, &scan->query, err));
    return divide_into_splits(scan, err);
}

tarn_status tarn_scan_open(tarn_table *table, const tarn_scan_options *options, tarn_scan **out,
                           tarn_error *err)
{
    static const tarn_scan_options defaults;
    tarn_scan *scan = NULL;

    options = options ? options : &defaults;
    TARN_TRY(tarn_scan_new(table->client, &scan, err));
    tarn_status status =
        tarn_plan_fetch(table->client, &scan->arena, table->id, options, &scan->plan, err);
    if (status == TARN_OK)
        status = tarn_scan_bind(scan, options, err);
    if (status == TARN_OK)
        *out = scan;
    else
        tarn_scan_close(scan);
    return status;
}

int64_t tarn_scan_version(const tarn_scan *scan)
{
    return scan->plan.table->message->version;
}

tarn_status tarn_scan_schema(tarn_scan *scan, struct ArrowSchema *out, tarn_error *err)
{
    return tarn_export_schema(&scan->query.schema, false, out, err);
}

/* One read of a scan. */
typedef struct {
    tarn_stream stream;
    tarn_scan *scan;
    tarn_arena arena;
    tarn_pieces pieces;
    tarn_reading reading;
    tarn_stream *rows;
} pass;

static tarn_status count_lanes(const pass *self, size_t *out, tarn_error *err)
{
    const tarn_scan *scan = self->scan;
    tarn_store *store = NULL;
    bool merges = false;

    *out = scan->client->threads;
    if (scan->plan.location_count == 0)
        return TARN_OK;
    TARN_TRY(tarn_client_store(scan->client, scan->plan.locations[0], &store, err));
    for (size_t i = 0; i < self->pieces.count; i++)
        merges |= self->pieces.items[i].is_merged;
    if (tarn_store_is_remote(store))
        *out = TARN_MAX(2 * *out, merges ? 0 : MIN_REMOTE_LANES);
    return TARN_OK;
}

/* A budget of 0 is for collecting. Pieces are then only cut to keep the threads equally busy. */
static tarn_status prepare_pass(pass *self, size_t memory_bytes, tarn_error *err)
{
    tarn_scan *scan = self->scan;
    const tarn_plan *plan = &scan->plan;
    size_t threads = 0;

    self->pieces = scan->pieces;
    if (memory_bytes == 0 && !scan->is_split && !scan->query.is_lookup)
        TARN_TRY(tarn_pieces_cut(&self->arena, plan->table, plan->files, plan->file_count,
                                 tarn_files_bytes(plan->files, plan->file_count) / 2 /
                                     scan->client->threads,
                                 &self->pieces, err));
    TARN_TRY(count_lanes(self, &threads, err));

    size_t lanes =
        tarn_reading_lanes(threads, self->pieces.count, memory_bytes ? memory_bytes / 2 : SIZE_MAX);
    self->reading = (tarn_reading){
        .client = scan->client,
        .plan = plan,
        .query = &scan->query,
        .interrupt = &scan->client->interrupt,
        .lanes = lanes,
        .lane_bytes = memory_bytes ? memory_bytes / 2 / lanes : COLLECTING_LANE_BYTES,
        .limit = scan->limit,
    };
    TARN_TRY(tarn_pool_new(threads, &self->reading.pool, err));
    tarn_pool_poll_while_waiting(self->reading.pool, scan->client->interrupt);
    return TARN_OK;
}

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    const pass *self = (pass *)stream;

    tarn_lease_keep(&self->scan->lease, false);
    return tarn_lease_explain(&self->scan->lease, self->rows->next(self->rows, out, err), err);
}

static void close_pass(tarn_stream *stream)
{
    pass *self = (pass *)stream;

    tarn_stream_close(self->rows);
    tarn_pool_free(self->reading.pool);
    tarn_arena_free(&self->arena);
    tarn_scan_close(self->scan);
    free(self);
}

static bool is_long(const tarn_scan *scan)
{
    return !scan->query.is_lookup && scan->limit == UINT64_MAX &&
           (scan->plan.file_count >= LONG_READ_FILES ||
            tarn_files_bytes(scan->plan.files, scan->plan.file_count) >= LONG_READ_BYTES);
}

static tarn_status open_pass(tarn_scan *scan, size_t memory_bytes, pass **out, tarn_error *err)
{
    pass *self = calloc(1, sizeof *self);

    if (!self)
        return tarn_fail_no_memory(err);
    atomic_fetch_add(&scan->references, 1);
    self->stream = (tarn_stream){&scan->query.schema, next_batch, close_pass};
    self->scan = scan;
    tarn_lease_keep(&scan->lease, is_long(scan));
    tarn_status status = prepare_pass(self, memory_bytes, err);
    if (status == TARN_OK && memory_bytes > 0)
        status = tarn_ordered_open(&self->reading, self->pieces, &self->rows, err);
    if (status == TARN_OK)
        *out = self;
    else
        close_pass(&self->stream);
    return status;
}

tarn_status tarn_scan_stream(tarn_scan *scan, size_t memory_bytes, tarn_stream **out,
                             tarn_error *err)
{
    pass *opened = NULL;

    TARN_TRY(open_pass(scan, memory_bytes, &opened, err));
    *out = &opened->stream;
    return TARN_OK;
}

tarn_status tarn_scan_read(tarn_scan *scan, const tarn_read_options *options,
                           struct ArrowArrayStream *out, tarn_error *err)
{
    bool collects = options && options->collect;
    bool string_views = options && options->string_views;
    pass *opened = NULL;

    TARN_TRY(open_pass(scan, collects ? 0 : scan->client->memory_bytes, &opened, err));
    if (!collects)
        return tarn_stream_export(&opened->stream, string_views, out, err);
    tarn_status status = tarn_collect(&opened->reading, opened->pieces, string_views, out, err);
    close_pass(&opened->stream);
    return tarn_lease_explain(&scan->lease, status, err);
}

static tarn_status fill_files(void *context, tarn_arena *scratch, tarn_appender *rows,
                              tarn_error *err)
{
    const tarn_plan *plan = context;
    tarn_builder text = {0};
    tarn_status status = TARN_OK;

    (void)scratch;
    for (size_t i = 0; status == TARN_OK && i < plan->file_count; i++) {
        const tarn_planned_file *file = plan->files[i];
        tarn_report_row row = {.rows = rows};
        text.len = 0;
        tarn_builder_printf(&text, "%s/%s", plan->locations[file->location], file->key);
        tarn_report_text(&row, tarn_builder_string(&text));
        text.len = 0;
        status = tarn_partition_format(&plan->table->definition, tarn_wire_bytes(file->partition),
                                       &text, err);
        tarn_report_text(&row, tarn_builder_string(&text));
        tarn_report_integer(&row, file->bucket);
        tarn_report_integer(&row, file->rows);
        tarn_report_integer(&row, file->size);
        tarn_report_integer(&row, file->added_version);
        tarn_report_end(&row);
    }
    if (status == TARN_OK)
        status = tarn_builder_check(&text, err);
    tarn_builder_free(&text);
    return status;
}

tarn_status tarn_scan_files(tarn_scan *scan, struct ArrowArrayStream *out, tarn_error *err)
{
    return tarn_report(
        "path string, partition string, bucket int64, rows int64, bytes int64, version int64",
        fill_files, &scan->plan, out, err);
}
