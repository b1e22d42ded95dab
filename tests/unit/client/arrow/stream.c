#include "client/arrow/stream.h"

#include "client/arrow/select.h"
#include "client/include/tarn.h"
#include "tests/support/columns.h"

#include <sys/wait.h>
#include <unistd.h>

static struct ArrowArrayStream export_batch(tarn_batch *batch, bool string_views)
{
    tarn_stream *stream = NULL;
    struct ArrowArrayStream arrow;

    OK(tarn_stream_of_batch(&(tarn_arena){0}, tarn_column_retain(batch), &stream, &err));
    OK(tarn_stream_export(stream, string_views, &arrow, &err));
    return arrow;
}

static void (*own_release)(struct ArrowArrayStream *);

static void foreign_release(struct ArrowArrayStream *arrow)
{
    own_release(arrow);
}

/* With another release callback, the stream is not known for ours, and goes through Arrow. */
static tarn_stream *import_as_foreign(struct ArrowArrayStream arrow, tarn_pool *pool)
{
    tarn_stream *stream = NULL;

    own_release = arrow.release;
    arrow.release = foreign_release;
    OK(tarn_stream_import(&arrow, pool, &stream, &err));
    ck_assert(!arrow.release);
    return stream;
}

TEST_EACH(random_rows_and_their_types_survive_export_and_import, 60)
{
    uint64_t seed = (uint64_t)_i;
    tarn_arena arena = {0};
    bool string_views = _i % 3 == 0;
    const tarn_schema *schema = test_random_schema(&arena, &seed, 12, 3);
    tarn_batch *whole = test_random_batch(schema, &seed, 300);
    tarn_batch *batch = NULL;

    OK(tarn_column_slice(whole, test_below(&seed, 50), test_below(&seed, 250), &batch, &err));
    tarn_batch *got =
        test_stream_collect(&arena, import_as_foreign(export_batch(batch, string_views), NULL));
    test_columns_equal(got, batch);
    for (size_t i = 0; i < schema->child_count && !string_views; i++) {
        ck_assert_str_eq(tarn_type_name(&got->type->children[i].type).text,
                         tarn_type_name(&schema->children[i].type).text);
        ck_assert(got->type->children[i].nullable == schema->children[i].nullable);
    }
    tarn_column_release(got);
    tarn_column_release(batch);
    tarn_column_release(whole);
    tarn_arena_free(&arena);
}

TEST(a_long_array_comes_in_slices_that_share_its_memory)
{
    uint64_t seed = 1;
    tarn_arena arena = {0};
    tarn_pool *pool = NULL;
    tarn_batch *batch =
        test_random_batch(test_schema(&arena, "n int64, s string_view"), &seed, 70000);
    tarn_batch *slices[2];

    OK(tarn_pool_new(2, &pool, &err));
    tarn_stream *stream = import_as_foreign(export_batch(batch, false), pool);
    OK(stream->next(stream, &slices[0], &err));
    OK(stream->next(stream, &slices[1], &err));
    ck_assert_uint_eq(slices[0]->length, 65536);
    ck_assert_uint_eq(slices[1]->length, 70000 - 65536);
    ck_assert_ptr_eq(slices[1]->children[0]->values, (int64_t *)batch->children[0]->values + 65536);
    ck_assert_ptr_eq(slices[1]->children[1]->views, batch->children[1]->views + 65536);
    tarn_stream_close(stream);
    tarn_column_release(slices[0]);
    tarn_column_release(slices[1]);
    tarn_column_release(batch);
    tarn_pool_free(pool);
    tarn_arena_free(&arena);
}

TEST(wide_rows_come_in_shorter_slices)
{
    tarn_arena arena = {0};
    tarn_batch *batch = NULL;
    tarn_batch *slice = NULL;

    OK(tarn_column_new(test_schema(&arena, "v fixed_binary(65536)"), 400, &batch, &err));
    OK(tarn_column_new(&batch->type->children[0].type, 400, &batch->children[0], &err));
    tarn_stream *stream = import_as_foreign(export_batch(batch, false), NULL);
    OK(stream->next(stream, &slice, &err));
    ck_assert_uint_eq(slice->length, 200);
    tarn_column_release(slice);
    tarn_stream_close(stream);
    tarn_column_release(batch);
    tarn_arena_free(&arena);
}

static tarn_status fail_once(tarn_stream *stream, tarn_batch **out, tarn_error *err)
{
    static bool failed;

    (void)stream;
    *out = NULL;
    failed = !failed;
    return failed ? tarn_fail(err, TARN_CORRUPT, "a page is damaged") : TARN_OK;
}

static void close_nothing(tarn_stream *stream)
{
    (void)stream;
}

TEST(a_failure_keeps_its_status_and_never_turns_into_the_end)
{
    tarn_stream failing = {tarn_type_simple(TARN_TYPE_STRUCT), fail_once, close_nothing};
    struct ArrowArrayStream arrow;
    struct ArrowArray array;

    OK(tarn_stream_export(&failing, false, &arrow, &err));
    FAILS(tarn_arrow_next(&arrow, &array, &err), TARN_CORRUPT, "a page is damaged");
    FAILS(tarn_arrow_next(&arrow, &array, &err), TARN_CORRUPT, "a page is damaged");
    ck_assert_str_eq(arrow.get_last_error(&arrow), "a page is damaged");

    tarn_stream *stream = import_as_foreign(arrow, NULL);
    FAILS(stream->next(stream, &(tarn_batch *){NULL}, &err), TARN_IO, "a page is damaged");
    tarn_stream_close(stream);
}

TEST(a_stream_of_ours_is_unwrapped)
{
    tarn_stream ours = {tarn_type_simple(TARN_TYPE_STRUCT), fail_once, close_nothing};
    struct ArrowArrayStream arrow;
    tarn_stream *stream = NULL;

    OK(tarn_stream_export(&ours, false, &arrow, &err));
    OK(tarn_stream_import(&arrow, NULL, &stream, &err));
    ck_assert_ptr_eq(stream, &ours);
    FAILS(tarn_stream_import(&arrow, NULL, &stream, &err), TARN_INVALID, "has been released");
}

TEST(a_stream_refuses_to_be_read_after_fork)
{
    tarn_stream ours = {tarn_type_simple(TARN_TYPE_STRUCT), fail_once, close_nothing};
    struct ArrowArrayStream arrow;
    int status = 0;

    OK(tarn_stream_export(&ours, false, &arrow, &err));
    pid_t child = fork();
    if (child == 0)
        _exit((int)tarn_arrow_next(&arrow, &(struct ArrowArray){0}, NULL));
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(WEXITSTATUS(status), TARN_INVALID);
    arrow.release(&arrow);
}

TEST(a_schema_parses_to_arrow_formats)
{
    static const char *const formats[] = {"l", "d:9,2", "tsu:UTC", "w:16", "+w:3", "+m", "tdm"};
    struct ArrowSchema schema;

    OK(tarn_arrow_schema_parse("id int64 not null, price decimal(9,2), at timestamptz, u uuid, "
                               "v fixed_list<float32, 3>, m map<string, int8>, d date64",
                               &schema, &err));
    ck_assert_int_eq(schema.n_children, TARN_COUNT(formats));
    for (size_t i = 0; i < TARN_COUNT(formats); i++) {
        ck_assert_str_eq(schema.children[i]->format, formats[i]);
        ck_assert_int_eq(schema.children[i]->flags, i == 0 ? 0 : ARROW_FLAG_NULLABLE);
    }
    schema.release(&schema);
    FAILS(tarn_arrow_schema_parse("id whole", &schema, &err), TARN_INVALID, "expected a type");
}
