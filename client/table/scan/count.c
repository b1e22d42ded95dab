#include "client/table/scan/count.h"

#include "client/table/scan/piece_reader.h"

typedef struct {
    tarn_sink sink;
    uint64_t rows;
} tally;

typedef struct {
    tarn_scan *scan;
    tarn_reading reading;
    tarn_pieces pieces;
    uint64_t *rows;
} counting;

static const tarn_narrow_options no_columns = {.columns = &(tarn_strings){0}};

static tarn_status add_rows(tarn_sink *sink, const tarn_batch *batch, tarn_error *err)
{
    (void)err;
    ((tally *)sink)->rows += batch->length;
    return TARN_OK;
}

static tarn_status count_piece(void *context, size_t index, tarn_error *err)
{
    const counting *job = context;
    const tarn_piece *piece = &job->pieces.items[index];
    tally counted = {.sink.write = add_rows};

    if (tarn_scan_is_plain(job->scan) && (job->scan->cuts_evenly || piece->count == 1))
        counted.rows = tarn_piece_rows(piece);
    else
        TARN_TRY(tarn_piece_read(&job->reading, piece, &counted.sink, err));
    job->rows[index] = counted.rows;
    tarn_lease_keep(tarn_scan_lease(job->scan), false);
    return TARN_OK;
}

tarn_status tarn_count_pieces(tarn_scan *scan, tarn_pieces pieces, uint64_t *rows, tarn_error *err)
{
    counting job = {.pieces = pieces};
    tarn_status status = TARN_OK;

    job.rows = rows;
    TARN_TRY(tarn_scan_narrow(scan, &no_columns, &job.scan, err));
    job.scan->limit = UINT64_MAX;
    TARN_TRY_DONE(
        tarn_scan_reading(job.scan, pieces, scan->client->memory_bytes, &job.reading, err));
    job.reading.skips_key = true;
    status = tarn_pool_run_lanes(job.reading.pool, job.reading.lanes, count_piece, &job,
                                 pieces.count, err);
done:
    tarn_pool_free(job.reading.pool);
    tarn_scan_close(job.scan);
    return tarn_lease_explain(tarn_scan_lease(scan), status, err);
}

/* A read in order stops at the limit. */
static tarn_status count_in_order(tarn_scan *scan, uint64_t *out, tarn_error *err)
{
    tally counted = {.sink.write = add_rows};
    tarn_scan *bare = NULL;
    tarn_stream *rows = NULL;
    tarn_status status = TARN_OK;

    TARN_TRY(tarn_scan_narrow(scan, &no_columns, &bare, err));
    TARN_TRY_DONE(tarn_scan_stream(bare, scan->client->memory_bytes, &rows, err));
    TARN_TRY_DONE(tarn_sink_fill(&counted.sink, rows, err));
    *out = counted.rows;
done:
    tarn_stream_close(rows);
    tarn_scan_close(bare);
    return status;
}

tarn_status tarn_scan_count(tarn_scan *scan, uint64_t *out, tarn_error *err)
{
    tarn_size size = tarn_scan_size(scan);

    if (!size.is_exact)
        return count_in_order(scan, out, err);
    *out = size.rows;
    return TARN_OK;
}
