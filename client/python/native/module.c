/* tarnlake._native: one function for each call of tarn.h. _native.pyi has their signatures. */
#include "client/python/native/report.h"
#include "client/python/native/streams.h"
#include "client/python/native/values.h"

#define PARSE(...) PyArg_ParseTuple(args, __VA_ARGS__)
#define METHOD(name) static TARN_PY_FUNCTION(py_##name, args)

static void free_strings(tarn_strings strings)
{
    free((void *)strings.items);
}

/* Names and values in turn. */
static tarn_pairs as_pairs(tarn_strings strings)
{
    return (tarn_pairs){(const tarn_pair *)strings.items, strings.count / 2};
}

/* Takes the text. */
static PyObject *text_of(char *text)
{
    PyObject *result = PyUnicode_FromString(text);
    free(text);
    return result;
}

METHOD(connect)
{
    tarn_client_options options = {.interrupted = tarn_py_interrupted};
    tarn_client *client;

    if (!PARSE("zzO&O&O&", &options.url, &options.token, tarn_py_count, &options.threads,
               tarn_py_count, &options.memory_bytes, tarn_py_count, &options.retry_ms))
        return NULL;
    return TARN_PY_CALL(tarn_connect(&options, &client, err), tarn_py_wrap(TARN_PY_CLIENT, client));
}

METHOD(postgres_url)
{
    tarn_client *client;
    char *url;

    if (!PARSE("O&", tarn_py_client, &client))
        return NULL;
    return TARN_PY_CALL(tarn_client_postgres_url(client, &url, err), text_of(url));
}

METHOD(schema_parse)
{
    const char *text;
    struct ArrowSchema schema;

    if (!PARSE("s", &text))
        return NULL;
    return TARN_PY_CALL(tarn_arrow_schema_parse(text, &schema, err),
                        tarn_py_wrap(TARN_PY_SCHEMA, &schema));
}

static PyObject *act_on_name(PyObject *args,
                             tarn_status (*act)(tarn_client *, const char *, tarn_error *))
{
    tarn_client *client;
    const char *name;

    if (!PARSE("O&s", tarn_py_client, &client, &name))
        return NULL;
    return TARN_PY_CALL(act(client, name, err), TARN_PY_NONE);
}

METHOD(namespace_create)
{
    return act_on_name(args, tarn_namespace_create);
}

METHOD(namespace_drop)
{
    return act_on_name(args, tarn_namespace_drop);
}

METHOD(namespace_list)
{
    tarn_client *client;
    struct ArrowArrayStream rows;

    if (!PARSE("O&", tarn_py_client, &client))
        return NULL;
    return TARN_PY_CALL(tarn_namespace_list(client, &rows, err), tarn_py_report(&rows));
}

METHOD(table_create)
{
    tarn_client *client;
    const char *name;
    struct ArrowSchema *schema;
    tarn_table_options options = {0};
    uint64_t buckets;
    tarn_strings merge = {0};
    tarn_strings properties = {0};
    tarn_table *table;
    PyObject *result = NULL;

    if (PARSE("O&sO&O&O&O&O&zO&", tarn_py_client, &client, &name, tarn_py_schema, &schema,
              tarn_py_strings, &options.key, tarn_py_strings, &options.partition_by, tarn_py_count,
              &buckets, tarn_py_strings, &merge, &options.sequence, tarn_py_strings, &properties)) {
        options.buckets = buckets < UINT32_MAX ? (uint32_t)buckets : UINT32_MAX;
        options.merge = as_pairs(merge);
        options.properties = as_pairs(properties);
        result = TARN_PY_CALL(tarn_table_create(client, name, schema, &options, &table, err),
                              tarn_py_wrap(TARN_PY_TABLE, table));
    }
    free_strings(options.key);
    free_strings(options.partition_by);
    free_strings(merge);
    free_strings(properties);
    return result;
}

METHOD(table_open)
{
    tarn_client *client;
    const char *name;
    tarn_table *table;

    if (!PARSE("O&s", tarn_py_client, &client, &name))
        return NULL;
    return TARN_PY_CALL(tarn_table_open(client, name, &table, err),
                        tarn_py_wrap(TARN_PY_TABLE, table));
}

METHOD(table_open_id)
{
    tarn_client *client;
    long long id;
    tarn_table *table;

    if (!PARSE("O&L", tarn_py_client, &client, &id))
        return NULL;
    return TARN_PY_CALL(tarn_table_open_id(client, id, &table, err),
                        tarn_py_wrap(TARN_PY_TABLE, table));
}

METHOD(table_id)
{
    tarn_table *table;
    return PARSE("O&", tarn_py_table, &table) ? PyLong_FromLongLong(tarn_table_id(table)) : NULL;
}

METHOD(table_drop)
{
    return act_on_name(args, tarn_table_drop);
}

METHOD(table_list)
{
    tarn_client *client;
    const char *namespace_name;
    struct ArrowArrayStream rows;

    if (!PARSE("O&z", tarn_py_client, &client, &namespace_name))
        return NULL;
    return TARN_PY_CALL(tarn_table_list(client, namespace_name, &rows, err), tarn_py_report(&rows));
}

METHOD(table_name)
{
    tarn_table *table;
    return PARSE("O&", tarn_py_table, &table) ? PyUnicode_FromString(tarn_table_name(table)) : NULL;
}

METHOD(table_version)
{
    tarn_table *table;
    int64_t version;

    if (!PARSE("O&", tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_table_version(table, &version, err), PyLong_FromLongLong(version));
}

METHOD(table_schema)
{
    tarn_table *table;
    struct ArrowSchema schema;

    if (!PARSE("O&", tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_table_schema(table, &schema, err),
                        tarn_py_wrap(TARN_PY_SCHEMA, &schema));
}

METHOD(table_describe)
{
    tarn_table *table;
    struct ArrowArrayStream rows;

    if (!PARSE("O&", tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_table_describe(table, &rows, err), tarn_py_report(&rows));
}

METHOD(table_history)
{
    tarn_table *table;
    size_t limit;
    struct ArrowArrayStream rows;

    if (!PARSE("O&O&", tarn_py_table, &table, tarn_py_count, &limit))
        return NULL;
    return TARN_PY_CALL(tarn_table_history(table, limit, &rows, err), tarn_py_report(&rows));
}

METHOD(table_pull)
{
    tarn_table *table;
    long long after;
    int64_t wait_ms;
    struct ArrowArrayStream rows;

    if (!PARSE("O&LO&", tarn_py_table, &table, &after, tarn_py_count, &wait_ms))
        return NULL;
    return TARN_PY_CALL(tarn_table_pull(table, after, wait_ms, &rows, err), tarn_py_report(&rows));
}

static PyObject *list_of(const int64_t *numbers, Py_ssize_t count)
{
    PyObject *list = PyList_New(count);

    for (Py_ssize_t i = 0; i < count && list; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyList_SetItem(list, i, number) < 0)
            Py_CLEAR(list);
    }
    return list;
}

METHOD(snapshot)
{
    tarn_client *client;
    PyObject *handles;

    if (!PARSE("O&O!", tarn_py_client, &client, &PyTuple_Type, &handles))
        return NULL;
    Py_ssize_t count = PyTuple_Size(handles);
    tarn_table **tables = calloc((size_t)count + 1, sizeof(tarn_table *));
    int64_t *versions = calloc((size_t)count + 1, sizeof *versions);
    PyObject *result = NULL;
    bool ready = tables && versions;

    if (!ready)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && ready; i++)
        ready = tarn_py_table(PyTuple_GetItem(handles, i), &tables[i]);
    if (ready)
        result = TARN_PY_CALL(tarn_snapshot(client, tables, (size_t)count, versions, err),
                              list_of(versions, count));
    free(tables);
    free(versions);
    return result;
}

METHOD(scan_open)
{
    tarn_table *table;
    PyObject *names;
    PyObject *at;
    PyObject *most;
    tarn_strings columns = {0};
    int64_t version;
    uint64_t limit;
    int no_pruning;
    tarn_scan_options options = {0};
    tarn_scan *scan;
    PyObject *result = NULL;

    if (PARSE("O&OzOOp", tarn_py_table, &table, &names, &options.where, &at, &most, &no_pruning) &&
        (names == Py_None || tarn_py_strings(names, &columns)) &&
        (at == Py_None || tarn_py_count(at, &version)) &&
        (most == Py_None || tarn_py_count(most, &limit))) {
        options.columns = names == Py_None ? NULL : &columns;
        options.version = at == Py_None ? NULL : &version;
        options.limit = most == Py_None ? NULL : &limit;
        options.no_pruning = no_pruning;
        result = TARN_PY_CALL(tarn_scan_open(table, &options, &scan, err),
                              tarn_py_wrap(TARN_PY_SCAN, scan));
    }
    free_strings(columns);
    return result;
}

METHOD(scan_version)
{
    tarn_scan *scan;
    return PARSE("O&", tarn_py_scan, &scan) ? PyLong_FromLongLong(tarn_scan_version(scan)) : NULL;
}

METHOD(scan_schema)
{
    tarn_scan *scan;
    struct ArrowSchema schema;

    if (!PARSE("O&", tarn_py_scan, &scan))
        return NULL;
    return TARN_PY_CALL(tarn_scan_schema(scan, &schema, err),
                        tarn_py_wrap(TARN_PY_SCHEMA, &schema));
}

METHOD(scan_read)
{
    tarn_scan *scan;
    int string_views;
    int collect;
    struct ArrowArrayStream rows;

    if (!PARSE("O&pp", tarn_py_scan, &scan, &string_views, &collect))
        return NULL;
    tarn_read_options options = {.string_views = string_views, .collect = collect};
    return TARN_PY_CALL(tarn_scan_read(scan, &options, &rows, err),
                        tarn_py_wrap(TARN_PY_STREAM, &rows));
}

METHOD(scan_files)
{
    tarn_scan *scan;
    struct ArrowArrayStream rows;

    if (!PARSE("O&", tarn_py_scan, &scan))
        return NULL;
    return TARN_PY_CALL(tarn_scan_files(scan, &rows, err), tarn_py_report(&rows));
}

METHOD(scan_split_count)
{
    tarn_scan *scan;
    return PARSE("O&", tarn_py_scan, &scan) ? PyLong_FromSize_t(tarn_scan_split_count(scan)) : NULL;
}

METHOD(scan_split)
{
    tarn_scan *scan;
    size_t index;
    tarn_blob split;

    if (!PARSE("O&O&", tarn_py_scan, &scan, tarn_py_count, &index))
        return NULL;
    return TARN_PY_CALL(tarn_scan_split(scan, index, &split, err), tarn_py_bytes(split));
}

METHOD(scan_open_split)
{
    tarn_client *client;
    tarn_blob split;
    tarn_scan *scan;

    if (!PARSE("O&O&", tarn_py_client, &client, tarn_py_blob, &split))
        return NULL;
    return TARN_PY_CALL(tarn_scan_open_split(client, &split, &scan, err),
                        tarn_py_wrap(TARN_PY_SCAN, scan));
}

/* From a tuple of the fields, in order. */
static int write_options(PyObject *args, void *out)
{
    tarn_write_options *options = out;
    int mode;
    int strict;

    if (!PARSE("izpz", &mode, &options->where, &strict, &options->message))
        return 0;
    options->mode = (tarn_write_mode)mode;
    options->strict = strict;
    return 1;
}

METHOD(table_write)
{
    tarn_table *table;
    struct ArrowArrayStream *rows;
    tarn_write_options options = {0};
    tarn_result result;

    if (!PARSE("O&O&O&", tarn_py_table, &table, tarn_py_stream, &rows, write_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_table_write(table, rows, &options, &result, err),
                        tarn_py_result(&result));
}

METHOD(table_compact)
{
    tarn_table *table;
    tarn_result result;

    if (!PARSE("O&", tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_table_compact(table, &result, err), tarn_py_result(&result));
}

METHOD(table_rollback)
{
    tarn_table *table;
    int64_t version;
    int strict;
    tarn_result result;

    if (!PARSE("O&O&p", tarn_py_table, &table, tarn_py_count, &version, &strict))
        return NULL;
    return TARN_PY_CALL(tarn_table_rollback(table, version, strict, &result, err),
                        tarn_py_result(&result));
}

METHOD(transaction_begin)
{
    tarn_client *client;
    PyObject *writer;
    tarn_blob offsets;
    tarn_transaction_options options = {0};
    tarn_transaction *transaction;

    if (!PARSE("O&zOO&O&", tarn_py_client, &client, &options.message, &writer, tarn_py_count,
               &options.checkpoint, tarn_py_blob, &offsets) ||
        (writer != Py_None && !tarn_py_writer(writer, &options.writer)))
        return NULL;
    options.offsets = offsets.data;
    options.offsets_len = offsets.len;
    return TARN_PY_CALL(tarn_transaction_begin(client, &options, &transaction, err),
                        tarn_py_wrap(TARN_PY_TRANSACTION, transaction));
}

METHOD(transaction_id)
{
    tarn_transaction *transaction;

    if (!PARSE("O&", tarn_py_transaction, &transaction))
        return NULL;
    return PyUnicode_FromString(tarn_transaction_id(transaction));
}

METHOD(transaction_write)
{
    tarn_transaction *transaction;
    tarn_table *table;
    struct ArrowArrayStream *rows;
    tarn_write_options options = {0};

    if (!PARSE("O&O&O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table, tarn_py_stream,
               &rows, write_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_write(transaction, table, rows, &options, err),
                        TARN_PY_NONE);
}

METHOD(transaction_compact)
{
    tarn_transaction *transaction;
    tarn_table *table;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_compact(transaction, table, err), TARN_PY_NONE);
}

static PyObject *advance(PyObject *args, tarn_status (*step)(tarn_transaction *, tarn_error *))
{
    tarn_transaction *transaction;

    if (!PARSE("O&", tarn_py_transaction, &transaction))
        return NULL;
    return TARN_PY_CALL(step(transaction, err), TARN_PY_NONE);
}

METHOD(transaction_prepare)
{
    return advance(args, tarn_transaction_prepare);
}

METHOD(transaction_commit)
{
    return advance(args, tarn_transaction_commit);
}

METHOD(transaction_abort)
{
    return advance(args, tarn_transaction_abort);
}

METHOD(transaction_result)
{
    tarn_transaction *transaction;
    tarn_table *table;
    tarn_result result;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_result(transaction, table, &result, err),
                        tarn_py_result(&result));
}

METHOD(part_write)
{
    tarn_table *table;
    const char *id;
    struct ArrowArrayStream *rows;
    int mode;
    tarn_blob receipt;

    if (!PARSE("O&sO&i", tarn_py_table, &table, &id, tarn_py_stream, &rows, &mode))
        return NULL;
    return TARN_PY_CALL(tarn_part_write(table, id, rows, (tarn_write_mode)mode, &receipt, err),
                        tarn_py_bytes(receipt));
}

METHOD(transaction_add_part)
{
    tarn_transaction *transaction;
    tarn_blob receipt;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_blob, &receipt))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_add_part(transaction, &receipt, err), TARN_PY_NONE);
}

METHOD(commit)
{
    tarn_client *client;
    const char *id;
    struct ArrowArrayStream rows;

    if (!PARSE("O&s", tarn_py_client, &client, &id))
        return NULL;
    return TARN_PY_CALL(tarn_commit(client, id, &rows, err), tarn_py_report(&rows));
}

METHOD(abort)
{
    return act_on_name(args, tarn_abort);
}

METHOD(writer_open)
{
    tarn_client *client;
    const char *name;
    tarn_writer *writer;

    if (!PARSE("O&s", tarn_py_client, &client, &name))
        return NULL;
    return TARN_PY_CALL(tarn_writer_open(client, name, &writer, err),
                        tarn_py_wrap(TARN_PY_WRITER, writer));
}

METHOD(writer_checkpoint)
{
    tarn_writer *writer;
    int64_t checkpoint;
    tarn_blob offsets;

    if (!PARSE("O&", tarn_py_writer, &writer))
        return NULL;
    return TARN_PY_CALL(tarn_writer_checkpoint(writer, &checkpoint, &offsets, err),
                        Py_BuildValue("LN", (long long)checkpoint, tarn_py_bytes(offsets)));
}

/* From a tuple of the fields that describe text, in order, with -1 for no skip_lines. */
static int parse_text_options(PyObject *args, tarn_file_read_options *options, Py_ssize_t *skip)
{
    int no_header;
    int no_quotes;
    int keep_empty_rows;
    int decimal_comma;
    int date_order;

    if (!PARSE("zncpppzpci", &options->encoding, skip, &options->delimiter, &no_header, &no_quotes,
               &keep_empty_rows, &options->null_text, &decimal_comma, &options->thousands,
               &date_order))
        return 0;
    options->skip_lines = *skip < 0 ? NULL : (const size_t *)skip;
    options->no_header = no_header;
    options->no_quotes = no_quotes;
    options->keep_empty_rows = keep_empty_rows;
    options->decimal_comma = decimal_comma;
    options->date_order = (tarn_date_order)date_order;
    return 1;
}

METHOD(file_read)
{
    tarn_client *client;
    tarn_strings paths = {0};
    PyObject *table;
    PyObject *text;
    int format;
    int mode;
    int schema_only;
    int string_views;
    Py_ssize_t skip;
    tarn_file_read_options options = {.notice = tarn_py_notice};
    struct ArrowArrayStream rows;
    PyObject *result = NULL;

    if (PARSE("O&O&iOiOpp", tarn_py_client, &client, tarn_py_strings, &paths, &format, &table,
              &mode, &text, &schema_only, &string_views) &&
        (table == Py_None || tarn_py_table(table, &options.table)) &&
        parse_text_options(text, &options, &skip)) {
        options.format = (tarn_format)format;
        options.mode = (tarn_write_mode)mode;
        options.schema_only = schema_only;
        options.string_views = string_views;
        result = TARN_PY_CALL(tarn_file_read(client, paths, &options, &rows, err),
                              tarn_py_wrap(TARN_PY_STREAM, &rows));
    }
    free_strings(paths);
    return result;
}

METHOD(file_write)
{
    tarn_client *client;
    struct ArrowArrayStream *rows;
    const char *path;
    int format;

    if (!PARSE("O&O&si", tarn_py_client, &client, tarn_py_stream, &rows, &path, &format))
        return NULL;
    tarn_file_write_options options = {.format = (tarn_format)format};
    return TARN_PY_CALL(tarn_file_write(client, rows, path, &options, err), TARN_PY_NONE);
}

/* clang-format off */
#define ENTRY(name) {#name, py_##name, METH_VARARGS, NULL}

static PyMethodDef methods[] = {
    ENTRY(connect), ENTRY(postgres_url), ENTRY(schema_parse), ENTRY(snapshot),
    ENTRY(namespace_create), ENTRY(namespace_drop), ENTRY(namespace_list),
    ENTRY(table_create), ENTRY(table_open), ENTRY(table_drop), ENTRY(table_list),
    ENTRY(table_name), ENTRY(table_version), ENTRY(table_schema), ENTRY(table_describe),
    ENTRY(table_history), ENTRY(table_pull), ENTRY(table_write), ENTRY(table_compact),
    ENTRY(table_rollback), ENTRY(table_id), ENTRY(table_open_id),
    ENTRY(scan_open), ENTRY(scan_version), ENTRY(scan_schema), ENTRY(scan_read), ENTRY(scan_files),
    ENTRY(scan_split_count), ENTRY(scan_split), ENTRY(scan_open_split),
    ENTRY(transaction_begin), ENTRY(transaction_id), ENTRY(transaction_write),
    ENTRY(transaction_prepare), ENTRY(transaction_commit), ENTRY(transaction_abort),
    ENTRY(transaction_result), ENTRY(transaction_add_part), ENTRY(transaction_compact),
    ENTRY(part_write), ENTRY(commit), ENTRY(abort), ENTRY(writer_open), ENTRY(writer_checkpoint),
    ENTRY(file_read), ENTRY(file_write),
    {"stream_schema", tarn_py_stream_schema, METH_O, NULL},
    {"stream_next", tarn_py_stream_next, METH_O, NULL},
    {"stream_collect", tarn_py_stream_collect, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
/* clang-format on */

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tarnlake._native",
                                     .m_size = -1, .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);

    if (module && PyModule_AddStringConstant(module, "VERSION", TARN_VERSION) < 0)
        Py_CLEAR(module);
    return module;
}
