/* Rollback runs inside the daemon, but is a commit like any other, and is settled like one. */
#include "client/table/table.h"
#include "client/table/transaction/protocol.h"

static tarn_status roll_back(const tarn_table *table, tarn_arena *arena, int64_t version,
                             bool strict, const Tarn__V1__TableResult **out, tarn_error *err)
{
    Tarn__V1__RollbackRequest request = TARN__V1__ROLLBACK_REQUEST__INIT;
    Tarn__V1__RollbackResponse *response = NULL;
    tarn_rpc_delivery delivery = {0};
    tarn_commit_state state = {0};

    TARN_TRY(tarn_request_id(state.id, err));
    request.commit_id = state.id;
    request.table_id = table->id;
    request.version = version;
    request.strict = strict;
    tarn_status status =
        tarn_rpc_deliver(table->client->rpc, arena, &request.base, &response, &delivery, err);
    state.is_in_doubt = delivery.in_doubt;
    if (status == TARN_OK) {
        *out = response->result;
    } else {
        TARN_TRY(delivery.in_doubt ? tarn_protocol_settle(table->client, arena, status, &state, err)
                                   : status);
        *out = state.committed && state.committed->n_results ? state.committed->results[0] : NULL;
    }
    return *out ? TARN_OK : tarn_fail(err, TARN_INTERNAL, "the daemon gave no result");
}

tarn_status tarn_table_rollback(tarn_table *table, int64_t version, bool strict,
                                tarn_result *result, tarn_error *err)
{
    tarn_arena arena = {0};
    const Tarn__V1__TableResult *landed = NULL;
    tarn_status status = roll_back(table, &arena, version, strict, &landed, err);

    if (status == TARN_OK && result)
        *result = tarn_protocol_result(landed);
    tarn_arena_free(&arena);
    return status;
}
