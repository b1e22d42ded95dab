/* Reading Arrow streams, so that a failure is raised as Tarn's and not as the consumer's. */
#ifndef TARN_PYTHON_STREAMS_H
#define TARN_PYTHON_STREAMS_H

#include "client/python/native/call.h"

/* Methods of the module; _native.pyi has their signatures. */
TARN_PY_FUNCTION(tarn_py_stream_schema, capsule);
TARN_PY_FUNCTION(tarn_py_stream_next, capsule);
TARN_PY_FUNCTION(tarn_py_stream_collect, capsule);

#endif
