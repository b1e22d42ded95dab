/* Writes, transactions and named writers. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

METHOD(table_write)
{
    tarn_table *table;
    struct ArrowArrayStream *rows;
    tarn_py_writing write;
    tarn_result result;

    if (!PARSE("O&O&O&", tarn_py_table, &table, tarn_py_stream, &rows, tarn_py_write, &write))
        return NULL;
    return TARN_PY_CALL(tarn_table_write(table, rows, &write.options, &result, err),
                        tarn_py_result(&result));
}

METHOD(transaction_begin)
{
    tarn_client *client;
    PyObject *writer;
    tarn_blob offsets;
    tarn_transaction_options options = {0};
    tarn_transaction *transaction;

    if (!PARSE("O&zOO&O&z", tarn_py_client, &client, &options.message, &writer, tarn_py_count,
               &options.checkpoint, tarn_py_blob, &offsets, &options.id) ||
        (writer != Py_None && !tarn_py_writer(writer, &options.writer)))
        return NULL;
    options.offsets = offsets.data;
    options.offsets_len = offsets.len;
    return TARN_PY_CALL(tarn_transaction_begin(client, &options, &transaction, err),
                        tarn_py_wrap(TARN_PY_TRANSACTION, transaction));
}

METHOD(transaction_id)
{
    tarn_transaction *transaction;

    if (!PARSE("O&", tarn_py_transaction, &transaction))
        return NULL;
    return PyUnicode_FromString(tarn_transaction_id(transaction));
}

METHOD(transaction_write)
{
    tarn_transaction *transaction;
    tarn_table *table;
    struct ArrowArrayStream *rows;
    tarn_py_writing write;

    if (!PARSE("O&O&O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table, tarn_py_stream,
               &rows, tarn_py_write, &write))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_write(transaction, table, rows, &write.options, err),
                        TARN_PY_NONE);
}

static PyObject *advance(PyObject *args, tarn_status (*step)(tarn_transaction *, tarn_error *))
{
    tarn_transaction *transaction;

    if (!PARSE("O&", tarn_py_transaction, &transaction))
        return NULL;
    return TARN_PY_CALL(step(transaction, err), TARN_PY_NONE);
}

METHOD(transaction_prepare)
{
    return advance(args, tarn_transaction_prepare);
}

METHOD(transaction_commit)
{
    return advance(args, tarn_transaction_commit);
}

METHOD(transaction_abort)
{
    return advance(args, tarn_transaction_abort);
}

METHOD(transaction_result)
{
    tarn_transaction *transaction;
    tarn_table *table;
    tarn_result result;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_table, &table))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_result(transaction, table, &result, err),
                        tarn_py_result(&result));
}

METHOD(part_write)
{
    tarn_table *table;
    const char *id;
    struct ArrowArrayStream *rows;
    tarn_py_writing write;
    tarn_blob receipt;

    if (!PARSE("O&sO&O&", tarn_py_table, &table, &id, tarn_py_stream, &rows, tarn_py_write, &write))
        return NULL;
    return TARN_PY_CALL(tarn_part_write(table, id, rows, &write.options, &receipt, err),
                        tarn_py_bytes(receipt));
}

METHOD(transaction_add_part)
{
    tarn_transaction *transaction;
    tarn_blob receipt;

    if (!PARSE("O&O&", tarn_py_transaction, &transaction, tarn_py_blob, &receipt))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_add_part(transaction, &receipt, err), TARN_PY_NONE);
}

METHOD(transaction_add_input)
{
    tarn_transaction *transaction;
    tarn_table *table;
    long long version;

    if (!PARSE("O&O&L", tarn_py_transaction, &transaction, tarn_py_table, &table, &version))
        return NULL;
    return TARN_PY_CALL(tarn_transaction_add_input(transaction, table, version, err), TARN_PY_NONE);
}

METHOD(commit)
{
    tarn_client *client;
    const char *id;
    struct ArrowArrayStream rows;

    if (!PARSE("O&s", tarn_py_client, &client, &id))
        return NULL;
    return TARN_PY_CALL(tarn_commit(client, id, &rows, err), tarn_py_report(&rows));
}

METHOD(abort)
{
    return tarn_py_act_on_name(args, tarn_abort);
}

METHOD(writer_open)
{
    tarn_client *client;
    const char *name;
    tarn_writer *writer;

    if (!PARSE("O&s", tarn_py_client, &client, &name))
        return NULL;
    return TARN_PY_CALL(tarn_writer_open(client, name, &writer, err),
                        tarn_py_wrap(TARN_PY_WRITER, writer));
}

METHOD(writer_checkpoint)
{
    tarn_writer *writer;
    int64_t checkpoint;
    tarn_blob offsets;

    if (!PARSE("O&", tarn_py_writer, &writer))
        return NULL;
    return TARN_PY_CALL(tarn_writer_checkpoint(writer, &checkpoint, &offsets, err),
                        Py_BuildValue("LN", (long long)checkpoint, tarn_py_bytes(offsets)));
}

PyMethodDef tarn_py_write_methods[] = {
    ENTRY(table_write),
    ENTRY(transaction_begin),
    ENTRY(transaction_id),
    ENTRY(transaction_write),
    ENTRY(transaction_prepare),
    ENTRY(transaction_commit),
    ENTRY(transaction_abort),
    ENTRY(transaction_result),
    ENTRY(part_write),
    ENTRY(transaction_add_part),
    ENTRY(transaction_add_input),
    ENTRY(commit),
    ENTRY(abort),
    ENTRY(writer_open),
    ENTRY(writer_checkpoint),
    {0},
};
