/* Clients and namespaces. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

/* Takes the text. */
static PyObject *text_of(char *text)
{
    PyObject *result = PyUnicode_FromString(text);
    free(text);
    return result;
}

METHOD(connect)
{
    tarn_client_options options;
    tarn_client *client;

    if (!tarn_py_client_options(args, &options))
        return NULL;
    return TARN_PY_CALL(tarn_connect(&options, &client, err), tarn_py_wrap(TARN_PY_CLIENT, client));
}

METHOD(postgres_url)
{
    tarn_client *client;
    char *url;

    if (!PARSE("O&", tarn_py_client, &client))
        return NULL;
    return TARN_PY_CALL(tarn_client_postgres_url(client, &url, err), text_of(url));
}

METHOD(schema_parse)
{
    const char *text;
    struct ArrowSchema schema;

    if (!PARSE("s", &text))
        return NULL;
    return TARN_PY_CALL(tarn_arrow_schema_parse(text, &schema, err),
                        tarn_py_wrap(TARN_PY_SCHEMA, &schema));
}

METHOD(namespace_create)
{
    return tarn_py_act_on_name(args, tarn_namespace_create);
}

METHOD(namespace_drop)
{
    return tarn_py_act_on_name(args, tarn_namespace_drop);
}

METHOD(namespace_list)
{
    tarn_client *client;
    struct ArrowArrayStream rows;

    if (!PARSE("O&", tarn_py_client, &client))
        return NULL;
    return TARN_PY_CALL(tarn_namespace_list(client, &rows, err), tarn_py_report(&rows));
}

METHOD(type_format)
{
    struct ArrowSchema *type;
    char *text;

    if (!PARSE("O&", tarn_py_schema, &type))
        return NULL;
    return TARN_PY_CALL(tarn_arrow_type_format(type, &text, err), text_of(text));
}

PyMethodDef tarn_py_client_methods[] = {
    ENTRY(connect),        ENTRY(postgres_url),   ENTRY(schema_parse), ENTRY(namespace_create),
    ENTRY(namespace_drop), ENTRY(namespace_list), ENTRY(type_format),  {0},
};
