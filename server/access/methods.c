/*
 * The methods of access.proto. Each is one statement, whose parameters are the caller and then the
 * request's fields, and whose columns are the fields of the response or of its list's items.
 * A list has one more, which its next page begins after.
 */
#include "server/access/methods.h"

#include "common/base/arithmetic.h"
#include "server/access/gate.h"

#define MAX_PARAMS 8
#define AFTER_AUDIT 1 /* the place of a change in its round */

static const ProtobufCFieldDescriptor *fields_of(const ProtobufCMessage *message)
{
    return message->descriptor->fields;
}

/* `list` takes the items of a repeated field, of which a request has at most one. */
static tarn_pg_param param_of(const ProtobufCMessage *message, size_t index, tarn_pg_array *list)
{
    const ProtobufCFieldDescriptor *field = &fields_of(message)[index];
    const void *value = tarn_field_member(message, field);

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        for (size_t i = 0; i < *(size_t *)tarn_field_quantifier(message, field); i++)
            tarn_pg_array_add(list, tarn_pg_text((*(char **const *)value)[i]));
        return tarn_pg_array_param(list);
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return tarn_pg_text(*(char *const *)value);
    case PROTOBUF_C_TYPE_BOOL:
        return tarn_pg_bool(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_UINT32:
        return tarn_pg_int8((int64_t)tarn_request_page_size(*(const uint32_t *)value));
    case PROTOBUF_C_TYPE_BYTES: {
        const ProtobufCBinaryData *bytes = value;
        return tarn_pg_bytes(bytes->data, bytes->len);
    }
    default:
        return tarn_pg_int8(*(const int64_t *)value);
    }
}

static tarn_status read_row(tarn_request *request, const tarn_pg_rows *rows, size_t row,
                            ProtobufCMessage *out, tarn_error *err)
{
    for (int i = 0; i < (int)out->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &fields_of(out)[i];
        void *value = tarn_field_member(out, field);

        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            TARN_TRY(tarn_request_strings(request, tarn_pg_get_items(rows, row, i), value,
                                          tarn_field_quantifier(out, field), err));
        else if (field->type == PROTOBUF_C_TYPE_STRING)
            *(char **)value = tarn_pg_get_text(rows, row, i);
        else if (field->type == PROTOBUF_C_TYPE_BOOL)
            *(protobuf_c_boolean *)value = tarn_pg_get_bool(rows, row, i);
        else if (tarn_field_is_time(field))
            *(int64_t *)value = tarn_pg_is_null(rows, row, i) ? 0 : tarn_pg_get_time(rows, row, i);
        else
            *(int64_t *)value = tarn_pg_get_int(rows, row, i);
    }
    return TARN_OK;
}

static tarn_status reply_with_row(tarn_request *request, tarn_error *err)
{
    ProtobufCMessage *response = tarn_wire_new(request->arena, request->call->method->output);

    if (!response)
        return tarn_fail_no_memory(err);
    TARN_TRY(read_row(request, tarn_request_rows(request, AFTER_AUDIT), 0, response, err));
    return tarn_request_reply(request, response);
}

static tarn_status reply_once_in_force(tarn_request *request, tarn_error *err)
{
    return tarn_gate_catch_up(request, reply_with_row, err);
}

/* The response has the items and then the next page's token, and the request ends with its own. */
static tarn_status reply_with_page(tarn_request *request, tarn_error *err)
{
    const ProtobufCMessage *message = request->message;
    const ProtobufCMessageDescriptor *type = request->call->method->output;
    const ProtobufCMessageDescriptor *item_type = type->fields[0].descriptor;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    size_t count = tarn_pg_row_count(rows);
    ProtobufCMessage *response = tarn_wire_new(request->arena, type);
    ProtobufCMessage **items = tarn_wire_new_list(request->arena, item_type, count);
    const uint32_t *page_size =
        tarn_field_member(message, &fields_of(message)[message->descriptor->n_fields - 2]);

    if (!response || !items)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        TARN_TRY(read_row(request, rows, i, items[i], err));
    *(ProtobufCMessage ***)tarn_field_member(response, &type->fields[0]) = items;
    *(size_t *)tarn_field_quantifier(response, &type->fields[0]) = count;
    if (count == tarn_request_page_size(*page_size))
        *(ProtobufCBinaryData *)tarn_field_member(response, &type->fields[1]) =
            tarn_wire_binary(tarn_pg_get_bytes(rows, count - 1, (int)item_type->n_fields));
    return tarn_request_reply(request, response);
}

static tarn_status run(tarn_request *request, const tarn_pg_statement *statement, tarn_step next)
{
    const ProtobufCMessage *message = request->message;
    tarn_pg_param params[MAX_PARAMS] = {tarn_pg_text(request->principal)};
    tarn_pg_array list = {.type = TARN_PG_TEXT};
    size_t count = TARN_MIN(message->descriptor->n_fields + 1, MAX_PARAMS);

    for (size_t i = 1; i < count; i++)
        params[i] = param_of(message, i - 1, &list);
    if (next != reply_with_page)
        tarn_request_record(request);
    tarn_pg_queue(request->session, statement, params, count);
    tarn_pg_array_free(&list);
    return tarn_request_await(request, next);
}

#define METHOD(name, next, sql)                                     \
    static tarn_status name(tarn_request *request, tarn_error *err) \
    {                                                               \
        (void)err;                                                  \
        static const tarn_pg_statement STATEMENT = {#name, sql};    \
        return run(request, &STATEMENT, next);                      \
    }

METHOD(create_workspace, reply_with_row,
       "SELECT do_create_workspace($1::text, $2::text, nullif($3::text, '')::uuid)")
METHOD(drop_workspace, reply_once_in_force, "SELECT do_drop_workspace($1::text, $2::text)")
METHOD(assign_namespace, reply_once_in_force,
       "SELECT do_assign_namespace($1::text, $2::text, $3::text)")
METHOD(
    list_workspaces, reply_with_page,
    "SELECT name, ARRAY(SELECT name FROM namespace n WHERE n.workspace_id = w.workspace_id"
    "  AND dropped_at IS NULL AND (catalog_level($1::text) IS NOT NULL"
    "   OR namespace_id IN (SELECT visible_namespaces($1))) ORDER BY 1), created_at, name AS after"
    " FROM workspace w WHERE sees_workspace($1, workspace_id) AND name > $3::text"
    " ORDER BY after LIMIT $2::int8")

METHOD(create_principal, reply_with_row,
       "SELECT do_create_principal($1::text, $2::text, $3::bool, $4::text, $5::text[],"
       " nullif($6::text, '')::uuid)")
METHOD(drop_principal, reply_once_in_force,
       "SELECT do_drop_principal($1::text, $2::text, $3::bool)")
METHOD(set_role, reply_once_in_force, "SELECT do_set_role($1::text, $2::text, $3::text, $4::bool)")
METHOD(set_login, reply_with_row, "SELECT do_set_login($1::text, $2::text, $3::text)")
METHOD(list_users, reply_with_page,
       "SELECT *, name AS after FROM users WHERE sees_workspace($1::text, workspace_of(name))"
       " AND name > $3::text ORDER BY after LIMIT $2::int8")
METHOD(list_roles, reply_with_page,
       "SELECT name, workspace, ARRAY(SELECT m FROM unnest(members) m"
       "  WHERE sees_workspace($1::text, workspace_of(m))), created_at, name AS after"
       " FROM roles WHERE sees_workspace($1, workspace_of(name)) AND name > $3::text"
       " ORDER BY after LIMIT $2::int8")

METHOD(create_token, reply_with_row,
       "SELECT * FROM do_create_token($1::text, $2::text,"
       " nullif($3::int8, 0) * interval '1 millisecond', $4::text)")
METHOD(revoke_token, reply_once_in_force, "SELECT do_revoke_token($1::text, $2::int8)")
METHOD(list_tokens, reply_with_page,
       "SELECT *, token_id::text AS after FROM tokens"
       " WHERE token_id IN (SELECT visible_tokens($1::text)) AND $2::text IN ('', user_name)"
       " AND token_id > ('0' || $4::text)::int8 ORDER BY token_id LIMIT $3::int8")

METHOD(grant, reply_with_row, "SELECT do_grant($1::text, $2::text, $3::text, $4::text, $5::text)")
METHOD(revoke, reply_once_in_force,
       "SELECT * FROM do_revoke($1::text, $2::text, $3::text, $4::text, $5::text)")
METHOD(list_grants, reply_with_page,
       "SELECT who, level, kind, object, granted_by, granted_at, grant_id::text AS after"
       " FROM grants WHERE grant_id IN (SELECT visible_grants($1::text))"
       " AND ($2::text = '' OR grant_id IN (SELECT grant_id FROM grants_of($2)))"
       " AND grant_id > ('0' || $4::text)::int8 ORDER BY grant_id LIMIT $3::int8")

const tarn_method tarn_access_methods[] = {
    {&tarn__v1__create_workspace_request__descriptor, create_workspace},
    {&tarn__v1__drop_workspace_request__descriptor, drop_workspace},
    {&tarn__v1__assign_namespace_request__descriptor, assign_namespace},
    {&tarn__v1__list_workspaces_request__descriptor, list_workspaces},
    {&tarn__v1__create_principal_request__descriptor, create_principal},
    {&tarn__v1__drop_principal_request__descriptor, drop_principal},
    {&tarn__v1__set_role_request__descriptor, set_role},
    {&tarn__v1__set_login_request__descriptor, set_login},
    {&tarn__v1__list_users_request__descriptor, list_users},
    {&tarn__v1__list_roles_request__descriptor, list_roles},
    {&tarn__v1__create_token_request__descriptor, create_token},
    {&tarn__v1__revoke_token_request__descriptor, revoke_token},
    {&tarn__v1__list_tokens_request__descriptor, list_tokens},
    {&tarn__v1__grant_request__descriptor, grant},
    {&tarn__v1__revoke_request__descriptor, revoke},
    {&tarn__v1__list_grants_request__descriptor, list_grants},
    {0},
};
