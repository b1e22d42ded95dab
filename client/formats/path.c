#include "client/formats/path.h"

#include "client/formats/hive.h"
#include "common/base/arithmetic.h"
#include "common/base/ascii.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    tarn_arena *arena;
    tarn_interrupt interrupt;
    const char *directory;
    tarn_builder files;
} listing;

static bool cut_suffix(tarn_bytes *name, const char *suffix)
{
    size_t len = strlen(suffix);

    if (name->len < len ||
        !tarn_ascii_spells((tarn_bytes){name->data + name->len - len, len}, suffix))
        return false;
    name->len -= len;
    return true;
}

static bool cut_compression(tarn_bytes *name)
{
    return cut_suffix(name, ".gz") || cut_suffix(name, ".zst");
}

bool tarn_path_is_compressed(const char *path)
{
    tarn_bytes name = tarn_bytes_of(path);
    return cut_compression(&name);
}

tarn_format tarn_path_format(const char *path)
{
    static const struct {
        const char *suffix;
        tarn_format format;
    } known[] = {
        {".csv", TARN_FORMAT_CSV},         {".tsv", TARN_FORMAT_TSV},
        {".tab", TARN_FORMAT_TSV},         {".jsonl", TARN_FORMAT_JSONL},
        {".ndjson", TARN_FORMAT_JSONL},    {".json", TARN_FORMAT_JSON},
        {".parquet", TARN_FORMAT_PARQUET}, {".pq", TARN_FORMAT_PARQUET},
    };
    tarn_bytes name = tarn_bytes_of(path);

    cut_compression(&name);
    for (size_t i = 0; i < TARN_COUNT(known); i++)
        if (cut_suffix(&name, known[i].suffix))
            return known[i].format;
    return TARN_FORMAT_AUTO;
}

static tarn_status open_store(const char *location, tarn_interrupt interrupt, tarn_store **out,
                              tarn_error *err)
{
    tarn_store_options options = {.interrupt = interrupt, .mutable_objects = true};
    return tarn_store_open(location, &options, out, err);
}

static bool names_object(const char *url)
{
    const char *slash = strrchr(strstr(url, "://") + strlen("://"), '/');
    return slash && slash[1];
}

tarn_status tarn_path_open_folder(const char *path, tarn_interrupt interrupt, tarn_store **store,
                                  const char **key, tarn_error *err)
{
    const char *slash = strrchr(path, '/');

    if (tarn_path_is_url(path) ? !names_object(path) : slash && !slash[1])
        return tarn_fail(err, TARN_INVALID, "%s names a folder; add a file name", path);
    char *folder = slash ? strndup(path, TARN_MAX((size_t)(slash - path), 1)) : strdup(".");
    if (!folder)
        return tarn_fail_no_memory(err);
    tarn_status status = open_store(folder, interrupt, store, err);
    free(folder);
    *key = slash ? slash + 1 : path;
    return status;
}

static tarn_status add_file(listing *list, const char *path, size_t below_len, uint64_t size,
                            tarn_error *err)
{
    if (!path)
        return tarn_fail_no_memory(err);
    tarn_path file = {path, path + strlen(path) - below_len, size};
    tarn_builder_append(&list->files, &file, sizeof file);
    return tarn_builder_check(&list->files, err);
}

static tarn_status visit(void *context, const char *key, uint64_t size, tarn_error *err)
{
    listing *list = context;
    const char *format = tarn_hive_table_format(key);

    if (format)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "%s holds a table of %s (%s), whose rows are not simply those of its "
                         "files; see `tarn adopt`, or export it first",
                         list->directory, format, key);
    if (size == 0 || tarn_hive_is_hidden(key))
        return TARN_OK;
    const char *slash = list->directory[strlen(list->directory) - 1] == '/' ? "" : "/";
    return add_file(list, tarn_arena_printf(list->arena, "%s%s%s", list->directory, slash, key),
                    strlen(key), size, err);
}

static tarn_status add_directory(listing *list, const char *path, tarn_error *err)
{
    size_t before = list->files.len;
    tarn_store *store;

    list->directory = path;
    TARN_TRY(open_store(path, list->interrupt, &store, err));
    tarn_status status = tarn_store_list(store, "", visit, list, err);
    tarn_store_close(store);
    if (status == TARN_OK && list->files.len == before)
        return tarn_fail(err, TARN_NOT_FOUND, "there are no files to read at %s", path);
    return status;
}

static tarn_status add_url(listing *list, const char *url, tarn_error *err)
{
    tarn_object *object = NULL;
    tarn_store *store;
    const char *key;

    if (!names_object(url))
        return add_directory(list, url, err);
    TARN_TRY(tarn_path_open_folder(url, list->interrupt, &store, &key, err));
    tarn_status status = tarn_object_open(store, key, TARN_SIZE_UNKNOWN, &object, err);
    if (status == TARN_OK)
        status =
            add_file(list, tarn_arena_string(list->arena, url), 0, tarn_object_size(object), err);
    tarn_object_close(object);
    tarn_store_close(store);
    return status == TARN_NOT_FOUND ? add_directory(list, url, err) : status;
}

static tarn_status add_path(listing *list, const char *path, tarn_error *err)
{
    struct stat info = {0};

    if (tarn_path_is_url(path))
        return add_url(list, path, err);
    if (strcmp(path, "-") != 0 && stat(path, &info) != 0)
        return tarn_fail_errno(err, errno == ENOENT ? TARN_NOT_FOUND : TARN_IO, errno,
                               "cannot read %s", path);
    if (S_ISDIR(info.st_mode))
        return add_directory(list, path, err);
    return add_file(list, tarn_arena_string(list->arena, path), 0,
                    S_ISREG(info.st_mode) ? (uint64_t)info.st_size : 0, err);
}

tarn_status tarn_path_expand(tarn_arena *arena, tarn_strings paths, tarn_interrupt interrupt,
                             tarn_path **files, size_t *count, tarn_error *err)
{
    listing list = {.arena = arena, .interrupt = interrupt};
    tarn_status status = TARN_OK;

    if (paths.count == 0)
        return tarn_fail(err, TARN_INVALID, "no files were given");
    for (size_t i = 0; i < paths.count; i++)
        TARN_TRY_DONE(add_path(&list, paths.items[i], err));
    *files = tarn_arena_copy(arena, list.files.data, list.files.len);
    *count = list.files.len / sizeof **files;
    if (!*files)
        status = tarn_fail_no_memory(err);
done:
    tarn_builder_free(&list.files);
    return status;
}
