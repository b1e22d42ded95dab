#include "client/compute/spill.h"

#include "client/arrow/select.h"
#include "tests/support/columns.h"

#include <stdlib.h>

TEST_EACH(rows_of_any_type_come_back_as_they_went_in, 40)
{
    uint64_t seed = test_seed(_i);
    tarn_arena arena = {0};
    const tarn_schema *schema = test_random_schema(&arena, &seed, 4, 2);
    tarn_batch *rows = test_random_batch(schema, &seed, 1 + test_below(&seed, 500));
    tarn_builder blocks = {0};
    tarn_spill *spill = NULL;
    tarn_run *run = NULL;
    size_t done = 0;

    OK(tarn_spill_new(&spill, &err));
    tarn_spill_sink sink = tarn_spill_sink_to(spill, 4096, &blocks);
    OK(sink.sink.write(&sink.sink, rows, &err));
    OK(tarn_spill_open_run(spill, schema, NULL, tarn_builder_bytes(&blocks), &run, &err));
    for (tarn_chunk chunk = {0};; tarn_chunk_release(&chunk)) {
        tarn_batch *expected = NULL;
        OK(run->next(run, 1, &chunk, &err));
        if (!chunk.batch)
            break;
        OK(tarn_column_slice(rows, done, chunk.batch->length, &expected, &err));
        test_columns_equal(chunk.batch, expected);
        tarn_column_release(expected);
        done += chunk.batch->length;
    }
    ck_assert_uint_eq(done, rows->length);
    tarn_run_close(run);
    tarn_spill_free(spill);
    tarn_builder_free(&blocks);
    tarn_column_release(rows);
    tarn_arena_free(&arena);
}

TEST(a_directory_that_cannot_take_a_spill_is_named)
{
    tarn_arena arena = {0};
    tarn_batch *rows = test_batch(&arena, "id int64", "1");
    tarn_builder blocks = {0};
    tarn_spill *spill = NULL;

    setenv("TMPDIR", "/dev/null/nowhere", 1);
    OK(tarn_spill_new(&spill, &err));
    tarn_spill_sink sink = tarn_spill_sink_to(spill, 4096, &blocks);
    FAILS(sink.sink.write(&sink.sink, rows, &err), TARN_IO, "/dev/null/nowhere (TMPDIR");
    tarn_spill_free(spill);
    tarn_column_release(rows);
    tarn_arena_free(&arena);
}
