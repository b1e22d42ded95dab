#include "common/base/arithmetic.h"
#include "tests/support/catalog.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    Tarn__V1__AdoptTableRequest request;
    Tarn__V1__CreateTableRequest table;
    Tarn__V1__Field field;
    Tarn__V1__AdoptedFile file;
    Tarn__V1__Field *fields[1];
    Tarn__V1__AdoptedFile *files[1];
} adoption;

/* One file, whose size is its part's number from 1. */
static void fill(adoption *self, uint32_t part, const char *key, bool last)
{
    *self = (adoption){TARN__V1__ADOPT_TABLE_REQUEST__INIT,
                       TARN__V1__CREATE_TABLE_REQUEST__INIT,
                       TARN__V1__FIELD__INIT,
                       TARN__V1__ADOPTED_FILE__INIT,
                       {&self->field},
                       {&self->file}};
    self->field.name = "p";
    self->field.type = "int64";
    self->table.name = "t";
    self->table.request_id = "01890a5d-ac96-774b-bcce-b302099a8057";
    self->table.fields = self->fields;
    self->table.n_fields = 1;
    self->table.partition_by = &self->field.name;
    self->table.n_partition_by = 1;
    self->file.key = (char *)key;
    self->file.partition = test_catalog_partition(1);
    self->file.rows = 10;
    self->file.size = part + 1;
    self->file.fingerprint = tarn_wire_binary(tarn_bytes_of("print"));
    self->request.table = &self->table;
    self->request.location = "s3://bucket/folder";
    self->request.files = self->files;
    self->request.n_files = 1;
    self->request.part = part;
    self->request.last = last;
}

static tarn_status send_part(const test_daemon *daemon, uint32_t part, const char *key, bool last,
                             tarn_error *err)
{
    adoption call;

    fill(&call, part, key, last);
    return test_call(daemon->rpc, &call.request, NULL, err);
}

TEST(the_table_appears_only_with_every_part_and_any_call_can_be_repeated)
{
    test_daemon *daemon = test_daemon_start(NULL);
    const char *url = daemon->postgres_url;

    OK(send_part(daemon, 0, "a", false, &err));
    OK(send_part(daemon, 0, "a", false, &err));
    FAILS(send_part(daemon, 2, "c", true, &err), TARN_INVALID, "only 2 of the 3 parts");
    FAILS(send_part(daemon, 1, "a", true, &err), TARN_INVALID, "part 1 does not fit");
    ck_assert_str_eq(test_sql(url, "SELECT count(*) FROM table_info"), "0");
    OK(send_part(daemon, 1, "b", false, &err));
    for (int repeat = 0; repeat < 2; repeat++) {
        OK(send_part(daemon, 2, "c", true, &err));
        OK(send_part(daemon, 1, "b", false, &err));
    }
    ck_assert_str_eq(test_sql(url, "SELECT count(*) FROM adoption_part"), "0");
    ck_assert_str_eq(test_sql(url, "SELECT operation, files_added, rows_added FROM table_version"
                                   " WHERE version > 0"),
                     "adopt|3|30");
    ck_assert_str_eq(test_sql(url, "SELECT description FROM partition_info"), "p=1");
    int64_t id = strtoll(test_sql(url, "SELECT table_id FROM table_info"), NULL, 10);
    ck_assert_int_eq(test_commit_land(daemon->rpc, test_commit_of(id, 1, 4)), 2);
    ck_assert_str_eq(test_catalog_files(daemon->rpc, id), "1 2 3 4");
}

TEST(parts_must_agree_and_abandoned_ones_are_forgotten)
{
    test_daemon *daemon = test_daemon_start(NULL);
    adoption call;

    OK(send_part(daemon, 0, "a", false, &err));
    fill(&call, 1, "b", true);
    call.request.location = "s3://bucket/other";
    FAILS(test_call(daemon->rpc, &call.request, NULL, &err), TARN_INVALID, "part 0 does not fit");
    test_sql(daemon->postgres_url,
             "UPDATE adoption_part SET staged_at = now() - interval '2 days'");
    OK(send_part(daemon, 1, "b", false, &err));
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT part FROM adoption_part"), "1");
}

TEST(the_daemon_trusts_no_path_partition_or_key)
{
    const char *locations[] = {"",        "/",     "data",      "/data/",
                               "/a/../b", "s3://", "s3://b//p", "gs://b"};
    test_daemon *daemon = test_daemon_start(NULL);
    adoption call;

    for (const char *const *key = TEST_ARGUMENTS("../x", "/x", "a//b", ""); *key; key++)
        FAILS(send_part(daemon, 0, *key, true, &err), TARN_INVALID, "its key must");
    fill(&call, 0, "a", true);
    for (size_t i = 0; i < TARN_COUNT(locations); i++) {
        call.request.location = (char *)locations[i];
        FAILS(test_call(daemon->rpc, &call.request, NULL, &err), TARN_INVALID, "an absolute");
    }
    call.request.location = (char *)daemon->directory;
    FAILS(test_call(daemon->rpc, &call.request, NULL, &err), TARN_INVALID, "where Tarn writes");
    fill(&call, 0, "a", true);
    call.file.partition.len--;
    FAILS(test_call(daemon->rpc, &call.request, NULL, &err), TARN_INVALID, "file \"a\"");
    fill(&call, 0, "a", true);
    call.table.key = &call.field.name;
    call.table.n_key = 1;
    FAILS(test_call(daemon->rpc, &call.request, NULL, &err), TARN_INVALID, "no key");
    ck_assert_str_eq(test_sql(daemon->postgres_url, "SELECT count(*) FROM location"), "0");
}

TEST(the_warehouse_cannot_move_around_an_adopted_folder)
{
    test_daemon *daemon = test_daemon_start(NULL);

    OK(send_part(daemon, 0, "a", true, &err));
    test_sql(daemon->postgres_url,
             "DO $$ BEGIN PERFORM open_catalog('s3://bucket', false);"
             " RAISE 'it moved'; EXCEPTION WHEN SQLSTATE 'TA001' THEN END $$");
    ck_assert_str_eq(
        test_sql(daemon->postgres_url, "SELECT open_catalog('s3://bucket/folder2', false)"),
        "s3://bucket/folder2");
}
