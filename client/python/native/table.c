/* Tables and their history. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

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
        options.merge = tarn_py_pairs(merge);
        options.properties = tarn_py_pairs(properties);
        result = TARN_PY_CALL(tarn_table_create(client, name, schema, &options, &table, err),
                              tarn_py_wrap(TARN_PY_TABLE, table));
    }
    tarn_py_strings_free(options.key);
    tarn_py_strings_free(options.partition_by);
    tarn_py_strings_free(merge);
    tarn_py_strings_free(properties);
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
    return tarn_py_act_on_name(args, tarn_table_drop);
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

PyMethodDef tarn_py_table_methods[] = {
    ENTRY(table_create),  ENTRY(table_open),
    ENTRY(table_open_id), ENTRY(table_id),
    ENTRY(table_drop),    ENTRY(table_list),
    ENTRY(table_name),    ENTRY(table_version),
    ENTRY(table_schema),  ENTRY(table_describe),
    ENTRY(table_history), ENTRY(table_pull),
    ENTRY(snapshot),      {0},
};
