#include "client/table/request.h"

tarn_status tarn_request_send(tarn_client *client, const ProtobufCMessage *request, tarn_error *err)
{
    tarn_arena arena = {0};
    ProtobufCMessage *response = NULL;
    tarn_status status = tarn_client_call(client, &arena, request, &response, err);

    tarn_arena_free(&arena);
    return status;
}
