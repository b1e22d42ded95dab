#include "client/table/write/rejects.h"

#include "client/compute/spill.h"
#include "client/include/tarn.h"
#include "client/table/report.h"
#include "common/base/clock.h"
#include "common/base/utf8.h"

#include <assert.h>
#include <stdlib.h>

#define ROW_OVERHEAD_BYTES 256

struct tarn_rejects {
    tarn_stream stream; /* gives those that were spilled, then those that wait */
    tarn_arena arena;
    tarn_schema schema;
    const char *table_name;
    const char *commit_id;
    int64_t time_us;
    const char *first_reason;
    tarn_appender *waiting;
    size_t waiting_bytes;
    tarn_spill *spill;
    tarn_builder blocks;
    tarn_run *run;
};

static tarn_status next_batch(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    tarn_rejects *self = (tarn_rejects *)stream;
    tarn_chunk chunk = {0};

    if (!self->run)
        TARN_TRY(tarn_spill_open_run(self->spill, &self->schema, NULL,
                                     tarn_builder_bytes(&self->blocks), &self->run, err));
    assert(self->run);
    TARN_TRY(self->run->next(self->run, SIZE_MAX, &chunk, err));
    *out = chunk.batch;
    if (*out || tarn_appender_length(self->waiting) == 0)
        return TARN_OK;
    return tarn_appender_finish(self->waiting, out, err);
}

tarn_status tarn_rejects_new(const char *table_name, const char *commit_id, tarn_rejects **out,
                             tarn_error *err)
{
    tarn_rejects *self = malloc(sizeof *self);
    tarn_status status = TARN_OK;

    if (!self)
        return tarn_fail_no_memory(err);
    *self = (tarn_rejects){.stream = {.schema = &self->schema, .next = next_batch},
                           .table_name = table_name,
                           .commit_id = commit_id,
                           .time_us = tarn_clock_wall_us()};
    TARN_TRY_DONE(tarn_schema_parse(&self->arena, TARN_QUARANTINE_SCHEMA, &self->schema, err));
    TARN_TRY_DONE(tarn_appender_new(&self->schema, &self->waiting, err));
    TARN_TRY_DONE(tarn_spill_new(&self->spill, err));
    *out = self;
    self = NULL;
done:
    tarn_rejects_free(self);
    return status;
}

static tarn_status spill_waiting(tarn_rejects *self, tarn_error *err)
{
    tarn_spill_sink spilling =
        tarn_spill_sink_to(self->spill, TARN_SPILL_BLOCK_BYTES, &self->blocks);
    tarn_batch *rows = NULL;

    TARN_TRY(tarn_appender_finish(self->waiting, &rows, err));
    tarn_status status = spilling.sink.write(&spilling.sink, rows, err);
    tarn_column_release(rows);
    self->waiting_bytes = 0;
    return status;
}

tarn_status tarn_rejects_add(tarn_rejects *rejects, const tarn_reject *reject, tarn_error *err)
{
    tarn_bytes record = reject->record;
    bool is_text = tarn_utf8_valid_prefix(record.data, record.len) == record.len;
    tarn_report_row row = {.rows = rejects->waiting};

    tarn_report_integer(&row, rejects->time_us);
    tarn_report_text(&row, rejects->table_name);
    tarn_report_text(&row, rejects->commit_id);
    tarn_appender_value(tarn_report_cell(&row), &reject->source);
    tarn_report_integer(&row, reject->position);
    tarn_report_text(&row, reject->reason);
    tarn_appender_value(tarn_report_cell(&row), &(tarn_value){!is_text, .bytes = record});
    tarn_appender_value(tarn_report_cell(&row), &(tarn_value){is_text, .bytes = record});
    tarn_report_end(&row);
    if (!rejects->first_reason &&
        !(rejects->first_reason = tarn_arena_string(&rejects->arena, reject->reason)))
        return tarn_fail_no_memory(err);
    rejects->waiting_bytes += ROW_OVERHEAD_BYTES + strlen(reject->reason) + record.len;
    return rejects->waiting_bytes < TARN_SPILL_BLOCK_BYTES ? TARN_OK : spill_waiting(rejects, err);
}

const char *tarn_rejects_first_reason(const tarn_rejects *rejects)
{
    return rejects ? rejects->first_reason : NULL;
}

tarn_stream *tarn_rejects_stream(tarn_rejects *rejects)
{
    return &rejects->stream;
}

void tarn_rejects_free(tarn_rejects *rejects)
{
    if (!rejects)
        return;
    tarn_run_close(rejects->run);
    tarn_spill_free(rejects->spill);
    tarn_builder_free(&rejects->blocks);
    tarn_appender_free(rejects->waiting);
    tarn_arena_free(&rejects->arena);
    free(rejects);
}
