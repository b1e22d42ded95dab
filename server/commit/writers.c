#include "server/commit/writers.h"

#include "server/catalog/names.h"

static const tarn_pg_statement OPEN = {"open_writer",
                                       "SELECT * FROM open_writer($1::text, $2::uuid, $3::text)"};

static tarn_status reply_with_checkpoint(tarn_request *request, tarn_error *err)
{
    (void)err;
    const tarn_pg_rows *rows = tarn_request_rows(request, 0);
    Tarn__V1__OpenWriterResponse response = TARN__V1__OPEN_WRITER_RESPONSE__INIT;

    response.epoch = tarn_pg_get_int(rows, 0, 0);
    response.sequence = tarn_pg_get_int(rows, 0, 1);
    response.offsets = tarn_wire_binary(tarn_pg_get_bytes(rows, 0, 2));
    return tarn_request_reply(request, &response.base);
}

tarn_status tarn_serve_open_writer(tarn_request *request, tarn_error *err)
{
    const Tarn__V1__OpenWriterRequest *message = request->message;
    tarn_pg_param request_id;

    TARN_TRY(tarn_name_check("writer", message->name, err));
    TARN_TRY(tarn_request_id(request, message->request_id, &request_id, err));
    TARN_PG_QUEUE(request->session, &OPEN, tarn_pg_text(message->name), request_id,
                  tarn_pg_text(request->principal));
    tarn_request_record(request);
    return tarn_request_await(request, reply_with_checkpoint);
}
