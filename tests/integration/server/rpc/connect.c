#include "server/rpc/connect.h"
#include "tests/support/daemon.h"

#include <stdio.h>

#define JSON "Content-Type: application/json"

static test_daemon *server;
static const char *authorization;

/* The reply's body, then its status. With no body, the method is GET. */
static const char *curl(const char *method, const char *header, const char *body)
{
    return test_output(TEST_ARGUMENTS("curl", "-qsS", "--noproxy", "*", "-w", " %{http_code}", "-H",
                                      authorization, "-H", header,
                                      test_printf("%s/tarn.v1.Catalog/%s", server->url, method),
                                      body ? "--data-binary" : NULL, body));
}

static void holds(const char *reply, const char *phrase, int status)
{
    REQUIRE(strstr(reply, phrase) && strcmp(strrchr(reply, ' '), test_printf(" %d", status)) == 0,
            "expected %s and %d, not %.1000s", phrase, status, reply);
}

static void start(void)
{
    server = test_daemon_start(NULL);
    authorization = test_printf("Authorization: bearer %s", server->token);
}

TEST(curl_calls_the_service_with_json)
{
    static const char TABLE[] = "{\"name\": \"shop.orders\", \"key\": [\"id\"], \"buckets\": \"4\","
                                " \"fields\": [{\"name\": \"id\", \"type\": \"int64\"}]}";

    start();
    holds(curl("CreateTable", JSON "; charset=utf-8", TABLE), "\"bucketCount\":4", 200);
    holds(curl("CreateTable", JSON, TABLE), "\"code\":\"already_exists\"", 409);
    holds(curl("ListTables", JSON, "{\"namespace_name\": \"shop\"}"), "\"shop.orders\"", 200);
    holds(curl("GetTable", JSON, "{\"name\": \"none\"}"), "\"tarnStatus\":2", 404);
    holds(curl("GetTable", JSON, "{\"nam\": \"x\"}"), "has no field", 400);
}

TEST(what_is_not_a_call_is_refused_as_the_protocol_says)
{
    start();
    holds(curl("Nothing", JSON, "{}"), "\"code\":\"unimplemented\"", 404);
    holds(curl("ListTables", JSON, NULL), "with POST", 405);
    holds(curl("ListTables", "Content-Type: text/plain", "{}"), "set Content-Type", 415);
    holds(curl("GetTable", "Content-Type: application/proto", "\n\x7f"), "not a valid", 400);

    const char *path = test_printf("%s/body", test_directory());
    for (int extra = 0; extra < 2; extra++) {
        FILE *body = fopen(path, "w");
        fprintf(body, "%*s", (int)TARN_CONNECT_MAX_JSON_BYTES + extra, "{}");
        fclose(body);
        holds(curl("ListTables", JSON, test_printf("@%s", path)), extra ? "limited to 4 MiB" : "{}",
              extra ? 429 : 200);
    }

    authorization = test_printf("Authorization: Bearer %0*d", (int)TARN_HTTPD_MAX_HEADER_BYTES, 0);
    holds(curl("ListTables", JSON, "{}"), "", 400);
    authorization = "Authorization: Bearer wrong";
    holds(curl("ListTables", JSON, "a stranger's body is not parsed"),
          "\"code\":\"unauthenticated\"", 401);
    authorization = "Authorization:";
    holds(curl("ListTables", JSON, "{}"), "the call has no token", 401);
}
