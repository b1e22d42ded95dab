/* The REST catalog as HTTP. tests/interop/iceberg has real clients. */
#include "tests/support/iceberg.h"

#define ENABLED (&(tarn_table_options){.properties = TEST_PAIRS(TEST_ICEBERG_AT_ONCE)})

TEST_SHARE_DAEMON()

static const char *curl_as(const test_lake *lake, const char *token, const char *verb,
                           const char *path)
{
    return test_output(
        TEST_ARGUMENTS("curl", "-qsS", "--noproxy", "*", "-w", " %{http_code}", "-H",
                       test_printf("Authorization:%s%s", *token ? " Bearer " : "", token),
                       test_printf("%s/iceberg/v1/%s", lake->daemon->url, path),
                       strcmp(verb, "HEAD") == 0 ? "--head" : test_printf("-X%s", verb)));
}

static void expect(const test_lake *lake, const char *verb, const char *path, int status,
                   const char *phrase)
{
    const char *reply = curl_as(lake, lake->daemon->token, verb, path);

    REQUIRE(strstr(reply, phrase) && strcmp(strrchr(reply, ' '), test_printf(" %d", status)) == 0,
            "%s %s: expected %s and %d, not %.1000s", verb, path, phrase, status, reply);
}

TEST(only_published_tables_are_there)
{
    test_lake *lake = test_lake_start_blank();

    test_lake_create(lake, "a b.c/d+é", "id int64", ENABLED);
    test_lake_create(lake, "a b.plain", "id int64", NULL);
    expect(lake, "GET", "namespaces/a%20b/tables/c%2Fd%2B%C3%A9", 404, "no worker has published");
    expect(lake, "GET", "namespaces/a%20b/tables", 200, "\"identifiers\":[]");

    test_work(lake, 0);
    expect(lake, "GET", "namespaces/a+b/tables/c%2Fd%2B%C3%A9?snapshots=all", 200,
           "\"metadata\":{\"format-version\":2,");
    expect(lake, "HEAD", "namespaces/a+b/tables/c%2Fd%2B%C3%A9", 204, "");
    expect(lake, "POST", "namespaces/a+b/tables/c%2Fd%2B%C3%A9/metrics", 204, "");
    expect(lake, "GET", "namespaces/a%20b/tables", 200,
           "[{\"namespace\":[\"a b\"],\"name\":\"c/d+é\"}]");
    expect(lake, "GET", "namespaces/a%20b/tables/plain", 404, "NoSuchTableException");
    expect(lake, "HEAD", "namespaces/a%20b/tables/plain", 404, "");
    test_lake_end(lake);
}

TEST(a_name_that_tarn_could_not_have_given_names_nothing)
{
    static const char *const NAMES[] = {"none",       "default%1Fa", "default.a",
                                        "default%00", "%ff",         "%"};
    test_lake *lake = test_lake_start_blank();

    for (size_t i = 0; i < TARN_COUNT(NAMES); i++) {
        expect(lake, "GET", test_printf("namespaces/%s", NAMES[i]), 404,
               "NoSuchNamespaceException");
        expect(lake, "GET", test_printf("namespaces?parent=%s", NAMES[i]), 404, "\"code\":404");
        expect(lake, "GET", test_printf("namespaces/default/tables/%s", NAMES[i]), 404,
               "NoSuchTableException");
    }
    expect(lake, "GET", "namespaces/default", 200,
           "{\"namespace\":[\"default\"],\"properties\":{}}");
    expect(lake, "HEAD", "namespaces/default", 204, "");
    expect(lake, "GET", "namespaces?parent=default", 200, "\"namespaces\":[]");
    expect(lake, "GET", "namespaces/default/views", 404, "has nothing at");
    test_lake_end(lake);
}

TEST(a_list_is_paged_only_on_request)
{
    test_lake *lake = test_lake_start_blank();

    TEST_QUERY(lake, "DELETE FROM namespace WHERE name <> 'default';"
                     "INSERT INTO namespace (name) SELECT 'n' || generate_series(1000, 3100)");
    expect(lake, "GET", "namespaces?pageSize=1", 200, "[\"n3100\"]],\"next-page-token\":null}");
    expect(lake, "GET", "namespaces?parent=", 200, "{\"namespaces\":[[\"default\"],[\"n1000\"],");
    expect(lake, "GET", "namespaces?pageToken&pageSize=2", 200,
           "[[\"default\"],[\"n1000\"]],\"next-page-token\":\"6e31303030\"}");
    expect(lake, "GET", "namespaces?pageSize=1&pageToken=6e31303030", 200, "[[\"n1001\"]]");

    test_lake_create(lake, "a", "id int64", ENABLED);
    test_lake_create(lake, "b", "id int64", ENABLED);
    test_work(lake, 0);
    expect(lake, "GET", "namespaces/default/tables?pageToken=&pageSize=1", 200,
           "\"a\"}],\"next-page-token\":\"61\"");
    expect(lake, "GET", "namespaces/default/tables?pageToken=61", 200,
           "[{\"namespace\":[\"default\"],\"name\":\"b\"}],\"next-page-token\":null");
    expect(lake, "GET", "namespaces/default/tables?pageToken=ff", 400, "BadRequestException");
    expect(lake, "GET", "namespaces?pageToken=x", 400, "pageToken");
    expect(lake, "GET", "namespaces?pageToken=&pageSize=0", 400, "pageSize");
    test_lake_end(lake);
}

TEST(every_request_needs_a_token_and_none_may_write)
{
    static const char *const REQUESTS[][2] = {
        {"POST", "namespaces"},        {"DELETE", "namespaces/default"},
        {"POST", "tables/rename"},     {"POST", "namespaces/default/tables/t"},
        {"GET", "config?warehouse=x"}, {"GET", "namespaces/default/tables/t"},
        {"GET", "namespaces/%1F"},     {"GET", "nothing"},
    };
    test_lake *lake = test_lake_start_blank();

    for (size_t i = 0; i < TARN_COUNT(REQUESTS); i++) {
        const char *verb = REQUESTS[i][0];
        for (int is_sent = 0; is_sent < 2; is_sent++) {
            const char *reply = curl_as(lake, is_sent ? "wrong" : "", verb, REQUESTS[i][1]);
            REQUIRE(strstr(reply, "\"NotAuthorizedException\",\"code\":401}} 401"), "%s", reply);
        }
        if (strcmp(verb, "GET") != 0)
            expect(lake, verb, REQUESTS[i][1], 403, "is read-only");
    }
    test_lake_end(lake);
}
