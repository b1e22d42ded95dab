/*
 * Python runs signal handlers on its main thread alone, so only a call made there notices Ctrl-C.
 * libtarn's own threads do not say whose work they do; they stop too if no other call is under way.
 */
#include "client/python/native/call.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"

#include <stdatomic.h>
#include <unistd.h>

static _Thread_local tarn_py_call *current;

/* Signals belong to the process, and so does this. */
static struct {
    atomic_int calls;
    atomic_bool interrupted;
} process;

void tarn_py_call_begin(tarn_py_call *call)
{
    call->outer = current;
    call->next_poll_ms = 0;
    call->raised[0] = NULL;
    current = call;
    process.calls++;
    call->thread = PyEval_SaveThread();
}

void tarn_py_call_end(tarn_py_call *call)
{
    if (call->raised[0])
        process.interrupted = false;
    process.calls--;
    current = call->outer;
    PyEval_RestoreThread(call->thread);
}

static void raise_failure(tarn_status status, const char *message)
{
    PyObject *errors = PyImport_ImportModule("tarnlake._errors");
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "is", (int)status, message) : NULL;

    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
}

PyObject *tarn_py_call_result(tarn_py_call *call, tarn_status status, PyObject *result)
{
    if (call->raised[0]) {
        Py_XDECREF(result);
        PyErr_Restore(call->raised[0], call->raised[1], call->raised[2]);
        return NULL;
    }
    if (status != TARN_OK)
        raise_failure(status, call->error.message);
    return result;
}

/* The first poll only starts the clock, so that a short call never waits for the GIL. */
static void poll_signals(tarn_py_call *call)
{
    int64_t now_ms = tarn_clock_steady_ms();
    bool first = call->next_poll_ms == 0;

    if (now_ms < call->next_poll_ms)
        return;
    call->next_poll_ms = now_ms + TARN_INTERRUPT_POLL_MS;
    if (first || gettid() != getpid())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals() < 0) {
        PyErr_Fetch(&call->raised[0], &call->raised[1], &call->raised[2]);
        process.interrupted = true;
    }
    PyGILState_Release(gil);
}

bool tarn_py_interrupted(void *context)
{
    (void)context;
    if (!current)
        return process.interrupted && process.calls == 1;
    if (!current->raised[0])
        poll_signals(current);
    return current->raised[0] != NULL;
}

void tarn_py_notice(void *context, const char *message)
{
    PyGILState_STATE gil = PyGILState_Ensure();

    (void)context;
    if (PyErr_WarnEx(PyExc_UserWarning, message, 1) < 0)
        PyErr_WriteUnraisable(NULL);
    PyGILState_Release(gil);
}
