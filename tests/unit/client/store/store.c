#include "tests/support/store.h"
#include "tests/support/test.h"

TEST(an_upload_keeps_the_first_writers_bytes)
{
    tarn_store *store = test_store_local();
    tarn_builder got = {0};

    OK(test_store_put(store, "a/b/c", tarn_bytes_of("first"), &err));
    FAILS(test_store_put(store, "a/b/c", tarn_bytes_of("later"), &err), TARN_EXISTS, "a/b/c");
    OK(test_store_get(store, "a/b/c", &got, &err));
    ck_assert_str_eq(tarn_builder_string(&got), "first");
    ck_assert_uint_eq(test_store_count(store, "a"), 1);
    tarn_builder_free(&got);
    tarn_store_close(store);
}
