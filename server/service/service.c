#include "server/service/service.h"

#include "common/base/arithmetic.h"
#include "server/catalog/history.h"
#include "server/catalog/namespaces.h"
#include "server/catalog/plan.h"
#include "server/catalog/tables.h"
#include "server/commit/abort.h"
#include "server/commit/committer.h"
#include "server/commit/writers.h"
#include "server/events/feed.h"
#include "server/service/tokens.h"

#include <stdlib.h>

static const tarn_pg_statement OPEN = {"open_catalog",
                                       "SELECT open_catalog($1::text, $2::bool, $3::bytea)"};

static const struct {
    const ProtobufCMessageDescriptor *input;
    tarn_step serve;
} METHODS[] = {
    {&tarn__v1__commit_request__descriptor, tarn_serve_commit},
    {&tarn__v1__prepare_request__descriptor, tarn_serve_prepare},
    {&tarn__v1__abort_request__descriptor, tarn_serve_abort},
    {&tarn__v1__rollback_request__descriptor, tarn_serve_rollback},
    {&tarn__v1__open_writer_request__descriptor, tarn_serve_open_writer},
    {&tarn__v1__plan_request__descriptor, tarn_serve_plan},
    {&tarn__v1__snapshot_request__descriptor, tarn_serve_snapshot},
    {&tarn__v1__history_request__descriptor, tarn_serve_history},
    {&tarn__v1__pull_request__descriptor, tarn_serve_pull},
    {&tarn__v1__create_table_request__descriptor, tarn_serve_create_table},
    {&tarn__v1__get_table_request__descriptor, tarn_serve_get_table},
    {&tarn__v1__list_tables_request__descriptor, tarn_serve_list_tables},
    {&tarn__v1__set_properties_request__descriptor, tarn_serve_set_properties},
    {&tarn__v1__drop_table_request__descriptor, tarn_serve_drop_table},
    {&tarn__v1__create_namespace_request__descriptor, tarn_serve_create_namespace},
    {&tarn__v1__drop_namespace_request__descriptor, tarn_serve_drop_namespace},
    {&tarn__v1__list_namespaces_request__descriptor, tarn_serve_list_namespaces},
};

struct tarn_service {
    tarn_catalog catalog;
    tarn_tokens tokens;
    char *warehouse;
};

static tarn_status open_catalog(tarn_service *service, const tarn_service_options *options,
                                tarn_error *err)
{
    tarn_pg_session *session = tarn_pg_session_new(options->pool);
    tarn_token_hash admin = tarn_token_digest(options->admin_token);
    tarn_status status;

    if (!session)
        return tarn_fail_no_memory(err);
    TARN_PG_QUEUE(session, &OPEN, tarn_pg_text(options->warehouse),
                  tarn_pg_bool(options->warehouse_is_default),
                  tarn_pg_bytes(admin.bytes, sizeof admin.bytes));
    TARN_TRY_DONE(tarn_pg_run(session, err));
    service->warehouse = strdup(tarn_pg_get_text(tarn_pg_result(session, 0), 0, 0));
    if (!service->warehouse)
        status = tarn_fail_no_memory(err);
done:
    tarn_pg_session_free(session);
    return status;
}

tarn_status tarn_service_open(const tarn_service_options *options, tarn_service **out,
                              tarn_error *err)
{
    tarn_service *service = calloc(1, sizeof *service);
    tarn_status status;

    if (!service)
        return tarn_fail_no_memory(err);
    tarn_catalog *catalog = &service->catalog;
    TARN_TRY_DONE(open_catalog(service, options, err));
    catalog->pool = options->pool;
    catalog->warehouse = service->warehouse;
    TARN_TRY_DONE(
        tarn_feed_new(options->loop, options->pool, options->postgres_url, &catalog->feed, err));
    TARN_TRY_DONE(tarn_committer_new(options->loop, options->pool, &catalog->committer, err));
    *out = service;
done:
    if (status != TARN_OK)
        tarn_service_close(service);
    return status;
}

/* Every call passes here, with its principal known. */
static tarn_status dispatch(tarn_request *request, tarn_error *err)
{
    const ProtobufCMethodDescriptor *method = request->call->method;
    const ProtobufCMessage *message = NULL;

    TARN_TRY(tarn_call_decode(request->call, &message, err));
    request->message = message;
    for (size_t i = 0; i < TARN_COUNT(METHODS); i++)
        if (METHODS[i].input == method->input)
            return METHODS[i].serve(request, err);
    return tarn_fail(err, TARN_UNSUPPORTED, "this daemon does not serve %s", method->name);
}

void tarn_service_handle(tarn_service *service, tarn_call *call)
{
    tarn_request *request = tarn_request_new(&service->catalog, call);
    tarn_error error;

    if (!request) {
        (void)tarn_fail_no_memory(&error);
        tarn_call_fail(call, &error);
    } else if (tarn_tokens_authenticate(&service->tokens, request, dispatch, &error) != TARN_OK) {
        tarn_request_fail(request, &error);
    }
}

void tarn_service_drain(tarn_service *service)
{
    tarn_feed_drain(service->catalog.feed);
}

void tarn_service_close(tarn_service *service)
{
    if (!service)
        return;
    tarn_committer_free(service->catalog.committer);
    tarn_feed_free(service->catalog.feed);
    free(service->warehouse);
    free(service);
}
