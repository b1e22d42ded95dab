#include "server/rpc/call.h"

#include "server/log/log.h"

tarn_status tarn_call_decode(tarn_call *call, const ProtobufCMessage **out, tarn_error *err)
{
    return call->ops->decode(call, out, err);
}

static void observe(tarn_call *call, tarn_status status)
{
    if (call->observer)
        call->observer(call, status, call->observer_context);
    call->observer = NULL;
}

void tarn_call_reply(tarn_call *call, const ProtobufCMessage *response)
{
    observe(call, TARN_OK);
    call->ops->reply(call, response);
}

void tarn_call_fail(tarn_call *call, const tarn_error *error)
{
    if (error->status == TARN_INTERNAL || error->status == TARN_CORRUPT ||
        error->status == TARN_IO || error->status == TARN_NO_MEMORY)
        tarn_log(TARN_LOG_ERROR, "%s: %s", call->method->name, error->message);
    observe(call, error->status);
    call->ops->fail(call, error);
}

void tarn_call_watch(tarn_call *call, void (*gone)(tarn_call *call, void *context), void *context)
{
    if (call->ops->watch)
        call->ops->watch(call, gone, context);
}
