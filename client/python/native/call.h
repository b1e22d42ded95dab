/* Calling libtarn from Python: without the GIL, listening for Ctrl-C, and raising on failure. */
#ifndef TARN_PYTHON_CALL_H
#define TARN_PYTHON_CALL_H

#define Py_LIMITED_API 0x030a0000 /* one build serves Python 3.10 and later */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <tarn.h>

typedef struct tarn_py_call {
    struct tarn_py_call *outer; /* an input stream may itself call into libtarn */
    PyThreadState *thread;
    int64_t next_poll_ms;
    PyObject *raised[3]; /* by a signal handler, as PyErr_Fetch() gives it */
    tarn_error error;
} tarn_py_call;

void tarn_py_call_begin(tarn_py_call *call);
/* Takes the GIL back. */
void tarn_py_call_end(tarn_py_call *call);
/* Takes `result`, and returns it, or NULL with the call's failure or a signal's exception set. */
PyObject *tarn_py_call_result(tarn_py_call *call, tarn_status status, PyObject *result);

/*
 * Evaluates `expression`, which passes `err` and touches no Python object, and then, if that
 * succeeded, `result`, a new reference.
 */
#define TARN_PY_CALL(expression, result)                                            \
    __extension__({                                                                 \
        tarn_py_call call_;                                                         \
        tarn_error *err = &call_.error;                                             \
        tarn_py_call_begin(&call_);                                                 \
        tarn_status status_ = (expression);                                         \
        tarn_py_call_end(&call_);                                                   \
        tarn_py_call_result(&call_, status_, status_ == TARN_OK ? (result) : NULL); \
    })

#define TARN_PY_NONE Py_NewRef(Py_None)

/* For tarn_client_options. */
bool tarn_py_interrupted(void *context);
/* For tarn_file_read_options: issues a Python warning. */
void tarn_py_notice(void *context, const char *message);

#endif
