/* Arrays made by hand, for the layouts and the faults that no export of ours gives. */
#include "client/arrow/import.h"

#include "tests/support/columns.h"

#define BUFFERS(...)                                                                      \
    .n_buffers = TARN_COUNT(((const void *[]){__VA_ARGS__})), .buffers = (const void *[]) \
    {                                                                                     \
        __VA_ARGS__                                                                       \
    }
#define SCHEMA(...) (&(struct ArrowSchema){.flags = ARROW_FLAG_NULLABLE, .name = "c", __VA_ARGS__})
#define OF_SCHEMAS(count, ...)                                \
    .n_children = count, .children = (struct ArrowSchema *[]) \
    {                                                         \
        __VA_ARGS__                                           \
    }
#define ARRAY(rows, ...) (&(struct ArrowArray){.length = rows, .null_count = -1, __VA_ARGS__})
#define OF_ARRAYS(count, ...)                                \
    .n_children = count, .children = (struct ArrowArray *[]) \
    {                                                        \
        __VA_ARGS__                                          \
    }
#define INT32S(...) ((const int32_t[]){__VA_ARGS__})
#define INT64S(...) ((const int64_t[]){__VA_ARGS__})
#define BITS(byte) ((const uint8_t[]){byte})

#define TEXT SCHEMA(.format = "u")
#define INT32 SCHEMA(.format = "i")
#define ONE_TO_FIVE ARRAY(5, BUFFERS(NULL, INT32S(1, 2, 3, 4, 5)))

static void keep_schema(struct ArrowSchema *schema)
{
    (void)schema;
}

static tarn_status open_source(tarn_arena *arena, struct ArrowSchema *column, tarn_source **out,
                               tarn_error *err)
{
    return tarn_source_new(
        arena, SCHEMA(.format = "+s", .release = keep_schema, OF_SCHEMAS(1, column)), out, err);
}

/* The rows as text, or the row at fault and the message. */
static const char *import_text(tarn_arena *arena, struct ArrowSchema *schema,
                               const struct ArrowArray *array)
{
    tarn_error err = {0};
    tarn_import import = {tarn_buffer_wrap(NULL, 0, NULL, NULL), TARN_IMPORT_NO_ROW, &err};
    tarn_source *root = NULL;
    tarn_column *column = NULL;
    const char *text = NULL;

    if (open_source(arena, schema, &root, &err) == TARN_OK &&
        tarn_source_check(root->children, array, &err) == TARN_OK &&
        tarn_source_estimate(root->children, array, 0, (size_t)array->length) >= 0 &&
        tarn_import_column(&import,
                           (tarn_import_rows){root->children, array, 0, (size_t)array->length},
                           true, &column) == TARN_OK) {
        test_column_check(column);
        text = test_column_text(arena, column);
    } else {
        text = tarn_arena_printf(arena, "at %d: %s", (int)import.bad_row, err.message);
    }
    tarn_column_release(column);
    if (root)
        tarn_source_forget(root);
    tarn_buffer_release(import.owner);
    return text;
}

static void gives(struct ArrowSchema *schema, const struct ArrowArray *array, const char *expected)
{
    tarn_arena arena = {0};
    const char *got = import_text(&arena, schema, array);

    ck_assert_str_eq(got, expected);
    tarn_arena_free(&arena);
}

TEST(an_offset_applies_to_validity_bits_and_values)
{
    gives(INT32, ARRAY(3, .offset = 2, BUFFERS(BITS(0x17), INT32S(1, 2, 3, 4, 5))), "3; null; 5");
    gives(SCHEMA(.format = "b"), ARRAY(3, .offset = 5, BUFFERS(NULL, BITS(0xa0))),
          "true; false; true");
    gives(SCHEMA(.format = "+s", OF_SCHEMAS(1, INT32)),
          ARRAY(2, .offset = 3, BUFFERS(BITS(0x10)), OF_ARRAYS(1, ONE_TO_FIVE)), "null; 5");
}

TEST(values_at_an_odd_address_are_copied)
{
    _Alignas(8) static const uint8_t bytes[9] = {0, 7, 0, 0, 0, 8};
    gives(INT32, ARRAY(2, BUFFERS(NULL, bytes + 1)), "7; 8");
}

TEST(empty_arrays_and_empty_text_need_no_buffers)
{
    gives(TEXT, ARRAY(0, BUFFERS(NULL, NULL, NULL)), "");
    gives(SCHEMA(.format = "z"), ARRAY(2, BUFFERS(BITS(0), INT32S(0, 0, 0), NULL)), "null; null");
}

TEST(text_must_be_utf8_in_each_row_that_is_not_null)
{
    gives(TEXT, ARRAY(2, BUFFERS(NULL, INT32S(0, 1, 3), "aé")), "a; é");
    gives(TEXT, ARRAY(2, BUFFERS(NULL, INT32S(0, 2, 3), "aé")),
          "at 0: \"a\\xc3\" is not valid UTF-8");
    gives(TEXT, ARRAY(2, BUFFERS(BITS(1), INT32S(0, 1, 2), "a\xff")), "a; null");
}

TEST(offsets_must_rise_within_the_text)
{
    gives(TEXT, ARRAY(3, BUFFERS(NULL, INT32S(0, 2, 1, 3), "abc")),
          "at 1: Arrow offsets are out of order");
    gives(SCHEMA(.format = "U"), ARRAY(1, BUFFERS(NULL, INT64S(-1, 2), "abc")),
          "at -1: Arrow offsets lie outside the text");
}

TEST(views_are_checked_and_tidied)
{
    static const char heap[] = "..thirteen bytes\xff";
    const tarn_view views[] = {{.inline_len = 1, .inlined = "a stray"},
                               {.len = 14, .prefix = "????", .offset = 2},
                               {.len = 99, .heap = 7},
                               {.len = 14, .offset = 3}};
    const int64_t sizes[] = {sizeof heap - 1};
    struct ArrowSchema *schema = SCHEMA(.format = "vu");

    gives(schema, ARRAY(3, BUFFERS(BITS(3), views, heap, sizes)), "a; thirteen bytes; null");
    gives(schema, ARRAY(3, BUFFERS(NULL, views, heap, sizes)),
          "at 2: an Arrow view lies outside its buffers");
    gives(schema, ARRAY(4, BUFFERS(BITS(8), views, heap, sizes)),
          "at 3: \"hirteen bytes\\xff\" is not valid UTF-8");
}

TEST(decimals_of_any_width_must_fit_their_precision)
{
    gives(SCHEMA(.format = "d:3,1,32"), ARRAY(2, BUFFERS(NULL, INT32S(-999, 5))), "-99.9; 0.5");
    gives(SCHEMA(.format = "d:3,1,256"), ARRAY(1, BUFFERS(NULL, INT64S(-2, -1, -1, -1))), "-0.2");
    gives(SCHEMA(.format = "d:3,1,256"), ARRAY(1, BUFFERS(NULL, INT64S(1, 0, 1, 0))),
          "at 0: the value has more than 38 digits");
    gives(SCHEMA(.format = "d:3,1"), ARRAY(2, BUFFERS(NULL, INT64S(999, 0, 1000, 0))),
          "at 1: the value is outside the range of decimal(3,1)");
}

TEST(dates_must_be_whole_and_times_within_a_day)
{
    gives(SCHEMA(.format = "tdm"), ARRAY(2, BUFFERS(BITS(1), INT64S(-86400000, 1))),
          "1969-12-31; null");
    gives(SCHEMA(.format = "tdm"), ARRAY(1, BUFFERS(NULL, INT64S(1))),
          "at 0: 1 milliseconds is not a whole date");
    gives(SCHEMA(.format = "tts"), ARRAY(1, BUFFERS(NULL, INT32S(-1))),
          "at 0: the value is outside the range of time(s)");
}

TEST(null_lists_lose_their_items)
{
    gives(SCHEMA(.format = "+l", OF_SCHEMAS(1, INT32)),
          ARRAY(3, BUFFERS(BITS(5), INT32S(1, 2, 4, 5)), OF_ARRAYS(1, ONE_TO_FIVE)),
          "[2]; null; [5]");
    gives(SCHEMA(.format = "+w:2", OF_SCHEMAS(1, INT32)),
          ARRAY(2, BUFFERS(BITS(2)), OF_ARRAYS(1, ONE_TO_FIVE)), "null; [3,4]");
}

TEST(list_views_may_overlap_and_run_backwards)
{
    struct ArrowSchema *schema = SCHEMA(.format = "+vl", OF_SCHEMAS(1, INT32));
    static const int32_t many[100] = {[0] = 1, [99] = 2};

    gives(schema,
          ARRAY(3, BUFFERS(NULL, INT32S(3, 0, 2), INT32S(2, 0, 2)), OF_ARRAYS(1, ONE_TO_FIVE)),
          "[4,5]; []; [3,4]");
    gives(schema,
          ARRAY(2, BUFFERS(NULL, INT32S(99, 0), INT32S(1, 1)),
                OF_ARRAYS(1, ARRAY(100, BUFFERS(NULL, many)))),
          "[2]; [1]");
    gives(schema, ARRAY(2, BUFFERS(NULL, INT32S(0, 4), INT32S(1, 2)), OF_ARRAYS(1, ONE_TO_FIVE)),
          "at 1: an Arrow list lies outside its items");
}

TEST(a_bad_item_is_blamed_on_its_row)
{
    struct ArrowArray *items = ARRAY(3, BUFFERS(BITS(3), INT32S(1, 2, 3)));

    gives(SCHEMA(.format = "+l", OF_SCHEMAS(1, &(struct ArrowSchema){.format = "i"})),
          ARRAY(3, BUFFERS(NULL, INT32S(0, 2, 2, 3)), OF_ARRAYS(1, items)),
          "at 2: a NULL where the input's schema allows none");
}

TEST(dictionaries_are_decoded)
{
    struct ArrowSchema *schema = SCHEMA(.format = "c", .dictionary = INT32);
    const int8_t indexes[] = {4, -1, 0};

    gives(schema, ARRAY(3, BUFFERS(BITS(5), indexes), .dictionary = ONE_TO_FIVE), "5; null; 1");
    gives(schema, ARRAY(3, BUFFERS(NULL, indexes), .dictionary = ONE_TO_FIVE),
          "at 1: index -1 is outside a dictionary of 5 values");
}

TEST(runs_are_decoded_from_any_offset)
{
    struct ArrowSchema *schema = SCHEMA(.format = "+r", OF_SCHEMAS(2, INT32, INT32));
    struct ArrowArray *ends = ARRAY(3, BUFFERS(NULL, INT32S(2, 4, 7)));

    gives(schema, ARRAY(3, .offset = 3, OF_ARRAYS(2, ends, ONE_TO_FIVE)), "2; 3; 3");
    gives(schema, ARRAY(8, OF_ARRAYS(2, ends, ONE_TO_FIVE)),
          "at 7: Arrow run ends are out of order or too few");
}

TEST(an_array_must_have_the_shape_of_its_schema)
{
    const char *lacks = "at -1: an Arrow array lacks the buffers or children of its schema's type";
    struct ArrowSchema *record = SCHEMA(.format = "+s", OF_SCHEMAS(1, INT32));

    gives(TEXT, ONE_TO_FIVE, lacks);
    gives(record, ARRAY(1, BUFFERS(NULL)), lacks);
    gives(SCHEMA(.format = "i", .dictionary = TEXT), ONE_TO_FIVE, lacks);
    gives(record, ARRAY(6, BUFFERS(NULL), OF_ARRAYS(1, ONE_TO_FIVE)),
          "at -1: an Arrow array is longer than its child");
}

TEST(types_that_cannot_be_stored_are_refused_by_name)
{
    tarn_arena arena = {0};
    tarn_source *source = NULL;
    struct ArrowSchema endless = {.format = "+l", .n_children = 1};

    endless.children = (struct ArrowSchema *[]){&endless};
    FAILS(open_source(&arena, &endless, &source, &err), TARN_TOO_LARGE, "nest at most");
    FAILS(open_source(&arena, SCHEMA(.format = "+us:"), &source, &err), TARN_UNSUPPORTED,
          "column \"c\": Arrow unions");
    FAILS(open_source(&arena, SCHEMA(.format = "tin"), &source, &err), TARN_UNSUPPORTED,
          "interval");
    FAILS(open_source(&arena, SCHEMA(.format = "tsx:"), &source, &err), TARN_UNSUPPORTED, "tsx:");
    FAILS(open_source(&arena, SCHEMA(.format = "d:40,0,256"), &source, &err), TARN_INVALID,
          "decimal(40,0)");
    FAILS(tarn_source_new(&arena, SCHEMA(.format = "i", .release = keep_schema), &source, &err),
          TARN_INVALID, "expected a table");
    tarn_arena_free(&arena);
}
