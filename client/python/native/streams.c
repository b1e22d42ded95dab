/* Reading Arrow streams, so that a failure is raised as Tarn's and not as the consumer's. */
#include "client/python/native/methods.h"
#include "common/base/bytes.h"

METHOD(stream_schema)
{
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;

    if (!PARSE("O&", tarn_py_stream, &stream))
        return NULL;
    if (!stream->release || stream->get_schema(stream, &schema) != 0)
        return PyErr_Format(PyExc_ValueError, "the Arrow stream gives no schema");
    return tarn_py_wrap(TARN_PY_SCHEMA, &schema);
}

static int32_t next_count(const char **metadata)
{
    int32_t count;

    memcpy(&count, *metadata, sizeof count);
    *metadata += sizeof count;
    return count;
}

/* Keys and values in turn. pyarrow gives a dict, which loses the keys that repeat. */
METHOD(schema_metadata)
{
    struct ArrowSchema *schema;

    if (!PARSE("O&", tarn_py_schema, &schema))
        return NULL;
    const char *at = schema->metadata;
    Py_ssize_t count = at ? 2 * (Py_ssize_t)next_count(&at) : 0;
    PyObject *texts = PyList_New(count);
    for (Py_ssize_t i = 0; texts && i < count; i++) {
        int32_t len = next_count(&at);
        PyObject *text = PyUnicode_FromStringAndSize(at, len);
        if (!text || PyList_SetItem(texts, i, text) != 0)
            Py_CLEAR(texts);
        at += len;
    }
    return texts;
}

/* Tarn's own schemas do not free these strings by their pointers. Returns -1 on an exception. */
static int simplify(struct ArrowSchema *schema, PyObject *knows_zone)
{
    static const char units[] = "smun";
    static const char *const in_utc[] = {"tss:UTC", "tsm:UTC", "tsu:UTC", "tsn:UTC"};
    const char *format = schema->format;
    int changed = schema->metadata != NULL;

    schema->metadata = NULL;
    if (strncmp(format, "ts", 2) == 0 && format[4] != '\0') {
        PyObject *answer = PyObject_CallFunction(knows_zone, "s", format + 4);
        if (!answer)
            return -1;
        if (answer == Py_False) {
            schema->format = in_utc[strchr(units, format[2]) - units];
            changed = 1;
        }
        Py_DECREF(answer);
    }
    for (int64_t i = 0; i < schema->n_children && changed >= 0; i++)
        changed |= simplify(schema->children[i], knows_zone);
    return changed;
}

/* Drops extension types, and puts unknown zones in UTC. Returns whether anything changed. */
METHOD(schema_simplify)
{
    struct ArrowSchema *schema;
    PyObject *knows_zone;

    if (!PARSE("O&O", tarn_py_schema, &schema, &knows_zone))
        return NULL;
    int changed = simplify(schema, knows_zone);
    return changed < 0 ? NULL : PyBool_FromLong(changed);
}

METHOD(stream_next)
{
    struct ArrowArrayStream *stream;
    struct ArrowArray array;

    if (!PARSE("O&", tarn_py_stream, &stream))
        return NULL;
    return TARN_PY_CALL(tarn_arrow_next(stream, &array, err),
                        array.release ? tarn_py_wrap(TARN_PY_ARRAY, &array) : TARN_PY_NONE);
}

METHOD(stream_convert)
{
    struct ArrowArrayStream *stream;
    struct ArrowSchema *schema;
    struct ArrowArrayStream converted;

    if (!PARSE("O&O&", tarn_py_stream, &stream, tarn_py_schema, &schema))
        return NULL;
    return TARN_PY_CALL(tarn_arrow_convert(stream, schema, &converted, err),
                        tarn_py_wrap(TARN_PY_STREAM, &converted));
}

METHOD(array_address)
{
    PyObject *capsule;
    void *array = PARSE("O", &capsule) ? PyCapsule_GetPointer(capsule, "arrow_array") : NULL;

    return array ? PyLong_FromVoidPtr(array) : NULL;
}

/* A stream that has been read to its end, and gives the same arrays again. */
typedef struct {
    struct ArrowArrayStream source;
    struct ArrowArray *arrays;
    size_t count;
    size_t capacity;
    size_t given;
} collected;

static int collected_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    collected *self = stream->private_data;
    return self->source.get_schema(&self->source, out);
}

static int collected_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    collected *self = stream->private_data;
    *out = self->given < self->count ? self->arrays[self->given++] : (struct ArrowArray){0};
    return 0;
}

static const char *collected_error(struct ArrowArrayStream *stream)
{
    collected *self = stream->private_data;
    return self->source.get_last_error(&self->source);
}

static void collected_release(struct ArrowArrayStream *stream)
{
    collected *self = stream->private_data;

    for (size_t i = self->given; i < self->count; i++)
        self->arrays[i].release(&self->arrays[i]);
    if (self->source.release)
        self->source.release(&self->source);
    free(self->arrays);
    free(self);
    stream->release = NULL;
}

static tarn_status read_to_end(collected *self, tarn_error *err)
{
    for (;; self->count++) {
        TARN_TRY(tarn_array_reserve(&self->arrays, self->count, &self->capacity,
                                    sizeof *self->arrays, err));
        TARN_TRY(tarn_arrow_next(&self->source, &self->arrays[self->count], err));
        if (!self->arrays[self->count].release)
            return TARN_OK;
    }
}

METHOD(stream_collect)
{
    struct ArrowArrayStream *stream;

    if (!PARSE("O&", tarn_py_stream, &stream))
        return NULL;
    collected *self = calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    self->source = *stream;
    *stream = (struct ArrowArrayStream){collected_schema, collected_next, collected_error,
                                        collected_release, self};
    return TARN_PY_CALL(read_to_end(self, err), TARN_PY_NONE);
}

PyMethodDef tarn_py_stream_methods[] = {
    ENTRY(stream_schema), ENTRY(schema_metadata), ENTRY(schema_simplify), ENTRY(stream_next),
    ENTRY(array_address), ENTRY(stream_convert),  ENTRY(stream_collect),  {0},
};
