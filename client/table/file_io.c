/* Reading and writing users' files, within a client's limits. */
#include "client/formats/files.h"
#include "client/table/table.h"

static tarn_files_limits limits_of(const tarn_client *client)
{
    return (tarn_files_limits){client->threads, client->memory_bytes, client->interrupt};
}

tarn_status tarn_file_read(tarn_client *client, tarn_strings paths,
                           const tarn_file_read_options *options, struct ArrowArrayStream *out,
                           tarn_error *err)
{
    static const tarn_file_read_options defaults = {0};
    const tarn_table_state *state = NULL;
    tarn_arena arena = {0};
    tarn_stream *rows;
    tarn_status status;

    if (!options)
        options = &defaults;
    if (options->table)
        TARN_TRY_DONE(tarn_table_load(options->table, &arena, &state, err));
    TARN_TRY_DONE(tarn_files_read(paths, options, state ? &state->definition : NULL,
                                  limits_of(client), &rows, err));
    status = tarn_stream_export(rows, options->string_views, out, err);
done:
    tarn_arena_free(&arena);
    return status;
}

tarn_status tarn_file_write(tarn_client *client, struct ArrowArrayStream *rows, const char *path,
                            const tarn_file_write_options *options, tarn_error *err)
{
    static const tarn_file_write_options defaults = {0};
    tarn_pool *pool = NULL;
    tarn_stream *stream = NULL;
    tarn_status status = tarn_pool_new(client->threads, &pool, err);

    if (status != TARN_OK) {
        rows->release(rows);
        return status;
    }
    tarn_pool_poll_while_waiting(pool, client->interrupt);
    TARN_TRY_DONE(tarn_stream_import(rows, pool, &stream, err));
    status =
        tarn_files_write(stream, path, options ? options : &defaults, pool, limits_of(client), err);
done:
    tarn_stream_close(stream);
    tarn_pool_free(pool);
    return status;
}
