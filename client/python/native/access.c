/* Workspaces, users, roles, tokens and grants. */
#include "client/python/native/methods.h"
#include "client/python/native/report.h"

/* The body of a function that takes a client, a name and text or None, and returns None. */
static PyObject *act_on_pair(PyObject *args, tarn_status (*act)(tarn_client *, const char *,
                                                                const char *, tarn_error *))
{
    tarn_client *client;
    const char *name;
    const char *other;

    if (!PARSE("O&sz", tarn_py_client, &client, &name, &other))
        return NULL;
    return TARN_PY_CALL(act(client, name, other, err), TARN_PY_NONE);
}

static PyObject *list_all(PyObject *args,
                          tarn_status (*list)(tarn_client *, struct ArrowArrayStream *,
                                              tarn_error *))
{
    tarn_client *client;
    struct ArrowArrayStream rows;

    if (!PARSE("O&", tarn_py_client, &client))
        return NULL;
    return TARN_PY_CALL(list(client, &rows, err), tarn_py_report(&rows));
}

static PyObject *list_of(PyObject *args,
                         tarn_status (*list)(tarn_client *, const char *, struct ArrowArrayStream *,
                                             tarn_error *))
{
    tarn_client *client;
    const char *who;
    struct ArrowArrayStream rows;

    if (!PARSE("O&z", tarn_py_client, &client, &who))
        return NULL;
    return TARN_PY_CALL(list(client, who, &rows, err), tarn_py_report(&rows));
}

#define FORWARD(name, body)             \
    METHOD(name)                        \
    {                                   \
        return body(args, tarn_##name); \
    }

FORWARD(workspace_add, tarn_py_act_on_name)
FORWARD(workspace_drop, tarn_py_act_on_name)
FORWARD(workspace_assign, act_on_pair)
FORWARD(workspace_list, list_all)
FORWARD(user_drop, tarn_py_act_on_name)
FORWARD(user_set_login, act_on_pair)
FORWARD(user_list, list_all)
FORWARD(role_add, act_on_pair)
FORWARD(role_drop, tarn_py_act_on_name)
FORWARD(role_assign, act_on_pair)
FORWARD(role_unassign, act_on_pair)
FORWARD(role_list, list_all)
FORWARD(token_list, list_of)
FORWARD(grant_list, list_of)

METHOD(user_add)
{
    tarn_client *client;
    const char *name;
    tarn_user_options options = {0};
    PyObject *done = NULL;

    if (PARSE("O&szO&", tarn_py_client, &client, &name, &options.workspace, tarn_py_strings,
              &options.roles))
        done = TARN_PY_CALL(tarn_user_add(client, name, &options, err), TARN_PY_NONE);
    tarn_py_strings_free(options.roles);
    return done;
}

METHOD(token_create)
{
    tarn_client *client;
    const char *user;
    tarn_token_options options = {0};
    tarn_token token;

    if (!PARSE("O&szz", tarn_py_client, &client, &user, &options.expires, &options.note))
        return NULL;
    return TARN_PY_CALL(
        tarn_token_create(client, user, &options, &token, err),
        Py_BuildValue("sLL", token.text, (long long)token.id, (long long)token.expires_us));
}

METHOD(token_revoke)
{
    tarn_client *client;
    long long id;

    if (!PARSE("O&L", tarn_py_client, &client, &id))
        return NULL;
    return TARN_PY_CALL(tarn_token_revoke(client, id, err), TARN_PY_NONE);
}

static bool parse_right(PyObject *args, tarn_client **client, tarn_right *right)
{
    return PARSE("O&sssz", tarn_py_client, client, &right->level, &right->object, &right->who,
                 &right->kind);
}

METHOD(grant)
{
    tarn_client *client;
    tarn_right right;

    if (!parse_right(args, &client, &right))
        return NULL;
    return TARN_PY_CALL(tarn_grant(client, &right, err), TARN_PY_NONE);
}

METHOD(revoke)
{
    tarn_client *client;
    tarn_right right;
    tarn_revocation result;

    if (!parse_right(args, &client, &right))
        return NULL;
    return TARN_PY_CALL(tarn_revoke(client, &right, &result, err),
                        Py_BuildValue("z", *result.remaining ? result.remaining : NULL));
}

METHOD(audit_list)
{
    tarn_client *client;
    tarn_audit_options options = {0};
    int only_refusals;
    long long after;
    long long last;
    struct ArrowArrayStream rows;

    if (!PARSE("O&zzpzLL", tarn_py_client, &client, &options.table, &options.user, &only_refusals,
               &options.since, &after, &last))
        return NULL;
    options.only_refusals = only_refusals;
    options.after = after;
    options.last = last;
    return TARN_PY_CALL(tarn_audit_list(client, &options, &rows, err), tarn_py_report(&rows));
}

PyMethodDef tarn_py_access_methods[] = {
    ENTRY(workspace_add),  ENTRY(workspace_drop), ENTRY(workspace_assign),
    ENTRY(workspace_list), ENTRY(user_add),       ENTRY(user_drop),
    ENTRY(user_set_login), ENTRY(user_list),      ENTRY(role_add),
    ENTRY(role_drop),      ENTRY(role_assign),    ENTRY(role_unassign),
    ENTRY(role_list),      ENTRY(token_create),   ENTRY(token_revoke),
    ENTRY(token_list),     ENTRY(grant),          ENTRY(revoke),
    ENTRY(grant_list),     ENTRY(audit_list),     {0},
};
