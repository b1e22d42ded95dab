/* Vacuum and verify. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

/* From a tuple of the first four fields, in order. */
static int vacuum_options(PyObject *args, void *out)
{
    const char *retain;
    int force;
    int dry_run;
    int dropped;

    if (!PARSE("zppp", &retain, &force, &dry_run, &dropped))
        return 0;
    *(tarn_vacuum_options *)out = (tarn_vacuum_options){
        .retain = retain, .force = force, .dry_run = dry_run, .dropped = dropped};
    return 1;
}

static PyObject *vacuumed(const tarn_vacuum_result *result, struct ArrowArrayStream *pins)
{
    return Py_BuildValue("{sK sK sK sK sK sK sK sN}", TARN_PY_COUNT(result, versions_expired),
                         TARN_PY_COUNT(result, partitions_expired),
                         TARN_PY_COUNT(result, tables_purged), TARN_PY_COUNT(result, files_deleted),
                         TARN_PY_COUNT(result, bytes_deleted), TARN_PY_COUNT(result, orphans),
                         TARN_PY_COUNT(result, uploads_discarded), "pins", tarn_py_report(pins));
}

METHOD(table_vacuum)
{
    tarn_table *table;
    tarn_vacuum_options options;
    tarn_vacuum_result result;
    struct ArrowArrayStream pins;

    if (!PARSE("O&O&", tarn_py_table, &table, vacuum_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_table_vacuum(table, &options, &result, &pins, err),
                        vacuumed(&result, &pins));
}

METHOD(vacuum)
{
    tarn_client *client;
    const char *name;
    tarn_vacuum_options options;
    tarn_vacuum_result result;
    struct ArrowArrayStream pins;

    if (!PARSE("O&zO&", tarn_py_client, &client, &name, vacuum_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_vacuum(client, name, &options, &result, &pins, err),
                        vacuumed(&result, &pins));
}

static PyObject *verified(const tarn_verify_result *result, struct ArrowArrayStream *findings)
{
    return Py_BuildValue(
        "{sK sK sK sK sK sK sN sz sN}", TARN_PY_COUNT(result, tables), TARN_PY_COUNT(result, files),
        TARN_PY_COUNT(result, bytes), TARN_PY_COUNT(result, bad_files),
        TARN_PY_COUNT(result, bad_latest_files), TARN_PY_COUNT(result, orphans), "resumed",
        PyBool_FromLong(result->resumed), "paused", *result->paused ? result->paused : NULL,
        "findings", tarn_py_report(findings));
}

METHOD(verify)
{
    tarn_client *client;
    const char *name;
    int deep;
    int resume;
    int force;
    tarn_verify_result result;
    struct ArrowArrayStream findings;

    if (!PARSE("O&zppp", tarn_py_client, &client, &name, &deep, &resume, &force))
        return NULL;
    tarn_verify_options options = {.deep = deep, .resume = resume, .force = force};
    return TARN_PY_CALL(tarn_verify(client, name, &options, &result, &findings, err),
                        verified(&result, &findings));
}

PyMethodDef tarn_py_cleanup_methods[] = {
    ENTRY(table_vacuum),
    ENTRY(vacuum),
    ENTRY(verify),
    {0},
};
