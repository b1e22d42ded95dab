/* Adopting a folder. */
#include "client/python/native/methods.h"

METHOD(table_adopt)
{
    tarn_client *client;
    const char *name;
    const char *folder;
    int partitions;
    int skip_other_files;
    PyObject *at;
    int64_t delta_version;
    tarn_strings properties = {0};
    tarn_adopt_options options = {.notice = tarn_py_notice};
    tarn_table *table;
    PyObject *done = NULL;

    if (PARSE("O&sszppOO&z", tarn_py_client, &client, &name, &folder, &options.types, &partitions,
              &skip_other_files, &at, tarn_py_strings, &properties, &options.message) &&
        (at == Py_None || tarn_py_count(at, &delta_version))) {
        options.no_partitions = !partitions;
        options.skip_other_files = skip_other_files;
        options.delta_version = at == Py_None ? NULL : &delta_version;
        options.properties = tarn_py_pairs(properties);
        done = TARN_PY_CALL(tarn_table_adopt(client, name, folder, &options, &table, NULL, err),
                            tarn_py_wrap(TARN_PY_TABLE, table));
    }
    tarn_py_strings_free(properties);
    return done;
}

PyMethodDef tarn_py_adopt_methods[] = {
    ENTRY(table_adopt),
    {0},
};
