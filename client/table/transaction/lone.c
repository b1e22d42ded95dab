#include "client/table/transaction/lone.h"

#include "client/table/transaction/protocol.h"

static const Tarn__V1__TableResult *result_in(const ProtobufCMessage *response)
{
    if (response->descriptor == &tarn__v1__rollback_response__descriptor)
        return ((const Tarn__V1__RollbackResponse *)response)->result;
    return ((const Tarn__V1__AlterTableResponse *)response)->result;
}

tarn_status tarn_lone_commit(tarn_client *client, tarn_arena *arena, const char id[TARN_ID_BYTES],
                             const ProtobufCMessage *request, tarn_result *result, tarn_error *err)
{
    ProtobufCMessage *response = NULL;
    const Tarn__V1__TableResult *landed = NULL;
    tarn_rpc_delivery delivery = {0};
    tarn_status status = tarn_rpc_deliver(client->rpc, arena, request, &response, &delivery, err);

    if (status == TARN_OK) {
        landed = result_in(response);
    } else {
        tarn_commit_state state = {.is_in_doubt = true};

        memcpy(state.id, id, sizeof state.id);
        TARN_TRY(delivery.in_doubt ? tarn_protocol_settle(client, arena, status, &state, err)
                                   : status);
        if (state.committed && state.committed->n_results > 0)
            landed = state.committed->results[0];
    }
    if (!landed)
        return tarn_fail(err, TARN_INTERNAL, "the daemon gave no result");
    if (result)
        *result = tarn_protocol_result(landed);
    return TARN_OK;
}
