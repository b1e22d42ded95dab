/* libtarn's handles and small structs as Python objects, and back. */
#ifndef TARN_PYTHON_VALUES_H
#define TARN_PYTHON_VALUES_H

#include "client/python/native/call.h"

/* What a capsule holds. The last three have the names of Arrow's PyCapsule interface. */
typedef enum {
    TARN_PY_CLIENT,
    TARN_PY_TABLE,
    TARN_PY_SCAN,
    TARN_PY_LOADER,
    TARN_PY_TRANSACTION,
    TARN_PY_WRITER,
    TARN_PY_FOLLOWER,
    TARN_PY_SCHEMA,
    TARN_PY_ARRAY,
    TARN_PY_STREAM,
} tarn_py_kind;

/* Takes a handle, or moves an Arrow struct, even on failure. */
PyObject *tarn_py_wrap(tarn_py_kind kind, void *pointer);
/* Takes the blob's data. */
PyObject *tarn_py_bytes(tarn_blob blob);
/* A dict of the fields. */
PyObject *tarn_py_result(const tarn_result *result);

/* For a "K" of Py_BuildValue(), after its name. */
#define TARN_PY_COUNT(from, field) #field, (unsigned long long)(from)->field

/* Converters for "O&". What they give is borrowed from the object. */
int tarn_py_client(PyObject *object, void *out);
int tarn_py_table(PyObject *object, void *out);
int tarn_py_scan(PyObject *object, void *out);
int tarn_py_loader(PyObject *object, void *out);
int tarn_py_transaction(PyObject *object, void *out);
int tarn_py_writer(PyObject *object, void *out);
int tarn_py_follower(PyObject *object, void *out);
int tarn_py_schema(PyObject *object, void *out);
int tarn_py_stream(PyObject *object, void *out);
int tarn_py_blob(PyObject *object, void *out);
/* A uint64_t, or a size_t. */
int tarn_py_count(PyObject *object, void *out);
/* None gives NULL. */
int tarn_py_optional_table(PyObject *object, void *out);
/* From a tuple of the fields, in order. */
int tarn_py_client_options(PyObject *object, void *out);

typedef struct {
    tarn_write_options options;
    int64_t version; /* what options.version points at */
} tarn_py_writing;

/* To a tarn_py_writing, from a WriteOptions. */
int tarn_py_write(PyObject *object, void *out);

typedef struct {
    tarn_at at;
    int64_t version; /* what at.version points at */
} tarn_py_point;

/* To a tarn_py_point, from a tuple of a version, a tag and a time, any of them None. */
int tarn_py_at(PyObject *object, void *out);

/* From a tuple of str to tarn_strings, whose items the caller frees, parsed or not. */
int tarn_py_strings(PyObject *object, void *out);

static inline void tarn_py_strings_free(tarn_strings strings)
{
    free((void *)strings.items);
}

/* From names and values in turn. */
static inline tarn_pairs tarn_py_pairs(tarn_strings strings)
{
    return (tarn_pairs){(const tarn_pair *)strings.items, strings.count / 2};
}

#endif
