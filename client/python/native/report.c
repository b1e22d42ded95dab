#include "client/python/native/report.h"

typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
} column;

static PyObject *value_at(column c, int64_t row);

static column child(column c, int64_t index)
{
    return (column){c.schema->children[index], c.array->children[index]};
}

static bool bit_at(const uint8_t *bits, int64_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

static PyObject *utc_time(long long microseconds)
{
    PyObject *module = PyImport_ImportModule("tarnlake._reports");
    PyObject *time = module ? PyObject_CallMethod(module, "utc_time", "L", microseconds) : NULL;

    Py_XDECREF(module);
    return time;
}

/* Takes the key and the value, either of which may be NULL. Clears *dict on failure. */
static void put(PyObject **dict, PyObject *key, PyObject *value)
{
    if (!key || !value || PyDict_SetItem(*dict, key, value) < 0)
        Py_CLEAR(*dict);
    Py_XDECREF(key);
    Py_XDECREF(value);
}

/* Clears *list on failure. */
static void extend(PyObject **list, column c, int64_t start, int64_t end)
{
    for (int64_t row = start; row < end && *list; row++) {
        PyObject *item = value_at(c, row);
        if (!item || PyList_Append(*list, item) < 0)
            Py_CLEAR(*list);
        Py_XDECREF(item);
    }
}

static PyObject *nested_at(column c, int64_t at)
{
    char kind = c.schema->format[1];
    PyObject *result = kind == 'l' ? PyList_New(0) : PyDict_New();

    if (kind == 's') {
        for (int64_t i = 0; i < c.schema->n_children && result; i++)
            put(&result, PyUnicode_InternFromString(c.schema->children[i]->name),
                value_at(child(c, i), at));
        return result;
    }
    const int32_t *range = (const int32_t *)c.array->buffers[1] + at;
    column items = child(c, 0);
    if (kind == 'l')
        extend(&result, items, range[0], range[1]);
    for (int64_t i = range[0]; kind == 'm' && i < range[1] && result; i++)
        put(&result, value_at(child(items, 0), i), value_at(child(items, 1), i));
    return result;
}

static PyObject *value_at(column c, int64_t row)
{
    const char *format = c.schema->format;
    const void **buffers = c.array->buffers;
    int64_t at = c.array->offset + row;

    if (c.array->null_count != 0 && !bit_at(buffers[0], at))
        return TARN_PY_NONE;
    if (format[0] == '+' && strchr("slm", format[1]))
        return nested_at(c, at);
    if (strncmp(format, "tsu", 3) == 0)
        return utc_time(((const int64_t *)buffers[1])[at]);
    switch (format[0]) {
    case 'b':
        return PyBool_FromLong(bit_at(buffers[1], at));
    case 'i':
        return PyLong_FromLong(((const int32_t *)buffers[1])[at]);
    case 'I':
        return PyLong_FromUnsignedLong(((const uint32_t *)buffers[1])[at]);
    case 'l':
        return PyLong_FromLongLong(((const int64_t *)buffers[1])[at]);
    case 'L':
        return PyLong_FromUnsignedLongLong(((const uint64_t *)buffers[1])[at]);
    case 'u': {
        const int32_t *range = (const int32_t *)buffers[1] + at;
        return PyUnicode_FromStringAndSize((const char *)buffers[2] + range[0],
                                           range[1] - range[0]);
    }
    default:
        return PyErr_Format(PyExc_SystemError, "a report has a column of format %s", format);
    }
}

static PyObject *read_rows(struct ArrowArrayStream *stream, const struct ArrowSchema *schema)
{
    PyObject *list = PyList_New(0);

    for (bool more = true; list && more;) {
        struct ArrowArray array = {0};
        PyObject *read = TARN_PY_CALL(tarn_arrow_next(stream, &array, err), TARN_PY_NONE);
        if (!read)
            Py_CLEAR(list);
        Py_XDECREF(read);
        more = array.release != NULL;
        if (more) {
            extend(&list, (column){schema, &array}, 0, array.length);
            array.release(&array);
        }
    }
    return list;
}

PyObject *tarn_py_report(struct ArrowArrayStream *stream)
{
    struct ArrowSchema schema = {0};
    PyObject *list =
        stream->get_schema(stream, &schema) == 0 ? read_rows(stream, &schema) : PyErr_NoMemory();

    if (schema.release)
        schema.release(&schema);
    stream->release(stream);
    return list;
}
