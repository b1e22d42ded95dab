/* Users' files. */
#include "client/python/native/methods.h"

/* From a tuple of the fields that describe text, in order, with -1 for no skip_lines. */
static int parse_text_options(PyObject *args, tarn_file_read_options *options, Py_ssize_t *skip)
{
    int no_header;
    int no_quotes;
    int keep_empty_rows;
    int decimal_comma;
    int date_order;

    if (!PARSE("zncpppzpci", &options->encoding, skip, &options->delimiter, &no_header, &no_quotes,
               &keep_empty_rows, &options->null_text, &decimal_comma, &options->thousands,
               &date_order))
        return 0;
    options->skip_lines = *skip < 0 ? NULL : (const size_t *)skip;
    options->no_header = no_header;
    options->no_quotes = no_quotes;
    options->keep_empty_rows = keep_empty_rows;
    options->decimal_comma = decimal_comma;
    options->date_order = (tarn_date_order)date_order;
    return 1;
}

METHOD(file_read)
{
    tarn_client *client;
    tarn_strings paths = {0};
    PyObject *text;
    int format;
    tarn_py_writing write;
    int schema_only;
    int string_views;
    Py_ssize_t skip;
    tarn_file_read_options options = {.write = &write.options, .notice = tarn_py_notice};
    struct ArrowArrayStream rows;
    PyObject *result = NULL;

    if (PARSE("O&O&iOO&O&pp", tarn_py_client, &client, tarn_py_strings, &paths, &format, &text,
              tarn_py_optional_table, &options.table, tarn_py_write, &write, &schema_only,
              &string_views) &&
        parse_text_options(text, &options, &skip)) {
        options.format = (tarn_format)format;
        options.schema_only = schema_only;
        options.string_views = string_views;
        result = TARN_PY_CALL(tarn_file_read(client, paths, &options, &rows, err),
                              tarn_py_wrap(TARN_PY_STREAM, &rows));
    }
    tarn_py_strings_free(paths);
    return result;
}

METHOD(file_write)
{
    tarn_client *client;
    struct ArrowArrayStream *rows;
    const char *path;
    int format;

    if (!PARSE("O&O&si", tarn_py_client, &client, tarn_py_stream, &rows, &path, &format))
        return NULL;
    tarn_file_write_options options = {.format = (tarn_format)format};
    return TARN_PY_CALL(tarn_file_write(client, rows, path, &options, err), TARN_PY_NONE);
}

PyMethodDef tarn_py_files_methods[] = {
    ENTRY(file_read),
    ENTRY(file_write),
    {0},
};
