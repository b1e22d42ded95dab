/* Batches for training. */
#include "client/python/native/methods.h"

static int shard_of(PyObject *object, void *out)
{
    tarn_shard *shard = out;

    return PyArg_ParseTuple(object, "O&O&O&O&O&O&", tarn_py_count, &shard->epoch, tarn_py_count,
                            &shard->rank, tarn_py_count, &shard->rank_count, tarn_py_count,
                            &shard->worker, tarn_py_count, &shard->worker_count, tarn_py_count,
                            &shard->first_batch);
}

METHOD(loader_open)
{
    tarn_scan *scan;
    tarn_loader_options options = {0};
    int tail;
    int shuffle;
    tarn_loader *loader;

    if (!PARSE("O&O&ipO&O&", tarn_py_scan, &scan, tarn_py_count, &options.batch_rows, &tail,
               &shuffle, tarn_py_count, &options.seed, tarn_py_count, &options.shuffle_rows))
        return NULL;
    options.tail = (tarn_tail)tail;
    options.shuffle = shuffle;
    return TARN_PY_CALL(tarn_loader_open(scan, &options, &loader, err),
                        tarn_py_wrap(TARN_PY_LOADER, loader));
}

METHOD(loader_rows)
{
    tarn_loader *loader;

    if (!PARSE("O&", tarn_py_loader, &loader))
        return NULL;
    return PyLong_FromUnsignedLongLong(tarn_loader_rows(loader));
}

METHOD(loader_batch_count)
{
    tarn_loader *loader;
    tarn_shard shard;
    uint64_t count;

    if (!PARSE("O&O&", tarn_py_loader, &loader, shard_of, &shard))
        return NULL;
    return TARN_PY_CALL(tarn_loader_batch_count(loader, &shard, &count, err),
                        PyLong_FromUnsignedLongLong(count));
}

METHOD(loader_read)
{
    tarn_loader *loader;
    tarn_shard shard;
    struct ArrowArrayStream rows;

    if (!PARSE("O&O&", tarn_py_loader, &loader, shard_of, &shard))
        return NULL;
    return TARN_PY_CALL(tarn_loader_read(loader, &shard, &rows, err),
                        tarn_py_wrap(TARN_PY_STREAM, &rows));
}

METHOD(loader_renew)
{
    tarn_loader *loader;

    if (!PARSE("O&", tarn_py_loader, &loader))
        return NULL;
    return TARN_PY_CALL((tarn_loader_renew(loader), (void)err, TARN_OK), TARN_PY_NONE);
}

METHOD(loader_pack)
{
    tarn_loader *loader;
    tarn_blob packed;

    if (!PARSE("O&", tarn_py_loader, &loader))
        return NULL;
    return TARN_PY_CALL(tarn_loader_pack(loader, &packed, err), tarn_py_bytes(packed));
}

METHOD(loader_unpack)
{
    tarn_client *client;
    tarn_blob packed;
    tarn_loader *loader;

    if (!PARSE("O&O&", tarn_py_client, &client, tarn_py_blob, &packed))
        return NULL;
    return TARN_PY_CALL(tarn_loader_unpack(client, &packed, &loader, err),
                        tarn_py_wrap(TARN_PY_LOADER, loader));
}

PyMethodDef tarn_py_loader_methods[] = {
    ENTRY(loader_open),  ENTRY(loader_rows), ENTRY(loader_batch_count), ENTRY(loader_read),
    ENTRY(loader_renew), ENTRY(loader_pack), ENTRY(loader_unpack),      {0},
};
