/* Compaction, jobs and workers. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

METHOD(table_compact)
{
    tarn_table *table;
    tarn_compact_options options = {0};
    tarn_result result;
    PyObject *done = NULL;

    if (PARSE("O&O&", tarn_py_table, &table, tarn_py_strings, &options.cluster_by))
        done = TARN_PY_CALL(tarn_table_compact(table, &result, err), tarn_py_result(&result));
    tarn_py_strings_free(options.cluster_by);
    return done;
}

METHOD(transaction_compact)
{
    tarn_transaction *transaction;
    tarn_table *table;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_compact(transaction, table, err), TARN_PY_NONE);
}

PyMethodDef tarn_py_jobs_methods[] = {ENTRY(table_compact), ENTRY(transaction_compact), {0}};
