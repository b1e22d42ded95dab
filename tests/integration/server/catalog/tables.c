/* Tables, their properties and their history, on a real daemon. */
#include "tests/support/catalog.h"

#include <inttypes.h>

TEST(a_request_id_tells_a_repeat_from_a_new_request)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    Tarn__V1__Field field = TARN__V1__FIELD__INIT;
    Tarn__V1__CreateTableRequest create = TARN__V1__CREATE_TABLE_REQUEST__INIT;
    Tarn__V1__CreateTableResponse *created[2];
    Tarn__V1__OpenWriterRequest open = TARN__V1__OPEN_WRITER_REQUEST__INIT;
    Tarn__V1__OpenWriterResponse *opened = NULL;

    field.name = create.name = open.name = "t";
    field.type = "int8";
    create.fields = (Tarn__V1__Field *[]){&field};
    create.n_fields = 1;
    create.request_id = open.request_id = test_commit_new()->id;
    OK(test_call(rpc, &create, &created[0], &err));
    OK(test_call(rpc, &create, &created[1], &err));
    ck_assert_str_eq(created[0]->table->location, created[1]->table->location);
    create.request_id = test_commit_new()->id;
    FAILS(test_call(rpc, &create, NULL, &err), TARN_EXISTS, "\"default.t\" already exists");
    create.name = "a.b.c";
    FAILS(test_call(rpc, &create, NULL, &err), TARN_INVALID, "has a dot");

    OK(test_call(rpc, &open, NULL, &err));
    test_commit *commit = test_commit_new();
    test_commit_checkpoint(commit, "t", test_catalog_open_writer(rpc, "t")->epoch, 5);
    OK(test_call(rpc, &open, &opened, &err));
    ck_assert_int_eq(opened->epoch, 1);
    OK(test_commit_send(rpc, commit, &err));
    opened = test_catalog_open_writer(rpc, "t");
    ck_assert_int_eq(opened->sequence, 5);
    ck_assert(tarn_bytes_equal(tarn_wire_bytes(opened->offsets),
                               tarn_wire_bytes(commit->manifest.checkpoint->offsets)));
}

TEST(properties_are_checked_set_and_unset)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    Tarn__V1__SetPropertiesRequest request = TARN__V1__SET_PROPERTIES_REQUEST__INIT;
    Tarn__V1__Pair pair = TARN__V1__PAIR__INIT;

    request.table_id = test_catalog_create(rpc, "t", false);
    request.set = (Tarn__V1__Pair *[]){&pair};
    request.n_set = 1;
    pair.name = "compression";
    pair.value = "\"}, 'x'";
    FAILS(test_call(rpc, &request, NULL, &err), TARN_INVALID, "property compression");
    pair.name = "old";
    OK(test_call(rpc, &request, NULL, &err));
    pair.name = "new";
    request.unset = (char *[]){"old"};
    request.n_unset = 1;
    OK(test_call(rpc, &request, NULL, &err));

    const Tarn__V1__Table *table = test_catalog_plan(rpc, request.table_id, 0, "", 0)->table;
    ck_assert_uint_eq(table->n_properties, 1);
    ck_assert_str_eq(table->properties[0]->name, "new");
    ck_assert_str_eq(table->properties[0]->value, pair.value);
}

TEST(history_comes_in_pages_and_a_snapshot_in_the_order_asked)
{
    tarn_rpc *rpc = test_daemon_start(NULL)->rpc;
    int64_t ids[] = {test_catalog_create(rpc, "a", true), test_catalog_create(rpc, "b", false)};
    Tarn__V1__HistoryRequest history = TARN__V1__HISTORY_REQUEST__INIT;
    Tarn__V1__SnapshotRequest snapshot = TARN__V1__SNAPSHOT_REQUEST__INIT;
    Tarn__V1__SnapshotResponse *versions = NULL;
    const char *seen = "";

    for (int64_t i = 1; i <= 3; i++)
        test_commit_land(rpc, test_commit_of(ids[0], 0, i));
    history.table_id = ids[0];
    history.page_size = 2;
    do {
        Tarn__V1__HistoryResponse *page = NULL;
        OK(test_call(rpc, &history, &page, &err));
        for (size_t i = 0; i < page->n_versions; i++)
            seen = test_printf("%s%" PRId64 " %s,", seen, page->versions[i]->version,
                               page->versions[i]->kind);
        history.page_token = page->next_page_token;
    } while (history.page_token.len > 0);
    ck_assert_str_eq(seen, "3 merge,2 merge,1 merge,0 create,");

    snapshot.table_ids = (int64_t[]){ids[1], ids[0]};
    snapshot.n_table_ids = 2;
    OK(test_call(rpc, &snapshot, &versions, &err));
    ck_assert(versions->versions[0] == 0 && versions->versions[1] == 3);
    test_catalog_drop(rpc, ids[1]);
    FAILS(test_call(rpc, &snapshot, NULL, &err), TARN_NOT_FOUND, "dropped");
}
