#include "common/connect/protocol.h"
#include "tests/support/test.h"

TEST(every_status_crosses_the_wire_exactly)
{
    for (tarn_status status = TARN_INVALID; status <= TARN_INTERNAL; status++) {
        tarn_builder body = {0};
        tarn_error sent;
        tarn_error_set(&sent, status, "\"é\"\nand \xff");
        tarn_connect_write_error(&sent, &body);
        FAILS(tarn_connect_read_error(tarn_connect_http_status(status), tarn_builder_bytes(&body),
                                      &err),
              status, "\"é\"\nand \\xff");
        tarn_builder_free(&body);
    }
}

TEST(another_servers_reply_is_judged_by_its_status)
{
    const tarn_bytes page = tarn_bytes_of("<html>no</html>");

    FAILS(tarn_connect_read_error(502, page, &err), TARN_UNAVAILABLE, "HTTP 502");
    FAILS(tarn_connect_read_error(413, page, &err), TARN_TOO_LARGE, "HTTP 413");
    FAILS(tarn_connect_read_error(404, page, &err), TARN_INVALID, "not from a Tarn daemon");
    FAILS(tarn_connect_read_error(200, (tarn_bytes){0}, &err), TARN_INVALID, "check the URL");
}
