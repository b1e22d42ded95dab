/* Rollback runs inside the daemon, and reads no file. */
#include "client/table/history.h"
#include "client/table/table.h"
#include "client/table/transaction/lone.h"

tarn_status tarn_table_rollback_to(tarn_table *table, const tarn_at *at, bool strict,
                                   const char *message, tarn_result *result, tarn_error *err)
{
    Tarn__V1__RollbackRequest request = TARN__V1__ROLLBACK_REQUEST__INIT;
    tarn_arena arena = {0};
    char id[TARN_ID_BYTES];

    TARN_TRY(tarn_history_resolve(table->client, table->id, at, &request.version, err));
    TARN_TRY(tarn_request_id(id, err));
    request.commit_id = id;
    request.table_id = table->id;
    request.strict = strict;
    request.message = tarn_request_text(message);
    tarn_status status = tarn_lone_commit(table->client, &arena, id, &request.base, result, err);
    tarn_arena_free(&arena);
    return status;
}

tarn_status tarn_table_rollback(tarn_table *table, int64_t version, bool strict,
                                tarn_result *result, tarn_error *err)
{
    return tarn_table_rollback_to(table, &(tarn_at){.version = &version}, strict, NULL, result,
                                  err);
}
