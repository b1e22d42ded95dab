/* One file after another, as one stream. */
#include "client/formats/file_reader.h"
#include "client/formats/files.h"
#include "client/formats/path.h"
#include "common/base/ascii.h"

#include <stdlib.h>

#define READ_AHEAD_SHARE 4 /* of the memory budget */

typedef struct {
    tarn_stream base;
    tarn_arena arena;
    tarn_reading reading;
    tarn_path *files;
    size_t file_count;
    size_t opened;
    tarn_file_input *input; /* these two are of the file that was opened last */
    tarn_file_reader *reader;
    tarn_schema inferred;
    tarn_target target;
    tarn_error failure;
} file_stream;

static void close_file(file_stream *stream)
{
    if (stream->reader)
        stream->reader->close(stream->reader);
    tarn_file_input_close(stream->input);
    stream->reader = NULL;
    stream->input = NULL;
}

static tarn_status open_next_file(file_stream *stream, tarn_error *err)
{
    tarn_reading *reading = &stream->reading;
    const char *path = stream->files[stream->opened].path;
    tarn_format format = reading->options.format;

    close_file(stream);
    if (stream->opened++ > 0)
        reading->earlier_bytes += stream->files[stream->opened - 2].size;
    TARN_TRY(tarn_file_input_open(path, reading->interrupt, &stream->input, err));
    if (format == TARN_FORMAT_AUTO)
        format = tarn_file_input_is_parquet(stream->input) ? TARN_FORMAT_PARQUET
                                                           : tarn_path_format(path);
    if (format == TARN_FORMAT_PARQUET)
        return tarn_parquet_file_open(reading, stream->input, &stream->reader, err);
    return tarn_text_reader_open(reading, stream->input, format,
                                 stream->target.arena ? &stream->target : NULL, &stream->reader,
                                 err);
}

/* Spark and Hive move a column's values out of the files, into folders such as `region=eu`. */
static tarn_status check_folders(const file_stream *stream, const tarn_schema *columns,
                                 tarn_error *err)
{
    const tarn_path *file = &stream->files[stream->opened - 1];
    char name[TARN_FIELD_NAME_MAX_BYTES];

    for (const char *folder = file->below; strchr(folder, '/'); folder = strchr(folder, '/') + 1) {
        size_t len = strcspn(folder, "=/");
        if (folder[len] != '=' || len == 0 || len >= sizeof name)
            continue;
        memcpy(name, folder, len);
        name[len] = '\0';
        if (!tarn_schema_find(columns, name))
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "%s has its column '%s' only in its folder's name, where it would be "
                             "lost; save the files with that column, or name them one by one to "
                             "read them without it",
                             file->path, name);
    }
    return TARN_OK;
}

static tarn_status bind_file(file_stream *stream, tarn_error *err)
{
    const tarn_schema *own = stream->reader->schema;

    TARN_TRY(stream->reader->bind(stream->reader, &stream->target, err));
    if (stream->target.ignores_others)
        return TARN_OK;
    return check_folders(stream, own ? own : &stream->target.output, err);
}

static tarn_status infer(file_stream *stream, tarn_error *err)
{
    bool all = stream->reading.options.schema_only;
    tarn_guess columns = {0};
    tarn_status status;

    if (stream->reader->schema)
        return tarn_type_copy(&stream->arena, stream->reader->schema, &stream->inferred, err);
    TARN_TRY_DONE(stream->reader->guess(stream->reader, all, &columns, err));
    while (all && stream->opened < stream->file_count) {
        TARN_TRY_DONE(open_next_file(stream, err));
        if (stream->reader->schema)
            TARN_TRY_DONE(tarn_fail(err, TARN_INVALID,
                                    "cannot infer one schema from both text and Parquet (%s)",
                                    tarn_file_input_name(stream->input)));
        TARN_TRY_DONE(stream->reader->guess(stream->reader, true, &columns, err));
    }
    status = tarn_guess_schema(&columns, &stream->reading, &stream->arena, &stream->inferred, err);
    if (status != TARN_OK)
        tarn_error_prefix(err, "%s", tarn_file_input_name(stream->input));
done:
    tarn_guess_free(&columns);
    return status;
}

static tarn_status advance(file_stream *stream, tarn_batch **out, tarn_error *err)
{
    for (*out = NULL; stream->reader;) {
        TARN_TRY(stream->reader->next(stream->reader, out, err));
        if (*out)
            break;
        close_file(stream);
        if (stream->opened < stream->file_count) {
            TARN_TRY(open_next_file(stream, err));
            TARN_TRY(bind_file(stream, err));
        }
    }
    return TARN_OK;
}

static tarn_status next(tarn_stream *base, tarn_batch **out, tarn_error *err)
{
    file_stream *stream = (file_stream *)base;
    tarn_error *failure = &stream->failure;

    if (failure->status == TARN_OK)
        failure->status = advance(stream, out, failure);
    return failure->status == TARN_OK ? TARN_OK : tarn_error_copy(err, failure);
}

static void close_stream(tarn_stream *base)
{
    file_stream *stream = (file_stream *)base;

    close_file(stream);
    tarn_pool_free(stream->reading.pool);
    tarn_arena_free(&stream->arena);
    free(stream);
}

static tarn_status keep_options(tarn_arena *arena, tarn_file_read_options *options, tarn_error *err)
{
    char mark = options->thousands;

    if (options->format == TARN_FORMAT_TABLE)
        return tarn_fail(err, TARN_INVALID, "the table format is only for output");
    if (mark == (options->decimal_comma ? ',' : '.') || tarn_ascii_is_digit(mark))
        return tarn_fail(err, TARN_INVALID, "--thousands cannot be a digit or the decimal mark%s",
                         mark == '.' ? "; add --decimal-comma" : "");
    if ((options->encoding && !(options->encoding = tarn_arena_string(arena, options->encoding))) ||
        (options->null_text &&
         !(options->null_text = tarn_arena_string(arena, options->null_text))) ||
        (options->skip_lines &&
         !(options->skip_lines = tarn_arena_copy(arena, options->skip_lines, sizeof(size_t)))))
        return tarn_fail_no_memory(err);
    return TARN_OK;
}

static uint64_t total_size(const tarn_path *files, size_t count)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        if (files[i].size == 0)
            return 0;
        total += files[i].size;
    }
    return total;
}

static tarn_status start(file_stream *stream, tarn_strings paths, const tarn_definition *table,
                         tarn_error *err)
{
    tarn_arena *arena = &stream->arena;
    tarn_reading *reading = &stream->reading;

    TARN_TRY(keep_options(arena, &reading->options, err));
    TARN_TRY(tarn_path_expand(arena, paths, reading->interrupt, &stream->files, &stream->file_count,
                              err));
    reading->total_bytes = total_size(stream->files, stream->file_count);
    if (table)
        TARN_TRY(tarn_target_of_table(arena, table, reading->options.mode, &stream->target, err));
    TARN_TRY(open_next_file(stream, err));
    if (!table) {
        TARN_TRY(infer(stream, err));
        TARN_TRY(check_folders(stream, &stream->inferred, err));
        TARN_TRY(tarn_target_of_schema(arena, &stream->inferred, &stream->target, err));
    }
    if (table || !reading->options.schema_only)
        TARN_TRY(bind_file(stream, err));
    stream->base.schema = stream->target.first_file ? &stream->target.output : &stream->inferred;
    if (reading->options.schema_only)
        close_file(stream);
    return TARN_OK;
}

tarn_status tarn_files_read(tarn_strings paths, const tarn_file_read_options *options,
                            const tarn_definition *table, tarn_files_limits limits,
                            tarn_stream **out, tarn_error *err)
{
    file_stream *stream = calloc(1, sizeof *stream);
    tarn_status status = TARN_OK;

    if (!stream)
        return tarn_fail_no_memory(err);
    stream->base = (tarn_stream){.next = next, .close = close_stream};
    stream->reading = (tarn_reading){.options = *options,
                                     .interrupt = limits.interrupt,
                                     .memory_bytes = limits.memory_bytes / READ_AHEAD_SHARE};
    if (limits.threads > 1)
        status = tarn_pool_new(limits.threads, &stream->reading.pool, err);
    if (stream->reading.pool)
        tarn_pool_poll_while_waiting(stream->reading.pool, limits.interrupt);
    if (status == TARN_OK)
        status = start(stream, paths, table, err);
    if (status == TARN_OK)
        *out = &stream->base;
    else
        close_stream(&stream->base);
    return status;
}
