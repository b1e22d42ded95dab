/* Folders of other people's files. Paths are below a directory, and missing folders are made. */
#ifndef TARN_TESTS_FOLDER_H
#define TARN_TESTS_FOLDER_H

#include "tests/support/parquet.h"

/* The whole path, valid until the next call of any of these. */
const char *test_folder_path(const char *directory, const char *key);

/* These replace a file in place, and return its size. */
size_t test_folder_bytes(const char *directory, const char *key, tarn_bytes bytes);
size_t test_folder_text(const char *directory, const char *key, const char *format, ...)
    TARN_PRINTF(3, 4);
size_t test_folder_batch(const char *directory, const char *key, const tarn_batch *batch,
                         tarn_parquet_write_options options);
/* From text as in columns.h. Its field ids run backwards, to mislead whoever trusts them. */
size_t test_folder_parquet(const char *directory, const char *key, const char *schema,
                           const char *rows);

#endif
