/* libtarn's reports, such as a table's history, as plain Python values. */
#ifndef TARN_PYTHON_REPORT_H
#define TARN_PYTHON_REPORT_H

#include "client/python/native/call.h"

/* Takes the stream, and gives a list with a dict for each row. */
PyObject *tarn_py_report(struct ArrowArrayStream *stream);

#endif
