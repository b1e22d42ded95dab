#include "tests/unit/client/formats/fixture.h"

#include <stdio.h>

const char *test_file(const char *name, const char *text)
{
    const char *path = test_printf("%s/%s", test_directory(), name);
    FILE *file = fopen(path, "w");

    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

static void note(void *notices, const char *message)
{
    tarn_builder_printf(notices, "%s | ", message);
}

static tarn_status describe(tarn_arena *arena, tarn_stream *stream, tarn_builder *out,
                            tarn_error *err)
{
    tarn_schema_format(stream->schema, out);
    for (const char *joint = ": ";; joint = "; ") {
        tarn_batch *batch;
        TARN_TRY(stream->next(stream, &batch, err));
        if (!batch)
            return TARN_OK;
        test_column_check(batch);
        tarn_builder_printf(out, "%s%s", joint, test_column_text(arena, batch));
        tarn_column_release(batch);
    }
}

static void number_fields(tarn_type *type, int32_t *last_id)
{
    for (size_t i = 0; i < type->child_count; i++) {
        type->children[i].id = ++*last_id;
        number_fields(&type->children[i].type, last_id);
    }
}

const char *test_file_read(const char *path, const char *schema, tarn_file_read_options options)
{
    tarn_arena arena = {0};
    tarn_builder notices = {0};
    tarn_builder rows = {0};
    tarn_definition table = {.sequence = TARN_NO_COLUMN, .key = &(size_t){0}};
    tarn_stream *stream = NULL;
    tarn_error err;

    if (schema) {
        table.schema = *test_schema(&arena, schema);
        number_fields(&table.schema, &(int32_t){0});
        table.operators = TARN_ARENA_NEW(&arena, tarn_merge_operator, table.schema.child_count);
        table.key_count = strcmp(table.schema.children[0].name, "key") == 0;
    }
    options.notice = note;
    options.context = &notices;
    tarn_status status = tarn_files_read((tarn_strings){&path, 1}, &options, schema ? &table : NULL,
                                         TEST_FILE_LIMITS, &stream, &err);
    if (status == TARN_OK)
        status = describe(&arena, stream, &rows, &err);
    const char *result = test_printf("%s%s", tarn_builder_string(&notices),
                                     status == TARN_OK ? tarn_builder_string(&rows) : err.message);
    tarn_stream_close(stream);
    tarn_builder_free(&notices);
    tarn_builder_free(&rows);
    tarn_arena_free(&arena);
    return result;
}

void test_file_check(const char *name, const test_file_case *example)
{
    const char *expected = example->expected;
    const char *got =
        test_file_read(test_file(name, example->text), example->schema, example->options);

    REQUIRE(*expected == '~' ? strstr(got, expected + 1) != NULL : strcmp(got, expected) == 0,
            "expected \"%s\", got \"%.1000s\"", expected, got);
}

void test_file_write(tarn_arena *arena, tarn_batch *batch, const char *path, tarn_format format)
{
    tarn_stream *stream;
    tarn_pool *pool;

    OK(tarn_pool_new(2, &pool, &err));
    OK(tarn_stream_of_batch(arena, batch, &stream, &err));
    OK(tarn_files_write(stream, path, &(tarn_file_write_options){.format = format}, pool,
                        TEST_FILE_LIMITS, &err));
    tarn_stream_close(stream);
    tarn_pool_free(pool);
}
