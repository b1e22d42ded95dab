#include "client/python/native/values.h"

#include <unistd.h>

static const struct {
    const char *name;
    size_t struct_size; /* 0: a handle */
} kinds[] = {
    [TARN_PY_CLIENT] = {"tarn_client", 0},
    [TARN_PY_TABLE] = {"tarn_table", 0},
    [TARN_PY_SCAN] = {"tarn_scan", 0},
    [TARN_PY_LOADER] = {"tarn_loader", 0},
    [TARN_PY_TRANSACTION] = {"tarn_transaction", 0},
    [TARN_PY_WRITER] = {"tarn_writer", 0},
    [TARN_PY_FOLLOWER] = {"tarn_follower", 0},
    [TARN_PY_SCHEMA] = {"arrow_schema", sizeof(struct ArrowSchema)},
    [TARN_PY_ARRAY] = {"arrow_array", sizeof(struct ArrowArray)},
    [TARN_PY_STREAM] = {"arrow_array_stream", sizeof(struct ArrowArrayStream)},
};

/* A consumer may have moved the struct's contents away. */
#define RELEASE(type, pointer) \
    (((type *)(pointer))->release ? ((type *)(pointer))->release(pointer) : (void)0)

static void close_pointer(tarn_py_kind kind, void *pointer)
{
    switch (kind) {
    case TARN_PY_CLIENT:
        tarn_client_close(pointer);
        break;
    case TARN_PY_TABLE:
        tarn_table_close(pointer);
        break;
    case TARN_PY_SCAN:
        tarn_scan_close(pointer);
        break;
    case TARN_PY_LOADER:
        tarn_loader_close(pointer);
        break;
    case TARN_PY_TRANSACTION:
        tarn_transaction_close(pointer);
        break;
    case TARN_PY_WRITER:
        tarn_writer_close(pointer);
        break;
    case TARN_PY_FOLLOWER:
        tarn_follower_close(pointer);
        break;
    case TARN_PY_SCHEMA:
        RELEASE(struct ArrowSchema, pointer);
        break;
    case TARN_PY_ARRAY:
        RELEASE(struct ArrowArray, pointer);
        break;
    case TARN_PY_STREAM:
        RELEASE(struct ArrowArrayStream, pointer);
        break;
    }
}

static void destroy(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);
    void *pointer = PyCapsule_GetPointer(capsule, name);
    tarn_py_kind kind = TARN_PY_CLIENT;

    while (kinds[kind].name != name)
        kind++;
    /* A forked child that drops its copy of a transaction must not abort the parent's. */
    if (kind == TARN_PY_TRANSACTION && (intptr_t)PyCapsule_GetContext(capsule) != getpid())
        return;
    /* These two may wait: for the daemon, or for threads that need the GIL. */
    PyThreadState *thread =
        kind == TARN_PY_TRANSACTION || kind == TARN_PY_STREAM ? PyEval_SaveThread() : NULL;
    close_pointer(kind, pointer);
    if (thread)
        PyEval_RestoreThread(thread);
    if (kinds[kind].struct_size > 0)
        free(pointer);
}

PyObject *tarn_py_wrap(tarn_py_kind kind, void *pointer)
{
    size_t size = kinds[kind].struct_size;
    void *moved = size > 0 ? malloc(size) : NULL;
    PyObject *capsule = NULL;

    if (size > 0 && !moved)
        PyErr_NoMemory();
    else
        capsule = PyCapsule_New(moved ? memcpy(moved, pointer, size) : pointer, kinds[kind].name,
                                destroy);
    if (!capsule) {
        close_pointer(kind, pointer);
        free(moved);
    } else if (kind == TARN_PY_TRANSACTION) {
        PyCapsule_SetContext(capsule, (void *)(intptr_t)getpid()); /* NOLINT(*-no-int-to-ptr) */
    }
    return capsule;
}

PyObject *tarn_py_bytes(tarn_blob blob)
{
    PyObject *bytes = PyBytes_FromStringAndSize(blob.data, (Py_ssize_t)blob.len);
    free(blob.data);
    return bytes;
}

PyObject *tarn_py_result(const tarn_result *result)
{
    return Py_BuildValue("{sL sN sK sK sK sN sK sK sK sK}", "version", (long long)result->version,
                         "changed", PyBool_FromLong(result->changed), TARN_PY_COUNT(result, rows),
                         TARN_PY_COUNT(result, rows_updated), TARN_PY_COUNT(result, rows_deleted),
                         "has_uncounted_deletes", PyBool_FromLong(result->has_uncounted_deletes),
                         TARN_PY_COUNT(result, rows_quarantined),
                         TARN_PY_COUNT(result, files_added), TARN_PY_COUNT(result, files_removed),
                         TARN_PY_COUNT(result, kept_commits));
}

static int unwrap(tarn_py_kind kind, PyObject *object, void *out)
{
    void *pointer = PyCapsule_GetPointer(object, kinds[kind].name);
    memcpy(out, &pointer, sizeof pointer);
    return pointer != NULL;
}

int tarn_py_client(PyObject *object, void *out)
{
    return unwrap(TARN_PY_CLIENT, object, out);
}

int tarn_py_table(PyObject *object, void *out)
{
    return unwrap(TARN_PY_TABLE, object, out);
}

int tarn_py_scan(PyObject *object, void *out)
{
    return unwrap(TARN_PY_SCAN, object, out);
}

int tarn_py_loader(PyObject *object, void *out)
{
    return unwrap(TARN_PY_LOADER, object, out);
}

int tarn_py_transaction(PyObject *object, void *out)
{
    return unwrap(TARN_PY_TRANSACTION, object, out);
}

int tarn_py_writer(PyObject *object, void *out)
{
    return unwrap(TARN_PY_WRITER, object, out);
}

int tarn_py_follower(PyObject *object, void *out)
{
    return unwrap(TARN_PY_FOLLOWER, object, out);
}

int tarn_py_schema(PyObject *object, void *out)
{
    return unwrap(TARN_PY_SCHEMA, object, out);
}

int tarn_py_stream(PyObject *object, void *out)
{
    return unwrap(TARN_PY_STREAM, object, out);
}

int tarn_py_blob(PyObject *object, void *out)
{
    char *data = NULL;
    Py_ssize_t len = 0;

    if (PyBytes_AsStringAndSize(object, &data, &len) < 0)
        return 0;
    *(tarn_blob *)out = (tarn_blob){data, (size_t)len};
    return 1;
}

int tarn_py_count(PyObject *object, void *out)
{
    long long count = PyLong_AsLongLong(object);

    if (count < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "expected 0 or more, not %lld", count);
    *(uint64_t *)out = (uint64_t)count;
    return count >= 0;
}

int tarn_py_optional_table(PyObject *object, void *out)
{
    *(tarn_table **)out = NULL;
    return object == Py_None || tarn_py_table(object, out);
}

int tarn_py_client_options(PyObject *object, void *out)
{
    tarn_client_options *options = out;

    *options = (tarn_client_options){.interrupted = tarn_py_interrupted};
    return PyArg_ParseTuple(object, "zzO&O&O&z", &options->url, &options->token, tarn_py_count,
                            &options->threads, tarn_py_count, &options->memory_bytes, tarn_py_count,
                            &options->retry_ms, &options->ca_file);
}

int tarn_py_write(PyObject *object, void *out)
{
    tarn_py_writing *writing = out;
    tarn_write_options options = {0};
    PyObject *version;
    int mode;
    int strict;
    int evolve;

    if (!PyArg_ParseTuple(object, "izppzzO", &mode, &options.where, &strict, &evolve,
                          &options.quarantine, &options.message, &version))
        return 0;
    options.mode = (tarn_write_mode)mode;
    options.strict = strict;
    options.evolve = evolve;
    options.version = version == Py_None ? NULL : &writing->version;
    writing->options = options;
    return version == Py_None || tarn_py_count(version, &writing->version);
}

int tarn_py_at(PyObject *object, void *out)
{
    tarn_py_point *point = out;
    PyObject *version;

    if (!PyArg_ParseTuple(object, "Ozz", &version, &point->at.tag, &point->at.as_of))
        return 0;
    point->at.version = version == Py_None ? NULL : &point->version;
    return version == Py_None || tarn_py_count(version, &point->version);
}

int tarn_py_strings(PyObject *object, void *out)
{
    Py_ssize_t count = PyTuple_Size(object);
    if (count < 0)
        return 0;
    const char **items = calloc((size_t)count + 1, sizeof *items);
    if (!items) {
        PyErr_NoMemory();
        return 0;
    }
    *(tarn_strings *)out = (tarn_strings){items, (size_t)count};
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(object, i), "s", &items[i]))
            return 0;
    }
    return 1;
}
