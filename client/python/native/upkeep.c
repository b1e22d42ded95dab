/* Compaction, cleanup and jobs. */
#include "client/python/native/methods.h"

METHOD(table_compact)
{
    tarn_table *table;
    tarn_result result;

    if (!PARSE("O&", tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_table_compact(table, &result, err), tarn_py_result(&result));
}

METHOD(transaction_compact)
{
    tarn_transaction *transaction;
    tarn_table *table;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_compact(transaction, table, err), TARN_PY_NONE);
}

PyMethodDef tarn_py_upkeep_methods[] = {
    ENTRY(table_compact),
    ENTRY(transaction_compact),
    {0},
};
