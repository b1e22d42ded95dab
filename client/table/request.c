#include "client/table/request.h"

#include "common/wire/message.h"

tarn_status tarn_request_send(tarn_client *client, const ProtobufCMessage *request, tarn_error *err)
{
    tarn_arena arena = {0};
    ProtobufCMessage *response = NULL;
    tarn_status status = tarn_client_call(client, &arena, request, &response, err);

    tarn_arena_free(&arena);
    return status;
}

tarn_status tarn_request_pairs(tarn_arena *arena, tarn_pairs pairs, Tarn__V1__Pair ***out,
                               size_t *count, tarn_error *err)
{
    *out = tarn_wire_new_list(arena, &tarn__v1__pair__descriptor, pairs.count);
    if (!*out)
        return tarn_fail_no_memory(err);
    for (size_t i = 0; i < pairs.count; i++) {
        (*out)[i]->name = tarn_request_text(pairs.items[i].name);
        (*out)[i]->value = tarn_request_text(pairs.items[i].value);
    }
    *count = pairs.count;
    return TARN_OK;
}
