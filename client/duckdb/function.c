/*
 * DuckDB binds a call once, and may run it many times. A run is one stream, which libtarn's threads
 * fill ahead within its memory budget. DuckDB's threads each take a batch of it in turn, so a plan
 * with a single thread still decodes in parallel, and sees the rows in order.
 */
#include "client/duckdb/function.h"

#include "client/duckdb/vector.h"
#include "common/base/arithmetic.h"

#include <stdlib.h>

/* Each thread should have this many rows to work on. */
#define ROWS_A_THREAD 32768

typedef struct {
    const duck_function *function;
    duck_session *session;
} registration;

typedef struct {
    const duck_function *function;
    duck_session *session;
    tarn_arena arena;
    duck_request request;
    duck_shape schema;
    duck_member member;
    bool reads_latest;
} call;

typedef struct {
    duck_session *session;
    tarn_arena arena;
    duck_shape schema;
    pthread_mutex_t lock;
    struct ArrowArrayStream stream;
} run;

typedef struct {
    struct ArrowArray batch;
    size_t next_row;
} cursor;

static void release_stream(struct ArrowArrayStream *stream)
{
    if (stream->release)
        stream->release(stream);
}

static tarn_status read_stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out,
                                      tarn_error *err)
{
    if (stream->get_schema(stream, out) != 0)
        return tarn_fail(err, TARN_INTERNAL, "%s", stream->get_last_error(stream));
    return TARN_OK;
}

static tarn_status describe(const call *self, duckdb_bind_info info, struct ArrowSchema *out,
                            tarn_error *err)
{
    const duck_function *function = self->function;
    struct ArrowArrayStream report = {0};
    tarn_scan *scan = NULL;
    tarn_status status = TARN_OK;

    if (function->schema)
        return tarn_arrow_schema_parse(function->schema, out, err);
    if (function->scan) {
        TARN_TRY(function->scan(&self->request, NULL, &scan, err));
        duckdb_bind_set_cardinality(info, tarn_scan_size(scan).rows, false);
        status = tarn_scan_schema(scan, out, err);
    } else {
        TARN_TRY(function->report(&self->request, &report, err));
        status = read_stream_schema(&report, out, err);
    }
    release_stream(&report);
    tarn_scan_close(scan);
    return status;
}

/* Takes the Arrow schema. */
static tarn_status keep_schema(tarn_arena *arena, struct ArrowSchema *schema, duck_shape *out,
                               tarn_error *err)
{
    tarn_status status = duck_shape_read(arena, schema, out, err);

    schema->release(schema);
    return status;
}

static tarn_status prepare_call(call *self, duckdb_bind_info info, tarn_error *err)
{
    duck_request *request = &self->request;
    const tarn_at *at = &request->arguments.at;
    struct ArrowSchema schema;

    TARN_TRY(duck_arguments_read(&self->arena, info, &request->arguments, err));
    TARN_TRY(duck_session_client(self->session, &request->client, err));
    if (request->arguments.table)
        TARN_TRY(tarn_table_open(request->client, request->arguments.table, &request->table, err));
    TARN_TRY(describe(self, info, &schema, err));
    TARN_TRY(keep_schema(&self->arena, &schema, &self->schema, err));
    for (size_t i = 0; i < self->schema.child_count; i++) {
        duckdb_logical_type type = NULL;
        TARN_TRY(duck_shape_type(&self->schema.children[i], &type, err));
        duckdb_bind_add_result_column(info, self->schema.children[i].name, type);
        duckdb_destroy_logical_type(&type);
    }
    self->reads_latest = self->function->parameters & (DUCK_AT | DUCK_RANGE) && !at->version &&
                         !at->tag && !at->as_of;
    if (self->reads_latest)
        duck_session_join(self->session, &self->member, request->table);
    return TARN_OK;
}

static void free_call(void *data)
{
    call *self = data;

    duck_session_leave(self->session, &self->member);
    tarn_table_close(self->request.table);
    duck_session_release(self->session);
    tarn_arena_free(&self->arena);
    free(self);
}

static const char *explain(const duck_function *function, tarn_error *err)
{
    tarn_error_prefix(err, "%s", function->name);
    return err->message;
}

static void bind_call(duckdb_bind_info info)
{
    const registration *registered = duckdb_bind_get_extra_info(info);
    call *self = malloc(sizeof *self);
    tarn_error err;

    if (self) {
        *self =
            (call){registered->function, duck_session_retain(registered->session), .arena = {0}};
        duckdb_bind_set_bind_data(info, self, free_call);
    }
    if ((self ? prepare_call(self, info, &err) : tarn_fail_no_memory(&err)) != TARN_OK)
        duckdb_bind_set_error(info, explain(registered->function, &err));
}

static tarn_status open_scan(run *self, const duck_function *function, const duck_request *request,
                             const duck_shape *const *columns, duckdb_init_info info,
                             tarn_error *err)
{
    size_t count = duckdb_init_get_column_count(info);
    const char **names = TARN_ARENA_NEW(&self->arena, const char *, count);
    tarn_scan *scan = NULL;

    if (!names)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        names[i] = columns[i]->name;
    TARN_TRY(function->scan(request, &(tarn_strings){names, count}, &scan, err));
    duckdb_init_set_max_threads(info, tarn_scan_size(scan).rows / ROWS_A_THREAD + 1);
    tarn_status status =
        tarn_scan_read(scan, &(tarn_read_options){.string_views = true}, &self->stream, err);
    tarn_scan_close(scan);
    return status;
}

static tarn_status prepare_run(run *self, call *bound, duckdb_init_info info, tarn_error *err)
{
    const duck_function *function = bound->function;
    size_t count = function->scan ? duckdb_init_get_column_count(info) : bound->schema.child_count;
    const duck_shape **columns = TARN_ARENA_NEW(&self->arena, const duck_shape *, count);
    duck_request request = bound->request;
    struct ArrowSchema schema;
    int64_t version = 0;

    if (!columns)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t column = function->scan ? duckdb_init_get_column_index(info, i) : i;
        if (column >= bound->schema.child_count)
            return tarn_fail(err, TARN_UNSUPPORTED,
                             "DuckDB %s asks for row ids, and there are none",
                             duckdb_library_version());
        columns[i] = &bound->schema.children[column];
    }
    if (bound->reads_latest) {
        TARN_TRY(duck_session_start_run(self->session, &bound->member, self, &version, err));
        request.arguments.at.version = &version;
    }
    TARN_TRY(function->scan ? open_scan(self, function, &request, columns, info, err)
                            : function->report(&request, &self->stream, err));
    TARN_TRY(read_stream_schema(&self->stream, &schema, err));
    TARN_TRY(keep_schema(&self->arena, &schema, &self->schema, err));
    for (size_t i = 0; i < count; i++) {
        if (!duck_shape_same_type(columns[i], &self->schema.children[i]))
            return tarn_fail(err, TARN_CONFLICT,
                             "column \"%s\" has changed since the statement was prepared; prepare "
                             "it again",
                             columns[i]->name);
    }
    return TARN_OK;
}

static void free_run(void *data)
{
    run *self = data;

    release_stream(&self->stream);
    duck_session_end_run(self->session, self);
    duck_session_release(self->session);
    pthread_mutex_destroy(&self->lock);
    tarn_arena_free(&self->arena);
    free(self);
}

static void start_run(duckdb_init_info info)
{
    call *bound = duckdb_init_get_bind_data(info);
    run *self = malloc(sizeof *self);
    tarn_error err;

    if (self) {
        *self = (run){duck_session_retain(bound->session), .lock = PTHREAD_MUTEX_INITIALIZER};
        duckdb_init_set_init_data(info, self, free_run);
    }
    if ((self ? prepare_run(self, bound, info, &err) : tarn_fail_no_memory(&err)) != TARN_OK)
        duckdb_init_set_error(info, explain(bound->function, &err));
}

static void clear_cursor(cursor *self)
{
    if (self->batch.release)
        self->batch.release(&self->batch);
    *self = (cursor){0};
}

static void free_cursor(void *data)
{
    clear_cursor(data);
    free(data);
}

static void start_cursor(duckdb_init_info info)
{
    cursor *self = calloc(1, sizeof *self);

    if (self)
        duckdb_init_set_init_data(info, self, free_cursor);
    else
        duckdb_init_set_error(info, "out of memory");
}

/* An empty chunk ends the thread's part. */
static tarn_status fill_chunk(run *shared, cursor *self, duckdb_data_chunk chunk, tarn_error *err)
{
    while (self->next_row == (size_t)self->batch.length) {
        clear_cursor(self);
        pthread_mutex_lock(&shared->lock);
        tarn_status status = tarn_arrow_next(&shared->stream, &self->batch, err);
        pthread_mutex_unlock(&shared->lock);
        if (status != TARN_OK || !self->batch.release)
            return status;
    }
    size_t rows = TARN_MIN((size_t)self->batch.length - self->next_row, duckdb_vector_size());
    for (size_t i = 0; i < shared->schema.child_count; i++) {
        const duck_shape *column = &shared->schema.children[i];
        tarn_status status = duck_vector_fill(duckdb_data_chunk_get_vector(chunk, i), column,
                                              self->batch.children[i], self->next_row, rows, err);
        if (status != TARN_OK) {
            tarn_error_prefix(err, "column \"%s\"", column->name);
            return status;
        }
    }
    self->next_row += rows;
    duckdb_data_chunk_set_size(chunk, rows);
    return TARN_OK;
}

static void next_chunk(duckdb_function_info info, duckdb_data_chunk chunk)
{
    const call *bound = duckdb_function_get_bind_data(info);
    tarn_error err;

    if (fill_chunk(duckdb_function_get_init_data(info), duckdb_function_get_local_init_data(info),
                   chunk, &err) != TARN_OK)
        duckdb_function_set_error(info, explain(bound->function, &err));
}

static void free_registration(void *data)
{
    duck_session_release(((registration *)data)->session);
    free(data);
}

tarn_status duck_function_register(duckdb_connection connection, duck_session *session,
                                   const duck_function *function, tarn_error *err)
{
    registration *registered = malloc(sizeof *registered);

    if (!registered)
        return tarn_fail_no_memory(err);
    *registered = (registration){function, duck_session_retain(session)};

    duckdb_table_function made = duckdb_create_table_function();
    duckdb_table_function_set_extra_info(made, registered, free_registration);
    duckdb_table_function_set_name(made, function->name);
    duck_arguments_declare(made, function->parameters);
    duckdb_table_function_supports_projection_pushdown(made, function->scan != NULL);
    duckdb_table_function_set_bind(made, bind_call);
    duckdb_table_function_set_init(made, start_run);
    duckdb_table_function_set_local_init(made, start_cursor);
    duckdb_table_function_set_function(made, next_chunk);
    duckdb_state state = duckdb_register_table_function(connection, made);
    duckdb_destroy_table_function(&made);
    if (state != DuckDBSuccess)
        return tarn_fail(err, TARN_EXISTS, "DuckDB refused to register %s", function->name);
    return TARN_OK;
}
