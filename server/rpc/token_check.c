#include "server/rpc/token_check.h"

#include "tarn/v1/catalog.pb-c.h"

#include <stdlib.h>

/* It is a call that anyone with a token may make, so only the service ever judges tokens. */
typedef struct {
    tarn_call call; /* first, so that a call is its check */
    Tarn__V1__ListNamespacesRequest request;
    tarn_token_verdict done;
    void *context;
} token_check;

static tarn_status decode_call(tarn_call *call, const ProtobufCMessage **out, tarn_error *err)
{
    (void)err;
    *out = &((token_check *)call)->request.base;
    return TARN_OK;
}

static void end_check(tarn_call *call, const tarn_error *refusal)
{
    token_check *check = (token_check *)call;

    check->done(refusal, check->context);
    tarn_arena_free(&call->arena);
    free(check);
}

static void reply_to_call(tarn_call *call, const ProtobufCMessage *response)
{
    (void)response;
    end_check(call, NULL);
}

static tarn_status keep_token(tarn_call *call, const char *authorization, tarn_error *err)
{
    const char *token = NULL;

    TARN_TRY(tarn_connect_read_bearer(authorization, &token, err));
    call->token = tarn_arena_string(&call->arena, token);
    return call->token ? TARN_OK : tarn_fail_no_memory(err);
}

void tarn_token_check(const tarn_connect_service *service, const char *authorization,
                      tarn_token_verdict done, void *context)
{
    static const tarn_call_ops OPS = {
        .decode = decode_call, .reply = reply_to_call, .fail = end_check};
    token_check *check = malloc(sizeof *check);
    tarn_error error;

    if (!check) {
        tarn_error_set(&error, TARN_UNAVAILABLE, "the daemon is out of memory");
        done(&error, context);
        return;
    }
    *check = (token_check){.call.ops = &OPS,
                           .call.method = protobuf_c_service_descriptor_get_method_by_name(
                               service->descriptor, "ListNamespaces"),
                           .request = TARN__V1__LIST_NAMESPACES_REQUEST__INIT,
                           .done = done,
                           .context = context};
    check->request.page_size = 1;
    if (keep_token(&check->call, authorization, &error) == TARN_OK)
        service->handle(&check->call, service->context);
    else
        end_check(&check->call, &error);
}
