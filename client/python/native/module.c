/* tarnlake._native. */
#include "client/python/native/methods.h"
#include "common/base/arithmetic.h"

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tarnlake._native",
                                     .m_size = -1};
    PyMethodDef *topics[] = {
        tarn_py_client_methods,  tarn_py_table_methods,   tarn_py_alter_methods,
        tarn_py_history_methods, tarn_py_scan_methods,    tarn_py_loader_methods,
        tarn_py_write_methods,   tarn_py_update_methods,  tarn_py_adopt_methods,
        tarn_py_jobs_methods,    tarn_py_cleanup_methods, tarn_py_files_methods,
        tarn_py_stream_methods,  tarn_py_changes_methods, tarn_py_access_methods,
    };
    PyObject *module = PyModule_Create(&definition);

    for (size_t i = 0; i < TARN_COUNT(topics) && module; i++)
        if (PyModule_AddFunctions(module, topics[i]) < 0)
            Py_CLEAR(module);
    if (module && PyModule_AddStringConstant(module, "VERSION", TARN_VERSION) < 0)
        Py_CLEAR(module);
    return module;
}
