#include "tests/support/folder.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

const char *test_folder_path(const char *directory, const char *key)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", directory, key);
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return path;
}

size_t test_folder_bytes(const char *directory, const char *key, tarn_bytes bytes)
{
    FILE *file = fopen(test_folder_path(directory, key), "w");

    REQUIRE(file && (bytes.len == 0 || fwrite(bytes.data, bytes.len, 1, file) == 1) &&
                fclose(file) == 0,
            "cannot write %s", key);
    return bytes.len;
}

size_t test_folder_text(const char *directory, const char *key, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    REQUIRE(vasprintf(&text, format, arguments) >= 0, "out of memory");
    va_end(arguments);
    size_t size = test_folder_bytes(directory, key, tarn_bytes_of(text));
    free(text);
    return size;
}

size_t test_folder_batch(const char *directory, const char *key, const tarn_batch *batch,
                         tarn_parquet_write_options options)
{
    test_parquet *file = calloc(1, sizeof *file);

    REQUIRE(file, "out of memory");
    test_parquet_write(file, batch, options);
    size_t size = test_folder_bytes(directory, key, tarn_builder_bytes(&file->bytes));
    test_parquet_close(file);
    free(file);
    return size;
}

static void number_backwards(const tarn_type *parent, int32_t *last_id)
{
    for (size_t i = parent->child_count; i-- > 0;) {
        number_backwards(&parent->children[i].type, last_id);
        parent->children[i].id = ++*last_id;
    }
}

size_t test_folder_parquet(const char *directory, const char *key, const char *schema,
                           const char *rows)
{
    tarn_arena arena = {0};
    tarn_batch *batch = test_batch(&arena, schema, rows);

    number_backwards(batch->type, &(int32_t){0});
    size_t size = test_folder_batch(directory, key, batch, (tarn_parquet_write_options){0});
    tarn_column_release(batch);
    tarn_arena_free(&arena);
    return size;
}
