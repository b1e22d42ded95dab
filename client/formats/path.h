/* The paths that users give: files, directories and s3:// URLs. */
#ifndef TARN_FORMATS_PATH_H
#define TARN_FORMATS_PATH_H

#include "client/include/tarn.h"
#include "client/store/store.h"
#include "common/base/arena.h"

typedef struct {
    const char *path;
    const char *below; /* the end of the path, below the directory that was given; or "" */
    uint64_t size;     /* 0: unknown */
} tarn_path;

static inline bool tarn_path_is_url(const char *path)
{
    return strstr(path, "://") != NULL;
}

/* By the extension, in any case and before `.gz` or `.zst`; otherwise TARN_FORMAT_AUTO. */
tarn_format tarn_path_format(const char *path);
bool tarn_path_is_compressed(const char *path);

/* The store of the folder that holds a file. *key points into the path. */
TARN_CHECKED tarn_status tarn_path_open_folder(const char *path, tarn_interrupt interrupt,
                                               tarn_store **store, const char **key,
                                               tarn_error *err);

/*
 * Replaces each directory with the files below it in name order, but for those that are empty or
 * hidden by a leading `.` or `_`. The result has at least one file, and lives in the arena.
 */
TARN_CHECKED tarn_status tarn_path_expand(tarn_arena *arena, tarn_strings paths,
                                          tarn_interrupt interrupt, tarn_path **files,
                                          size_t *count, tarn_error *err);

#endif
