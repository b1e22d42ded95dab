#include "client/ingest/postgres/mirror.h"

#include "client/cli/console.h"

#include <stdarg.h>

#define CHECKPOINT_MAX_BYTES 1000000

tarn_status mirror_checkpoint(mirror *job, const mirror_state *state, int64_t time_us,
                              tarn_error *err)
{
    tarn_builder encoded = {0};

    mirror_state_encode(state, &encoded);
    tarn_status status = tarn_builder_check(&encoded, err);
    if (encoded.len > CHECKPOINT_MAX_BYTES)
        status = tarn_fail(err, TARN_TOO_LARGE,
                           "these tables have too many columns and partitions for one mirror: "
                           "divide them with --include and --name");
    if (status != TARN_OK) {
        tarn_builder_free(&encoded);
        return status;
    }
    tarn_builder_free(&job->checkpoint);
    job->checkpoint = encoded;
    TARN_TRY(ingest_boundary(job->pipeline, time_us, err));
    return ingest_commit(job->pipeline, err);
}

void mirror_say_once(mirror *job, const char *format, ...)
{
    char text[TARN_ERROR_MAX_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (job->said.len > 0 && memmem(job->said.data, job->said.len, text, strlen(text) + 1))
        return;
    tarn_builder_append(&job->said, text, strlen(text) + 1);
    cli_say("%s", text);
}

void mirror_say_skipped(mirror *job, const mirror_catalog *catalog)
{
    const char *notices = (const char *)catalog->skipped.data;

    for (size_t at = 0; at < catalog->skipped.len; at += strlen(notices + at) + 1)
        mirror_say_once(job, "%s", notices + at);
}
