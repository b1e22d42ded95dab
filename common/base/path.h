#ifndef TARN_BASE_PATH_H
#define TARN_BASE_PATH_H

#include <stdbool.h>
#include <string.h>

/* Whether a path can only lead downwards: no part between slashes is empty, `.` or `..`. */
static inline bool tarn_path_is_below(const char *path)
{
    for (const char *part = path;; part++) {
        size_t len = strcspn(part, "/");
        if (len <= 2 && strspn(part, ".") == len)
            return false;
        part += len;
        if (*part == '\0')
            return true;
    }
}

#endif
