/* The module's functions, by topic: one for each call of tarn.h. _native.pyi has their types. */
#ifndef TARN_PYTHON_METHODS_H
#define TARN_PYTHON_METHODS_H

#include "client/python/native/values.h"

#define METHOD(name) static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define PARSE(...) PyArg_ParseTuple(args, __VA_ARGS__)
/* clang-format off */
#define ENTRY(name) {#name, py_##name, METH_VARARGS, NULL}
/* clang-format on */

/* Each ends with a zeroed entry. */
extern PyMethodDef tarn_py_client_methods[];
extern PyMethodDef tarn_py_table_methods[];
extern PyMethodDef tarn_py_alter_methods[];
extern PyMethodDef tarn_py_history_methods[];
extern PyMethodDef tarn_py_scan_methods[];
extern PyMethodDef tarn_py_loader_methods[];
extern PyMethodDef tarn_py_changes_methods[];
extern PyMethodDef tarn_py_write_methods[];
extern PyMethodDef tarn_py_update_methods[];
extern PyMethodDef tarn_py_adopt_methods[];
extern PyMethodDef tarn_py_jobs_methods[];
extern PyMethodDef tarn_py_cleanup_methods[];
extern PyMethodDef tarn_py_access_methods[];
extern PyMethodDef tarn_py_files_methods[];
extern PyMethodDef tarn_py_stream_methods[];

/* The body of a function that takes a client and a name, and returns None. */
static inline PyObject *
tarn_py_act_on_name(PyObject *args, tarn_status (*act)(tarn_client *, const char *, tarn_error *))
{
    tarn_client *client;
    const char *name;

    if (!PARSE("O&s", tarn_py_client, &client, &name))
        return NULL;
    return TARN_PY_CALL(act(client, name, err), TARN_PY_NONE);
}

#endif
