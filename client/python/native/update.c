/* UPDATE and DELETE WHERE. */
#include "client/python/native/methods.h"

/* From a tuple of `strict` and `message`. */
static int update_options(PyObject *args, void *out)
{
    tarn_update_options *options = out;
    int strict;

    if (!PARSE("pz", &strict, &options->message))
        return 0;
    options->strict = strict;
    return 1;
}

METHOD(table_update)
{
    tarn_table *table;
    tarn_strings set = {0};
    const char *where;
    tarn_update_options options = {0};
    tarn_result result;
    PyObject *done = NULL;

    if (PARSE("O&O&sO&", tarn_py_table, &table, tarn_py_strings, &set, &where, update_options,
              &options))
        done = TARN_PY_CALL(
            tarn_table_update(table, tarn_py_pairs(set), where, &options, &result, err),
            tarn_py_result(&result));
    tarn_py_strings_free(set);
    return done;
}

METHOD(table_delete)
{
    tarn_table *table;
    const char *where;
    tarn_update_options options = {0};
    tarn_result result;

    if (!PARSE("O&sO&", tarn_py_table, &table, &where, update_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_table_delete(table, where, &options, &result, err),
                        tarn_py_result(&result));
}

METHOD(transaction_update)
{
    tarn_transaction *transaction;
    tarn_table *table;
    tarn_strings set = {0};
    const char *where;
    tarn_update_options options = {0};
    PyObject *done = NULL;

    if (PARSE("O&O&O&sO&", tarn_py_transaction, &transaction, tarn_py_table, &table,
              tarn_py_strings, &set, &where, update_options, &options))
        done = TARN_PY_CALL(
            tarn_transaction_update(transaction, table, tarn_py_pairs(set), where, &options, err),
            TARN_PY_NONE);
    tarn_py_strings_free(set);
    return done;
}

METHOD(transaction_delete)
{
    tarn_transaction *transaction;
    tarn_table *table;
    const char *where;
    tarn_update_options options = {0};

    if (!PARSE("O&O&sO&", tarn_py_transaction, &transaction, tarn_py_table, &table, &where,
               update_options, &options))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_delete(transaction, table, where, &options, err),
                        TARN_PY_NONE);
}

PyMethodDef tarn_py_update_methods[] = {
    ENTRY(table_update),
    ENTRY(table_delete),
    ENTRY(transaction_update),
    ENTRY(transaction_delete),
    {0},
};
